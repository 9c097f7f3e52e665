package frame

import (
	"fmt"
	"iter"
	"maps"
	"slices"
)

// MaxDepth is how deeply tables and arrays may nest, the outermost table included.
const MaxDepth = 64

// Table is a view on a field table's entries, without the length that precedes them.
type Table []byte

// Next splits off the first entry. ok is false at the end, and at a malformed entry.
func (t Table) Next() (name []byte, value Value, rest Table, ok bool) {
	if len(t) == 0 {
		return nil, Value{}, nil, false
	}
	nameEnd := 1 + int(t[0])
	if nameEnd >= len(t) {
		return nil, Value{}, nil, false
	}
	value, rest, err := splitValue(t[nameEnd:])
	return t[1:nameEnd], value, rest, err == nil
}

// All yields the entries in wire order.
func (t Table) All() iter.Seq2[[]byte, Value] {
	return func(yield func([]byte, Value) bool) {
		for rest := t; ; {
			name, value, after, ok := rest.Next()
			if !ok || !yield(name, value) {
				return
			}
			rest = after
		}
	}
}

// Get returns the first entry with this name.
func (t Table) Get(name string) (Value, bool) {
	for entry, value := range t.All() {
		if string(entry) == name {
			return value, true
		}
	}
	return Value{}, false
}

// Check reports whether the table is well formed all the way down.
func (t Table) Check() error { return checkContainer(t, KindTable, 1) }

func checkContainer(b []byte, kind Kind, depth int) error {
	if depth > MaxDepth {
		return ErrTooDeep
	}
	for len(b) > 0 {
		if kind == KindTable {
			nameEnd := 1 + int(b[0])
			if nameEnd >= len(b) {
				return ErrMalformed
			}
			b = b[nameEnd:]
		}
		value, rest, err := splitValue(b)
		if err == nil && (value.Kind == KindTable || value.Kind == KindArray) {
			err = checkContainer(value.Data, value.Kind, depth+1)
		}
		if err != nil {
			return err
		}
		b = rest
	}
	return nil
}

// With appends an entry, as append does.
func (t Table) With(name string, value Value) Table {
	return value.Append(appendShortString(t, name))
}

// Without returns a copy that has no entry with any of these names.
func (t Table) Without(names ...string) Table {
	kept := make(Table, 0, len(t))
	for name, value := range t.All() {
		if !slices.ContainsFunc(names, func(dropped string) bool { return dropped == string(name) }) {
			kept = value.Append(appendShortString(kept, name))
		}
	}
	return kept
}

// Set returns a copy in which name has this value and no other.
func (t Table) Set(name string, value Value) Table { return t.Without(name).With(name, value) }

// TableOf encodes entries in the order of their names. See [ValueOf] for the types it takes.
func TableOf(entries map[string]any) (Table, error) {
	var t Table
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		if len(name) > MaxShortString {
			return nil, fmt.Errorf("name %.20q... is longer than %d bytes", name, MaxShortString)
		}
		value, err := ValueOf(entries[name])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		t = t.With(name, value)
	}
	return t, nil
}
