package matcher

import (
	"slices"
	"testing"

	"leveret.example/leveret/frame"
)

func headersMatch(arguments, headers frame.Table) bool {
	m := NewHeaders[int]()
	m.Bind(&Binding[int]{Arguments: arguments, Target: new(int)})
	return len(matched(m, message{headers: headers}, new(Scratch))) > 0
}

func TestHeaderRules(t *testing.T) {
	oneSecond := wire('T', "\x00\x00\x00\x00\x00\x00\x00\x01")
	for name, c := range map[string]struct {
		arguments, headers frame.Table
		want               bool
	}{
		"no arguments":           {nil, nil, true},
		"any of nothing":         {table("x-match", "any"), table("a", 1), false},
		"all ignores x-":         {table("x-a", 1), nil, true},
		"any ignores x-":         {table("x-match", "any", "x-a", 1), table("x-a", 1), false},
		"all-with-x":             {table("x-match", "all-with-x", "x-a", 1), nil, false},
		"any-with-x":             {table("x-match", "any-with-x", "x-a", 1), table("x-a", 1), true},
		"first x-match counts":   {table("x-match", "any", "x-match", "all"), nil, false},
		"void asks for presence": {table("a", nil), table("a", 1), true},
		"void needs the header":  {table("a", nil), table("b", 1), false},
		"last header counts":     {table("a", 1), table("a", 1, "a", 2), false},
		"every argument counts":  {table("a", 1, "a", 2), table("a", 1, "a", 2), false},
		"integer widths":         {table("a", 1), table("a", wire('B', "\x01")), true},
		"integer and float":      {table("a", 1), table("a", 1.0), false},
		"float widths":           {table("a", 1.0), table("a", wire('f', "\x3f\x80\x00\x00")), true},
		"string and bytes":       {table("a", "1"), table("a", []byte("1")), true},
		"equal timestamps":       {table("a", oneSecond), table("a", oneSecond), false},
		"milliseconds":           {table("a", 1000), table("a", oneSecond), true},
		"widths in an array":     {table("a", wire('A', "b\x01")), table("a", wire('A', "B\x01")), false},
		"order in a table":       {table("a", wire('F', "\x01aV\x01bV")), table("a", wire('F', "\x01bV\x01aV")), false},
	} {
		if got := headersMatch(c.arguments, c.headers); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestEveryPairOfValuesAgreesWithTheModel(t *testing.T) {
	for _, bound := range nearlyEqualValues {
		for _, sent := range nearlyEqualValues {
			arguments, headers := table("a", bound), table("a", sent)
			want := headersModel(&Binding[int]{Arguments: arguments}, message{headers: headers})
			if got := headersMatch(arguments, headers); got != want {
				t.Errorf("bound %v, sent %v: got %v, want %v", bound, sent, got, want)
			}
		}
	}
}

func TestRareHeaderBesideACommonOne(t *testing.T) {
	const count = 4 * searchCost * rowsPerBlock
	m := NewHeaders[int]()
	for i := range count {
		m.Bind(&Binding[int]{Arguments: table("parity", i%2, "id", i), Target: new(i)})
	}
	var scratch Scratch
	for i := range count {
		if got := matched(m, message{headers: table("id", i, "parity", i%2)}, &scratch); !slices.Equal(got, []int{i}) {
			t.Fatalf("id %d matched %v", i, got)
		}
		if got := matched(m, message{headers: table("id", i, "parity", 1-i%2)}, &scratch); got != nil {
			t.Fatalf("id %d with the wrong parity matched %v", i, got)
		}
	}
}

func TestCheckHeadersBinding(t *testing.T) {
	for _, arguments := range []frame.Table{nil, table("x-match", "all"), table("x-match", "any-with-x")} {
		if err := CheckHeadersBinding(arguments); err != nil {
			t.Errorf("%q: %v", arguments, err)
		}
	}
	const modes, longstr = "; expected all, any, all-with-x, or any-with-x", "; expected longstr"
	for want, value := range map[string]any{
		`value <<"ALL">>` + modes:                                 "ALL",
		`value <<>>` + modes:                                      "",
		`value <<1,97>>` + modes:                                  "\x01a",
		`type binary (value <<"all">>)` + longstr:                 []byte("all"),
		`type long (value -1)` + longstr:                          -1,
		`type double (value 1.0)` + longstr:                       1.0,
		`type void (value undefined)` + longstr:                   nil,
		`type decimal (value {1,10})` + longstr:                   wire('D', "\x01\x00\x00\x00\x0a"),
		`type array (value [{bool,true}])` + longstr:              []any{true},
		`type table (value [{<<"a">>,void,undefined}])` + longstr: map[string]any{"a": nil},
	} {
		want = "Invalid x-match field " + want
		if err := CheckHeadersBinding(table("x-match", value)); err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
