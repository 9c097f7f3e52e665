package netpoll

import (
	"errors"
	"os"
	"slices"

	"github.com/valyala/bytebufferpool"
	"golang.org/x/sys/unix"
)

// maxVectors is the most slices that unix.Writev takes without allocating.
const maxVectors = 8

// Owner keeps borrowed bytes valid until it is released.
type Owner interface{ Release() }

// loan is bytes that are written from where they lie, after the first `at` bytes of the buffer.
type loan struct {
	at    int
	bytes []byte
	owner Owner
}

// output is a connection's writing half.
type output struct {
	buffer  *bytebufferpool.ByteBuffer
	written int // how much of buffer the socket has taken
	loans   []loan
	loaned  int // the bytes in loans

	socketFull      bool
	listedUnflushed bool
}

// Output returns the buffer to append to. It is written at the end of the turn, and is valid
// until the next Flush.
func (c *Conn) Output() *bytebufferpool.ByteBuffer {
	if c.buffer == nil {
		c.buffer = c.loop.outputs.get()
	}
	c.scheduleFlush()
	return c.buffer
}

// Lend adds bytes to the output without copying them, and releases owner once they are written.
func (c *Conn) Lend(bytes []byte, owner Owner) {
	if len(bytes) == 0 {
		owner.Release()
		return
	}
	c.loans = append(c.loans, loan{len(c.Output().B), bytes, owner})
	c.loaned += len(bytes)
}

// Unsent returns how much output the socket has not taken yet.
func (c *Conn) Unsent() int { return c.unsentPlain() + c.session.unsent() }

func (c *Conn) unsentPlain() int {
	if c.buffer == nil {
		return 0
	}
	return len(c.buffer.B) - c.written + c.loaned
}

// Shutdown sends what is pending, then ends the stream and discards input until the peer closes.
// Closing with input unread would reset the connection, and the peer might lose our last words.
func (c *Conn) Shutdown() {
	c.discarding, c.target = true, nil
	c.Resume()
	c.Output()
}

func (c *Conn) scheduleFlush() {
	if !c.listedUnflushed {
		c.listedUnflushed = true
		c.loop.unflushed.add(c)
	}
}

// Flush writes as much output as the socket takes, without waiting for the end of the turn.
func (c *Conn) Flush() {
	switch {
	case c.fd < 0:
		c.dropOutput()
	case c.buffer == nil || c.socketFull:
	default:
		if err := c.write(); err != nil {
			c.Close(os.NewSyscallError("write", err))
			return
		}
		if c.discarding && c.buffer == nil {
			_ = unix.Shutdown(c.fd, unix.SHUT_WR) // a failure shows in the next read
		}
		c.handler.Sent()
	}
}

func (c *Conn) write() error {
	write := c.writePlain
	if c.session != nil {
		write = c.writeSealed
	}
	err := write()
	if errors.Is(err, unix.EAGAIN) {
		c.socketFull = true
		c.compact()
		return nil
	}
	c.dropOutput()
	return err
}

// writePlain writes until nothing is left or the socket returns an error, such as EAGAIN.
func (c *Conn) writePlain() error {
	for c.unsentPlain() > 0 {
		var room [maxVectors][]byte
		n, err := unix.Writev(c.fd, c.vectors(room[:0]))
		if err == nil {
			c.advance(n)
		} else if !errors.Is(err, unix.EINTR) {
			return err
		}
	}
	return nil
}

// vectors lists the start of what is unsent, in order.
func (c *Conn) vectors(list [][]byte) [][]byte {
	from := c.written
	for _, l := range c.loans {
		if len(list)+2 > maxVectors {
			return list
		}
		list, from = append(list, c.buffer.B[from:l.at], l.bytes), l.at
	}
	if len(list) < maxVectors {
		list = append(list, c.buffer.B[from:])
	}
	return list
}

func (c *Conn) advance(n int) {
	c.BytesWritten += uint64(n)
	repaid := 0
	for repaid < len(c.loans) && c.written+n > c.loans[repaid].at {
		l := &c.loans[repaid]
		n -= l.at - c.written
		taken := min(n, len(l.bytes))
		n, c.written, c.loaned, l.bytes = n-taken, l.at, c.loaned-taken, l.bytes[taken:]
		if len(l.bytes) == 0 {
			l.owner.Release()
			repaid++
		}
	}
	c.written += n
	c.loans = slices.Delete(c.loans, 0, repaid)
}

// compact keeps the buffer from growing under a peer that reads but never catches up.
func (c *Conn) compact() {
	if c.buffer == nil || c.written < len(c.buffer.B)/2 {
		return
	}
	c.buffer.B = append(c.buffer.B[:0], c.buffer.B[c.written:]...)
	for i := range c.loans {
		c.loans[i].at -= c.written
	}
	c.written = 0
}

func (c *Conn) dropOutput() {
	c.session.dropSealed()
	for _, l := range c.loans {
		l.owner.Release()
	}
	c.loans = slices.Delete(c.loans, 0, len(c.loans))
	if c.buffer != nil {
		c.loop.outputs.put(c.buffer)
	}
	c.buffer, c.written, c.loaned = nil, 0, 0
}
