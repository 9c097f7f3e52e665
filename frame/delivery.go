package frame

import (
	"encoding/binary"
	"slices"
)

// Deliveries encodes a series of basic.deliver methods, which share all up to their delivery tags.
type Deliveries struct {
	room        [HeaderSize + 4 + 1 + MaxShortString]byte
	shared      int // the bytes of room that start every frame
	redelivered uint8
}

// Begin starts a series.
func (d *Deliveries) Begin(channel uint16, consumerTag []byte, redelivered bool) {
	d.shared = len(appendShortString(beginMethod(d.room[:0], channel, IDBasicDeliver), consumerTag))
	d.redelivered = bit(redelivered)
}

// Append appends one method. The names must fit short strings, as any that were decoded do.
func (d *Deliveries) Append(dst []byte, deliveryTag uint64, exchange, routingKey []byte) []byte {
	start, tagAt := len(dst), d.shared
	keyAt := tagAt + 10 + len(exchange)
	end := keyAt + 1 + len(routingKey)
	dst = slices.Grow(dst, end+1)[:start+end+1]
	f := dst[start:]
	copy(f, d.room[:tagAt])
	binary.BigEndian.PutUint32(f[3:], uint32(end-HeaderSize))
	binary.BigEndian.PutUint64(f[tagAt:], deliveryTag)
	f[tagAt+8], f[tagAt+9], f[keyAt], f[end] = d.redelivered, byte(len(exchange)), byte(len(routingKey)), End
	copy(f[tagAt+10:], exchange)
	copy(f[keyAt+1:], routingKey)
	return dst
}
