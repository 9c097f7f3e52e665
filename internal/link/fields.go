package link

import (
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/internal/definitions"
)

// fields takes a definition apart. It keeps the first complaint, which names a field and never
// quotes a value, since that could hold a password.
type fields struct {
	unread map[string]json.RawMessage
	err    error
}

func fieldsOf(value json.RawMessage) *fields {
	f := new(fields)
	if json.Unmarshal(value, &f.unread) != nil {
		f.refuse("value", "must be an object")
	}
	return f
}

func (f *fields) refuse(name, format string, args ...any) {
	if f.err == nil {
		f.err = frame.Errorf(frame.PreconditionFailed, "%s "+format, append([]any{name}, args...)...)
	}
}

// finish refuses any field that nothing has read.
func (f *fields) finish() error {
	for _, name := range slices.Sorted(maps.Keys(f.unread)) {
		f.refuse(name, "is not a recognised field")
	}
	return f.err
}

// take reads a field, if it is there. Of several names for it, the last one present wins.
func take[T any](f *fields, into *T, form string, valid func(T) bool, names ...string) (found bool) {
	for _, name := range names {
		raw, present := f.unread[name]
		delete(f.unread, name)
		if !present || string(raw) == "null" {
			continue
		}
		var value T
		if json.Unmarshal(raw, &value) != nil || valid != nil && !valid(value) {
			f.refuse(name, "must be %s", form)
			continue
		}
		*into, found = value, true
	}
	return found
}

func (f *fields) name(into *string, name string) bool {
	return take(f, into, "a string of at most 255 bytes", func(s string) bool { return len(s) <= frame.MaxShortString }, name)
}

func (f *fields) flag(into *bool, names ...string) { take(f, into, "true or false", nil, names...) }

func (f *fields) choice(into *string, name string, choices ...string) {
	take(f, into, "one of "+strings.Join(choices, ", "), func(s string) bool { return slices.Contains(choices, s) }, name)
}

func (f *fields) table(names ...string) frame.Table {
	var table definitions.Table
	take(f, &table, "an object", nil, names...)
	return frame.Table(table)
}

func (f *fields) prefetch(into *uint16, names ...string) {
	take(f, into, "a number from 0 to 65535", nil, names...)
}

// pacing reads the fields that shovels and upstreams share.
func (f *fields) pacing(t *transfer) {
	f.choice(&t.ackMode, "ack-mode", onConfirm, onPublish, noAck)
	var seconds float64
	if take(f, &seconds, "a number of seconds", func(s float64) bool { return s >= 0 && s <= math.MaxInt32 }, "reconnect-delay") {
		t.reconnectDelay = time.Duration(seconds * float64(time.Second))
	}
}
