package matcher

import (
	"encoding/binary"
	"math"
	"math/bits"

	"leveret.example/leveret/frame"
)

// A value's comparable form is a class, then bytes. RabbitMQ finds two values equal exactly when
// these forms are. The kinds not named here are classes of their own.
const (
	classNatural  = '+'
	classNegative = '-'
	classFloat    = '.'
	classText     = '"'
	classEmpty    = '0' // an empty array or table
	classTooLarge = '!' // beyond any integer that a binding can hold
)

// appendMessageValue appends a header's comparable form. RabbitMQ turns a message's timestamp into
// milliseconds but leaves a binding's alone, so equal timestamps do not match there, or here.
func appendMessageValue(dst []byte, v frame.Value) []byte {
	if v.Kind != frame.KindTimestamp {
		return appendBindingValue(dst, v)
	}
	overflow, milliseconds := bits.Mul64(binary.BigEndian.Uint64(v.Data), 1000)
	if overflow != 0 {
		return append(dst, classTooLarge)
	}
	return appendNumber(dst, classNatural, milliseconds)
}

// appendBindingValue appends an argument's comparable form.
func appendBindingValue(dst []byte, v frame.Value) []byte {
	switch v.Kind {
	case frame.KindString, frame.KindBytes:
		return append(append(dst, classText), v.Data...)
	case frame.KindTimestamp:
		return appendNumber(dst, classNatural, binary.BigEndian.Uint64(v.Data))
	case frame.KindArray, frame.KindTable:
		if len(v.Data) == 0 {
			return append(dst, classEmpty)
		}
	}
	if n, ok := v.Int(); ok {
		if n < 0 {
			return appendNumber(dst, classNegative, uint64(-n))
		}
		return appendNumber(dst, classNatural, uint64(n))
	}
	if f, ok := v.Float(); ok {
		return appendNumber(dst, classFloat, math.Float64bits(f))
	}
	return appendTypedValue(dst, v)
}

// appendNumber drops high zero bytes, so that most integers make keys short enough to pack.
func appendNumber(dst []byte, class byte, n uint64) []byte {
	dst = binary.LittleEndian.AppendUint64(append(dst, class), n)
	return dst[:len(dst)-bits.LeadingZeros64(n)/8]
}

// appendTypedValue appends the wire form, with one spelling for true and one for a 64-bit integer.
// Inside arrays and tables RabbitMQ compares types and order as well as values.
func appendTypedValue(dst []byte, v frame.Value) []byte {
	switch v.Kind {
	case frame.KindBool:
		return append(dst, byte(v.Kind), min(v.Data[0], 1))
	case frame.KindInt64Alt:
		v.Kind = frame.KindInt64
	case frame.KindArray, frame.KindTable:
		dst = binary.BigEndian.AppendUint32(append(dst, byte(v.Kind)), uint32(len(v.Data)))
		return appendTypedContents(dst, v)
	}
	return v.Append(dst)
}

func appendTypedContents(dst []byte, container frame.Value) []byte {
	for element := range container.Elements() {
		dst = appendTypedValue(dst, element)
	}
	for name, value := range container.Table().All() {
		dst = appendTypedValue(append(append(dst, byte(len(name))), name...), value)
	}
	return dst
}
