package definitions

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"reflect"

	"leveret.example/leveret/frame"
)

// Table is a field table that reads and writes itself as a JSON object, as RabbitMQ's do.
// Integers become 64 bits wide, and null is a void value.
type Table frame.Table

// UnmarshalJSON takes an object, or what Erlang makes of one: a list of pairs, most often empty.
func (t *Table) UnmarshalJSON(data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var value any
	err := decoder.Decode(&value)
	entries, isObject := asObject(value)
	table, unfit := frame.TableOf(withNumbers(entries).(map[string]any))
	if cmp.Or(err, unfit, table.Check()) != nil || !isObject {
		return &json.UnmarshalTypeError{Type: reflect.TypeFor[Table]()}
	}
	*t = Table(table)
	return nil
}

func asObject(value any) (entries map[string]any, ok bool) {
	pairs, isList := value.([]any)
	if !isList {
		entries, ok = value.(map[string]any)
		return entries, ok || value == nil
	}
	entries = map[string]any{}
	for _, item := range pairs {
		pair, _ := item.([]any)
		if len(pair) != 2 {
			return nil, false
		}
		entries[fmt.Sprint(pair[0])] = pair[1]
	}
	return entries, true
}

// withNumbers turns each json.Number into an int64 or a float64. One too large for both stays.
func withNumbers(value any) any {
	switch value := value.(type) {
	case map[string]any:
		for name, entry := range value {
			value[name] = withNumbers(entry)
		}
	case []any:
		for i, element := range value {
			value[i] = withNumbers(element)
		}
	case json.Number:
		if n, err := value.Int64(); err == nil {
			return n
		}
		if f, err := value.Float64(); err == nil {
			return f
		}
	}
	return value
}

// MarshalJSON writes an object, sorted by name.
func (t Table) MarshalJSON() ([]byte, error) {
	return marshal(plain(frame.TableValue(frame.Table(t))))
}

func plain(v frame.Value) any {
	if n, ok := v.Int(); ok {
		return n
	}
	if f, ok := v.Float(); ok {
		return plainFloat(f)
	}
	switch v.Kind {
	case frame.KindVoid:
		return nil
	case frame.KindBool:
		return v.IsTrue()
	case frame.KindTimestamp:
		return binary.BigEndian.Uint64(v.Data)
	case frame.KindDecimal:
		return plainFloat(float64(binary.BigEndian.Uint32(v.Data[1:])) / math.Pow10(int(v.Data[0])))
	case frame.KindArray:
		elements := []any{}
		for element := range v.Elements() {
			elements = append(elements, plain(element))
		}
		return elements
	case frame.KindTable:
		entries := map[string]any{}
		for name, entry := range v.Table().All() {
			entries[string(name)] = plain(entry)
		}
		return entries
	}
	return string(v.Data)
}

func plainFloat(f float64) any {
	switch {
	case math.IsNaN(f) || math.IsInf(f, 0):
		return fmt.Sprint(f) // JSON has no such numbers
	case f == math.Trunc(f):
		return json.Number(fmt.Sprintf("%.1f", f)) // so that it is not read back as an integer
	}
	return f
}
