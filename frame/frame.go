// Package frame reads and writes AMQP 0-9-1 as views on bytes. It knows no broker.
//
// A decoded []byte, [Table] or [Properties] aliases the buffer it came from, unless its
// documentation says otherwise. Encoders append whole frames to a buffer.
package frame

//go:generate go run ./generate

import (
	"encoding/binary"
	"errors"
)

// ProtocolHeader opens every connection, and is the server's answer to any other opening.
const ProtocolHeader = "AMQP\x00\x00\x09\x01"

const (
	// HeaderSize is the length of the type, channel and size that precede a payload.
	HeaderSize = 7
	// Overhead is what a frame adds to its payload: the header and the end marker.
	Overhead = HeaderSize + 1
	// End closes every frame.
	End = 0xCE
)

// Type says what a frame's payload holds.
type Type uint8

// The frame types.
const (
	TypeMethod    Type = 1
	TypeHeader    Type = 2
	TypeBody      Type = 3
	TypeHeartbeat Type = 8
)

// Errors from the decoders.
var (
	ErrTooLarge  = errors.New("frame is larger than frame_max")
	ErrEndMarker = errors.New("frame lacks its end marker")
	ErrMalformed = errors.New("fields do not fill their frame")
	ErrFieldType = errors.New("unknown field type in a table")
	ErrTooDeep   = errors.New("tables and arrays are nested more than 64 deep")
)

// Frame is a view on one frame.
type Frame struct {
	Type    Type
	Channel uint16
	Payload []byte
}

// Peek decodes the header at the start of b, which holds at least HeaderSize bytes.
func Peek(b []byte) (kind Type, channel uint16, payloadSize int) {
	_ = b[HeaderSize-1]
	return Type(b[0]), binary.BigEndian.Uint16(b[1:]), int(binary.BigEndian.Uint32(b[3:]))
}

// Next decodes the frame at the start of b and returns its size on the wire. The size is zero
// when b does not hold the whole frame yet. A payload over maxPayload is refused from its header.
func Next(b []byte, maxPayload int) (f Frame, size int, err error) {
	if len(b) < HeaderSize {
		return f, 0, nil
	}
	f.Type, f.Channel, size = Peek(b)
	if size > maxPayload {
		return f, 0, ErrTooLarge
	}
	end := HeaderSize + size
	if len(b) <= end {
		return f, 0, nil
	}
	if b[end] != End {
		return f, 0, ErrEndMarker
	}
	f.Payload = b[HeaderSize:end]
	return f, end + 1, nil
}

// AppendHeader appends the start of a frame. The caller follows it with the payload and [End].
func AppendHeader(dst []byte, kind Type, channel uint16, payloadSize int) []byte {
	// One store is quicker than seven. Its last byte lies where the rest of the frame will.
	return binary.BigEndian.AppendUint64(dst, uint64(kind)<<56|uint64(channel)<<40|uint64(payloadSize)<<8)[:len(dst)+HeaderSize]
}

// AppendHeartbeat appends a heartbeat frame.
func AppendHeartbeat(dst []byte) []byte {
	return append(AppendHeader(dst, TypeHeartbeat, 0, 0), End)
}
