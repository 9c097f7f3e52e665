package frame

import (
	"encoding/binary"
	"slices"
)

// MaxShortString is the longest name, key or tag that the protocol carries. Encoders cut at it.
const MaxShortString = 255

// reader takes fields off the front of a payload. Past the end it yields zeros and keeps counting,
// so a decoder checks once, in finish.
type reader struct {
	data []byte
	at   int
	err  error
}

func (r *reader) take(n int) []byte {
	start := r.at
	if r.at += n; r.at > len(r.data) {
		return nil
	}
	return r.data[start:r.at:r.at]
}

func (r *reader) octet() uint8 {
	if r.at++; r.at > len(r.data) {
		return 0
	}
	return r.data[r.at-1]
}

func (r *reader) short() uint16 {
	if r.at += 2; r.at > len(r.data) {
		return 0
	}
	return binary.BigEndian.Uint16(r.data[r.at-2:])
}

func (r *reader) long() uint32 {
	if r.at += 4; r.at > len(r.data) {
		return 0
	}
	return binary.BigEndian.Uint32(r.data[r.at-4:])
}

func (r *reader) longlong() uint64 {
	if r.at += 8; r.at > len(r.data) {
		return 0
	}
	return binary.BigEndian.Uint64(r.data[r.at-8:])
}

func (r *reader) view() []byte { return r.take(int(r.octet())) }

func (r *reader) longView() []byte { return r.take(int(r.long())) }

func (r *reader) shortstr() string { return string(r.view()) }

func (r *reader) longstr() string { return string(r.longView()) }

// table returns a checked copy: arguments outlive the frame that brought them.
func (r *reader) table() Table {
	t := Table(r.longView())
	if len(t) == 0 {
		return nil
	}
	if err := t.Check(); err != nil {
		r.err = err
		return nil
	}
	return slices.Clone(t)
}

func (r *reader) finish() error {
	if r.at != len(r.data) {
		return ErrMalformed
	}
	return r.err
}

func appendShortString[S ~string | ~[]byte](dst []byte, s S) []byte {
	if len(s) > MaxShortString {
		s = s[:MaxShortString]
	}
	return append(append(dst, byte(len(s))), s...)
}

func appendLongString[S ~string | ~[]byte](dst []byte, s S) []byte {
	return append(binary.BigEndian.AppendUint32(dst, uint32(len(s))), s...)
}

func bit(set bool) uint8 {
	if set {
		return 1
	}
	return 0
}
