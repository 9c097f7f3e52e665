package bench

import (
	"net"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/internal/amqpclient"
)

const (
	// batchBytes makes a write's cost small beside its bytes', and still fits the processor's cache.
	batchBytes = 128 << 10
	// borrowBytes is the size from which a piece of body is written from where it lies.
	borrowBytes = 8 << 10
)

// batch collects messages for one write.
type batch struct {
	noise    noise
	frameMax int
	bytes    []byte
	// Once a piece is borrowed, pieces holds all of the batch but bytes[listed:].
	pieces   net.Buffers
	writing  net.Buffers
	listed   int
	borrowed int
}

func (b *batch) full() bool { return len(b.bytes)+b.borrowed >= batchBytes }

func (b *batch) add(route *route, id messageID, at micros, size int) {
	out := b.bytes
	out = append(out, route.publish...)
	out = frame.AppendContentHeader(out, channel, route.properties, size)
	for offset := 0; offset < size; {
		end := min(size, offset+b.frameMax-frame.Overhead)
		out = frame.AppendHeader(out, frame.TypeBody, channel, end-offset)
		if offset == 0 {
			out, offset = appendStamp(out, id, at, size), MinSize
		}
		if part := b.noise.part(id, size, offset, end-offset); len(part) < borrowBytes {
			out = append(out, part...)
		} else {
			b.pieces = append(b.pieces, out[b.listed:], part)
			b.listed, b.borrowed = len(out), b.borrowed+len(part)
		}
		out, offset = append(out, frame.End), end
	}
	b.bytes = out
}

func (b *batch) writeTo(conn *amqpclient.Conn) (err error) {
	if len(b.pieces) == 0 {
		err = conn.Write(b.bytes)
	} else {
		b.pieces = append(b.pieces, b.bytes[b.listed:])
		b.writing = b.pieces
		err = conn.WriteBuffers(&b.writing)
	}
	b.bytes, b.pieces, b.listed, b.borrowed = b.bytes[:0], b.pieces[:0], 0, 0
	return err
}
