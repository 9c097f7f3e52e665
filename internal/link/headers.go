package link

import (
	"encoding/binary"

	"leveret.example/leveret/frame"
)

// prepend appends to dst a copy of a table in which an array has a new first element.
func prepend(dst, table frame.Table, array string, first frame.Table) frame.Table {
	var earlier []byte
	for rest := table; ; {
		name, value, after, ok := rest.Next()
		if !ok {
			break
		}
		if string(name) != array {
			dst = append(dst, rest[:len(rest)-len(after)]...)
		} else if value.Kind == frame.KindArray {
			earlier = value.Data
		}
		rest = after
	}
	dst = dst.With(array, frame.Value{Kind: frame.KindArray})
	start := len(dst)
	dst = append(frame.TableValue(first).Append(dst), earlier...)
	binary.BigEndian.PutUint32(dst[start-4:], uint32(len(dst)-start))
	return dst
}

// record adds an entry to the head of a header that lists where a message has been. The other
// headers become those given.
func (e *envelope) record(headers frame.Table, trail string, entry frame.Table) {
	e.spareHeaders = prepend(e.spareHeaders[:0], headers, trail, entry)
	e.set(frame.Headers, e.spareHeaders)
}

// set changes a property. Its two buffers take turns, since one may hold the properties being read.
func (e *envelope) set(property frame.Property, value []byte) {
	e.properties = e.properties.AppendWith(e.spareProperties[0][:0], property, value)
	e.spareProperties = [2]frame.Properties{e.spareProperties[1], e.properties}
}

// texts returns a table of strings, from names and values in turn.
func texts(pairs ...string) (table frame.Table) {
	for ; len(pairs) > 0; pairs = pairs[2:] {
		table = table.With(pairs[0], frame.StringValue(pairs[1]))
	}
	return table
}
