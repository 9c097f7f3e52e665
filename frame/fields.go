package frame

import (
	"encoding/binary"
	"slices"
)

// MaxShortString is the longest name, key or tag that the protocol carries. Encoders cut at it.
const MaxShortString = 255

// reader takes fields off the front of a payload. After a fault it yields zeros, so a decoder
// checks once, at its end.
type reader struct {
	rest []byte
	err  error
}

func (r *reader) take(n int) []byte {
	if n > len(r.rest) {
		r.rest, r.err = nil, ErrMalformed
		return nil
	}
	field := r.rest[:n:n]
	r.rest = r.rest[n:]
	return field
}

func (r *reader) octet() uint8 {
	if b := r.take(1); b != nil {
		return b[0]
	}
	return 0
}

func (r *reader) short() uint16 {
	if b := r.take(2); b != nil {
		return binary.BigEndian.Uint16(b)
	}
	return 0
}

func (r *reader) long() uint32 {
	if b := r.take(4); b != nil {
		return binary.BigEndian.Uint32(b)
	}
	return 0
}

func (r *reader) longlong() uint64 {
	if b := r.take(8); b != nil {
		return binary.BigEndian.Uint64(b)
	}
	return 0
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
		r.rest, r.err = nil, err
		return nil
	}
	return slices.Clone(t)
}

func (r *reader) finish() error {
	if len(r.rest) != 0 {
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
