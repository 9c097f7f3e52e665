package frame

import (
	"bytes"
	"errors"
	"strings"
	"testing"
)

// everyKind maps a value's wire form to the number it holds, if it holds one.
var everyKind = map[string]any{
	"b\xfe": int64(-2), "B\xfe": int64(254), "s\xff\xfe": int64(-2), "u\xff\xfe": int64(65534),
	"I\xff\xff\xff\xfe": int64(-2), "i\xff\xff\xff\xfe": int64(1<<32 - 2),
	"l\xff\xff\xff\xff\xff\xff\xff\xfe": int64(-2), "L\xff\xff\xff\xff\xff\xff\xff\xfe": int64(-2),
	"f\x3f\xc0\x00\x00": 1.5, "d\x3f\xf8\x00\x00\x00\x00\x00\x00": 1.5,
	"t\x01": nil, "V": nil, "D\x01\x00\x00\x00\x0f": nil, "T\x00\x00\x00\x00\x00\x00\x00\x01": nil,
	"S\x00\x00\x00\x02hi": nil, "x\x00\x00\x00\x01\x00": nil,
	"A\x00\x00\x00\x03Vb\x01": nil, "F\x00\x00\x00\x03\x01aV": nil,
}

func TestEveryKindRoundTrips(t *testing.T) {
	for wire, want := range everyKind {
		table := Table("\x01k" + wire)
		value, found := table.Get("k")
		if err := table.Check(); err != nil || !found || string(value.Append(nil)) != wire {
			t.Errorf("%q: got %v, %v", wire, value, err)
		}
		var number any
		if n, ok := value.Int(); ok {
			number = n
		}
		if f, ok := value.Float(); ok {
			number = f
		}
		if number != want {
			t.Errorf("%q holds %v, want %v", wire, number, want)
		}
		for length := 1; length < len(table); length++ {
			if err := table[:length].Check(); !errors.Is(err, ErrMalformed) {
				t.Errorf("%q: %v", table[:length], err)
			}
		}
	}
}

func TestTableOfWireBytes(t *testing.T) {
	got, err := TableOf(map[string]any{"c": map[string]any{"d": 1.5}, "b": []any{true, nil, "s", []byte("x")}, "a": -2})
	const want = "\x01al\xff\xff\xff\xff\xff\xff\xff\xfe" +
		"\x01bA\x00\x00\x00\x0ft\x01VS\x00\x00\x00\x01sx\x00\x00\x00\x01x" +
		"\x01cF\x00\x00\x00\x0b\x01dd\x3f\xf8\x00\x00\x00\x00\x00\x00"
	if err != nil || string(got) != want {
		t.Errorf("got %q, %v", got, err)
	}
	for _, bad := range []map[string]any{{"a": []any{struct{}{}}}, {strings.Repeat("n", MaxShortString+1): 1}} {
		if _, err := TableOf(bad); err == nil {
			t.Errorf("encoded %v", bad)
		}
	}
}

func TestGetReturnsTheFirstEntry(t *testing.T) {
	table := Table("\x01at\x01\x01at\x00")
	if value, _ := table.Get("a"); !value.IsTrue() {
		t.Errorf("got %v", value)
	}
	if value, found := table.Get("b"); found {
		t.Errorf("an absent name gave %v", value)
	}
}

func TestCheckLooksInsideContainers(t *testing.T) {
	nested := func(depth int) Table {
		value := Value{Kind: KindArray}
		for range depth - 2 {
			value = Value{KindArray, value.Append(nil)}
		}
		return Table{}.With("a", value)
	}
	for table, want := range map[string]error{
		string(nested(MaxDepth)):        nil,
		string(nested(MaxDepth + 1)):    ErrTooDeep,
		"\x01aA\x00\x00\x00\x01?":       ErrFieldType,
		"\x01aF\x00\x00\x00\x02\x01b":   ErrMalformed,
		"\x01aS\xff\xff\xff\xffabcdefg": ErrMalformed,
	} {
		if err := Table(table).Check(); !errors.Is(err, want) {
			t.Errorf("%q: got %v, want %v", table, err, want)
		}
	}
}

// reassembled takes a value apart to the bottom and encodes it again.
func reassembled(v Value) Value {
	if v.Kind != KindTable && v.Kind != KindArray {
		return v
	}
	var data Table
	for name, value := range v.Table().All() {
		data = data.With(string(name), reassembled(value))
	}
	for element := range v.Elements() {
		data = reassembled(element).Append(data)
	}
	return Value{v.Kind, data}
}

func FuzzTableCheck(f *testing.F) {
	for wire := range everyKind {
		f.Add([]byte("\x01k" + wire))
	}
	f.Fuzz(func(t *testing.T, table []byte) {
		err := Table(table).Check()
		survives := bytes.Equal(reassembled(TableValue(table)).Data, table)
		if survives != (err == nil) && !errors.Is(err, ErrTooDeep) {
			t.Errorf("Check gave %v, but survives is %v", err, survives)
		}
	})
}
