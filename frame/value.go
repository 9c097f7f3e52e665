package frame

import (
	"encoding/binary"
	"fmt"
	"iter"
	"math"
)

// Kind is the octet that gives a table value's type. The letters are RabbitMQ's, which differ
// from the specification's.
type Kind uint8

// The kinds of value.
const (
	KindBool      Kind = 't'
	KindInt8      Kind = 'b'
	KindUint8     Kind = 'B'
	KindInt16     Kind = 's'
	KindUint16    Kind = 'u'
	KindInt32     Kind = 'I'
	KindUint32    Kind = 'i'
	KindInt64     Kind = 'l'
	KindInt64Alt  Kind = 'L'
	KindFloat32   Kind = 'f'
	KindFloat64   Kind = 'd'
	KindDecimal   Kind = 'D'
	KindTimestamp Kind = 'T'
	KindString    Kind = 'S'
	KindBytes     Kind = 'x'
	KindArray     Kind = 'A'
	KindTable     Kind = 'F'
	KindVoid      Kind = 'V'
)

const lengthPrefixed = -1

// kinds has an entry with a name for every valid Kind.
var kinds = [256]struct {
	name  string
	width int
}{
	KindBool: {"bool", 1}, KindInt8: {"byte", 1}, KindUint8: {"unsignedbyte", 1},
	KindInt16: {"short", 2}, KindUint16: {"unsignedshort", 2},
	KindInt32: {"signedint", 4}, KindUint32: {"unsignedint", 4},
	KindInt64: {"long", 8}, KindInt64Alt: {"long", 8},
	KindFloat32: {"float", 4}, KindFloat64: {"double", 8},
	KindDecimal: {"decimal", 5}, KindTimestamp: {"timestamp", 8}, KindVoid: {"void", 0},
	KindString: {"longstr", lengthPrefixed}, KindBytes: {"binary", lengthPrefixed},
	KindArray: {"array", lengthPrefixed}, KindTable: {"table", lengthPrefixed},
}

// String returns the name that RabbitMQ's error texts use.
func (k Kind) String() string { return kinds[k].name }

// Value is a view on one value of a table or array. Data excludes any length prefix.
type Value struct {
	Kind Kind
	Data []byte
}

// splitValue splits the first value off b, which is not empty.
func splitValue(b []byte) (value Value, rest []byte, err error) {
	kind := &kinds[b[0]]
	if kind.name == "" {
		return Value{}, nil, ErrFieldType
	}
	start, width := 1, kind.width
	if width == lengthPrefixed {
		if len(b) < 5 {
			return Value{}, nil, ErrMalformed
		}
		start, width = 5, int(binary.BigEndian.Uint32(b[1:]))
	}
	end := start + width
	if end > len(b) {
		return Value{}, nil, ErrMalformed
	}
	return Value{Kind(b[0]), b[start:end:end]}, b[end:], nil
}

// Append appends the value's wire form: its kind, its length if it needs one, and its data.
func (v Value) Append(dst []byte) []byte {
	dst = append(dst, byte(v.Kind))
	if kinds[v.Kind].width == lengthPrefixed {
		return appendLongString(dst, v.Data)
	}
	return append(dst, v.Data...)
}

// Int returns an integer of any width. A timestamp is not one.
func (v Value) Int() (n int64, ok bool) {
	switch v.Kind {
	case KindInt8:
		return int64(int8(v.Data[0])), true
	case KindUint8:
		return int64(v.Data[0]), true
	case KindInt16:
		return int64(int16(binary.BigEndian.Uint16(v.Data))), true
	case KindUint16:
		return int64(binary.BigEndian.Uint16(v.Data)), true
	case KindInt32:
		return int64(int32(binary.BigEndian.Uint32(v.Data))), true
	case KindUint32:
		return int64(binary.BigEndian.Uint32(v.Data)), true
	case KindInt64, KindInt64Alt:
		return int64(binary.BigEndian.Uint64(v.Data)), true
	}
	return 0, false
}

// Float returns a floating-point number of either width.
func (v Value) Float() (f float64, ok bool) {
	switch v.Kind {
	case KindFloat32:
		return float64(math.Float32frombits(binary.BigEndian.Uint32(v.Data))), true
	case KindFloat64:
		return math.Float64frombits(binary.BigEndian.Uint64(v.Data)), true
	}
	return 0, false
}

// IsTrue reports whether the value is the boolean true.
func (v Value) IsTrue() bool { return v.Kind == KindBool && v.Data[0] != 0 }

// Table returns a nested table, or nil for any other kind.
func (v Value) Table() Table {
	if v.Kind != KindTable {
		return nil
	}
	return v.Data
}

// Elements yields an array's values, and nothing for any other kind.
func (v Value) Elements() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		for rest := v.Data; v.Kind == KindArray && len(rest) > 0; {
			element, after, err := splitValue(rest)
			if err != nil || !yield(element) {
				return
			}
			rest = after
		}
	}
}

// StringValue returns s as a long string.
func StringValue(s string) Value { return Value{KindString, []byte(s)} }

// IntValue returns n as a signed 64-bit integer.
func IntValue(n int64) Value { return Value{KindInt64, binary.BigEndian.AppendUint64(nil, uint64(n))} }

// BoolValue returns b as a boolean.
func BoolValue(b bool) Value { return Value{KindBool, []byte{bit(b)}} }

// TableValue returns t as a nested table.
func TableValue(t Table) Value { return Value{KindTable, t} }

// ArrayValue returns elements as an array.
func ArrayValue(elements ...Value) Value {
	array := Value{Kind: KindArray}
	for _, element := range elements {
		array.Data = element.Append(array.Data)
	}
	return array
}

// TimestampValue returns Unix seconds as a timestamp.
func TimestampValue(seconds int64) Value { return Value{KindTimestamp, IntValue(seconds).Data} }

// ValueOf encodes nil, a bool, int, int64, float64, string, []byte, []any, map[string]any or Value.
func ValueOf(v any) (Value, error) {
	switch v := v.(type) {
	case nil:
		return Value{Kind: KindVoid}, nil
	case Value:
		return v, nil
	case bool:
		return BoolValue(v), nil
	case int:
		return IntValue(int64(v)), nil
	case int64:
		return IntValue(v), nil
	case float64:
		return Value{KindFloat64, binary.BigEndian.AppendUint64(nil, math.Float64bits(v))}, nil
	case string:
		return StringValue(v), nil
	case []byte:
		return Value{KindBytes, v}, nil
	case map[string]any:
		t, err := TableOf(v)
		return TableValue(t), err
	case []any:
		elements := make([]Value, len(v))
		for i, item := range v {
			var err error
			if elements[i], err = ValueOf(item); err != nil {
				return Value{}, err
			}
		}
		return ArrayValue(elements...), nil
	}
	return Value{}, fmt.Errorf("a field table cannot hold a %T", v)
}
