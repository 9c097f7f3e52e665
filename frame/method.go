package frame

import (
	"encoding/binary"
	"fmt"
)

// MethodID is a class id in the high half and a method id in the low half, as on the wire.
type MethodID uint32

// Class returns the class id.
func (id MethodID) Class() uint16 { return uint16(id >> 16) }

// Index returns the method's id within its class.
func (id MethodID) Index() uint16 { return uint16(id) }

// Known reports whether the protocol has this method.
func (id MethodID) Known() bool { return methodNames[id] != "" }

// String returns the protocol's name for the method, such as "basic.get-ok".
func (id MethodID) String() string {
	if id.Known() {
		return methodNames[id]
	}
	return fmt.Sprintf("method %d/%d", id.Class(), id.Index())
}

// Method is any method that can be sent. Calling Append on the concrete type does not allocate.
type Method interface {
	Append(dst []byte, channel uint16) []byte
}

// SplitMethod separates a method frame's payload into its id and arguments.
// The id is zero when the payload is too short to hold one.
func SplitMethod(payload []byte) (id MethodID, args []byte) {
	if len(payload) < 4 {
		return 0, nil
	}
	return MethodID(binary.BigEndian.Uint32(payload)), payload[4:]
}

// beginMethod leaves the frame's size for endMethod to fill in.
func beginMethod(dst []byte, channel uint16, id MethodID) []byte {
	return append(dst, byte(TypeMethod), byte(channel>>8), byte(channel), 0, 0, 0, 0,
		byte(id>>24), byte(id>>16), byte(id>>8), byte(id))
}

func endMethod(dst []byte, start int) []byte {
	binary.BigEndian.PutUint32(dst[start+3:], uint32(len(dst)-start-HeaderSize))
	return append(dst, End)
}
