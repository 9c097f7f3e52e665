package matcher

import (
	"flag"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"leveret.example/leveret/frame"
)

// TestMain fixes the seed, so that a run can be repeated. Pass -rapid.seed=0 for a random one.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func wire(kind frame.Kind, data string) frame.Value {
	return frame.Value{Kind: kind, Data: []byte(data)}
}

// table takes names and values in turn, and keeps their order and repeats.
func table(entries ...any) frame.Table {
	t := frame.Table{}
	for i := 0; i < len(entries); i += 2 {
		value, err := frame.ValueOf(entries[i+1])
		if err != nil {
			panic(err)
		}
		t = t.With(entries[i].(string), value)
	}
	return t
}

var keys = rapid.Map(
	rapid.SliceOfN(rapid.SampledFrom([]string{"a", "#", "*", "b", "", "a#", "a-longer-word"}), 0, 5),
	func(words []string) string { return strings.Join(words, ".") })

// nearlyEqualValues are easily mistaken for each other.
var nearlyEqualValues = []frame.Value{
	frame.IntValue(1), wire('V', ""), wire('S', "1"), wire('b', "\x01"), wire('x', "1"), wire('S', ""),
	wire('b', "\xff"), wire('B', "\xff"), wire('s', "\xff\xff"), wire('u', "\x03\xe8"), wire('I', "\x00\x00\x03\xe8"),
	wire('i', "\x00\x00\x00\x00"), wire('L', "\xff\xff\xff\xff\xff\xff\xff\xff"), wire('l', "\x80\x00\x00\x00\x00\x00\x00\x00"),
	wire('T', "\x00\x00\x00\x00\x00\x00\x00\x01"), wire('T', "\x00\x00\x00\x00\x00\x00\x03\xe8"),
	wire('T', "\xff\xff\xff\xff\xff\xff\xff\xff"), wire('T', "\x80\x00\x00\x00\x00\x00\x00\x00"),
	wire('f', "\x3f\x80\x00\x00"), wire('d', "\x3f\xf0\x00\x00\x00\x00\x00\x00"),
	wire('f', "\x00\x00\x00\x00"), wire('f', "\x80\x00\x00\x00"),
	wire('t', "\x00"), wire('t', "\x01"), wire('t', "\x02"),
	wire('D', "\x00\x00\x00\x00\x01"), wire('D', "\x01\x00\x00\x00\x0a"),
	wire('A', ""), wire('F', ""), wire('A', "b\x01"), wire('A', "B\x01"), wire('A', "t\x01"), wire('A', "t\x02"),
	wire('A', "l\x00\x00\x00\x00\x00\x00\x00\x01"), wire('A', "L\x00\x00\x00\x00\x00\x00\x00\x01"),
	wire('A', "A\x00\x00\x00\x00"), wire('A', "F\x00\x00\x00\x00"),
	wire('F', "\x01aV\x01bt\x01"), wire('F', "\x01aV\x01bt\x07"), wire('F', "\x01bt\x01\x01aV"),
}

var headerTables = rapid.Custom(func(t *rapid.T) frame.Table {
	var headers frame.Table
	for range rapid.IntRange(0, 4).Draw(t, "count") {
		name := rapid.SampledFrom([]string{"a", "b", "c", "x-a", "", "a-longer-name"}).Draw(t, "name")
		headers = headers.With(name, rapid.SampledFrom(nearlyEqualValues[:6]).Draw(t, "value"))
	}
	return headers
})

var bindingArguments = rapid.Custom(func(t *rapid.T) frame.Table {
	arguments := headerTables.Draw(t, "conditions")
	for _, mode := range rapid.SliceOfN(rapid.SampledFrom([]string{"all", "any", "all-with-x", "any-with-x"}), 0, 2).Draw(t, "modes") {
		arguments = arguments.With("x-match", frame.StringValue(mode))
	}
	return arguments
})
