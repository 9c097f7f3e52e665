package frame

import "encoding/binary"

// ClassBasic is the only class whose methods carry content.
const ClassBasic = 60

// contentHeaderSize covers the class, the unused weight and the body size.
const contentHeaderSize = 12

// ContentHeader is the frame that follows a method that carries content.
type ContentHeader struct {
	Class      uint16
	BodySize   uint64
	Properties Properties
}

// Decode reads a header frame's payload. It does not look inside the properties.
func (h *ContentHeader) Decode(payload []byte) error {
	if len(payload) < contentHeaderSize+len(NoProperties) {
		return ErrMalformed
	}
	h.Class = binary.BigEndian.Uint16(payload)
	h.BodySize = binary.BigEndian.Uint64(payload[4:])
	h.Properties = payload[contentHeaderSize:]
	return nil
}

// AppendContentHeader appends a header frame.
func AppendContentHeader(dst []byte, channel uint16, properties Properties, bodySize int) []byte {
	dst = AppendHeader(dst, TypeHeader, channel, contentHeaderSize+len(properties))
	dst = append(dst, 0, ClassBasic, 0, 0)
	dst = binary.BigEndian.AppendUint64(dst, uint64(bodySize))
	return append(append(dst, properties...), End)
}

// AppendBody appends body in frames of at most frameMax bytes. An empty body takes no frame.
func AppendBody(dst []byte, channel uint16, body []byte, frameMax int) []byte {
	for len(body) > 0 {
		size := min(len(body), frameMax-Overhead)
		dst = AppendHeader(dst, TypeBody, channel, size)
		dst = append(append(dst, body[:size]...), End)
		body = body[size:]
	}
	return dst
}
