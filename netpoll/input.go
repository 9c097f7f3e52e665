package netpoll

import (
	"cmp"
	"errors"
	"io"
	"os"

	"github.com/valyala/bytebufferpool"
	"golang.org/x/sys/unix"
)

const (
	// readSize is the most that one connection reads in a turn.
	readSize = 256 << 10
	// MaxUnconsumed is the most input that a handler may leave while it waits for more.
	MaxUnconsumed = 256 << 10
	// readPastTarget is kept small so that the next large payload is read into place too.
	readPastTarget = 1 << 10
)

var errInputOverflow = errors.New("the handler left more than MaxUnconsumed bytes")

// input is a connection's reading half.
type input struct {
	leftover  *bytebufferpool.ByteBuffer
	readLimit int
	offset    int    // how much of leftover is consumed
	target    []byte // see ReadInto

	socketHasInput bool // events are edge-triggered, so this stays set until a read falls short
	hungUp         bool
	paused         bool
	offerAgain     bool // the handler stopped before it had looked at all of leftover
	discarding     bool
	bulk           bool
	listedReadable bool
}

// Pause stops reading, and so in time the peer's writing. Input already read is kept.
func (c *Conn) Pause() { c.paused, c.offerAgain = true, true }

// Resume undoes Pause.
func (c *Conn) Resume() {
	c.paused = false
	c.scheduleRead()
}

// Paused reports whether reading is paused.
func (c *Conn) Paused() bool { return c.paused }

// LimitReads makes each read take at most size bytes, which is more than readPastTarget.
func (c *Conn) LimitReads(size int) { c.readLimit = size }

// SetBulk says whether the next read may wait for those of other connections: see [Loop].
func (c *Conn) SetBulk(bulk bool) { c.bulk = bulk }

// Yield asks, from within Received, to be given the rest of the input on the next turn.
func (c *Conn) Yield() { c.offerAgain = true }

// ReadInto sends the next len(target) bytes of the stream straight to target. It is for a Received
// that consumes everything. Received is next called with the bytes that follow them.
// A nil target withdraws the request.
func (c *Conn) ReadInto(target []byte) { c.target = target }

func (c *Conn) scheduleRead() {
	if (c.socketHasInput || c.offerAgain) && !c.paused && !c.closed && !c.listedReadable {
		c.listedReadable = true
		if c.bulk {
			c.loop.bulk.add(c)
		} else {
			c.loop.readable.add(c)
		}
	}
}

func (c *Conn) read() {
	c.listedReadable = false
	if c.paused || c.closed {
		return
	}
	offer := c.offerAgain && c.leftover != nil
	c.offerAgain = false
	if offer {
		c.offset += c.offer(c.leftover.B[c.offset:])
		if c.offset == len(c.leftover.B) {
			c.dropInput()
		}
	} else if c.socketHasInput {
		c.readSocket()
	}
	c.scheduleRead()
}

func (c *Conn) offer(input []byte) (consumed int) {
	if c.discarding {
		return len(input)
	}
	return c.handler.Received(input)
}

func (c *Conn) readSocket() {
	if c.loop.readBuffer == nil {
		c.loop.readBuffer = make([]byte, MaxUnconsumed+readSize)
	}
	buffer, kept := c.loop.readBuffer, 0
	if c.leftover != nil {
		if kept = copy(buffer, c.leftover.B[c.offset:]); kept > MaxUnconsumed {
			c.Close(errInputOverflow)
			return
		}
	}
	fresh := c.fill(buffer[kept : kept+min(cmp.Or(c.readLimit, readSize), readSize)])
	if fresh == 0 {
		return
	}
	c.dropInput()
	input := buffer[:kept+fresh]
	if rest := input[c.offer(input):]; len(rest) > 0 {
		c.keep(rest)
	}
}

func (c *Conn) keep(input []byte) {
	c.leftover = c.loop.leftovers.Get()
	c.leftover.Set(input)
}

// fill reads once, and returns how many bytes went to buffer rather than to the target.
func (c *Conn) fill(buffer []byte) int {
	if len(c.target) > 0 {
		buffer = buffer[:readPastTarget]
	}
	read := c.readPlain
	if c.session != nil {
		read = c.readSealed
	}
	switch n, err := read(buffer); {
	case err == nil:
		c.BytesRead += uint64(n)
		placed := min(n, len(c.target))
		c.target = c.target[placed:]
		return n - placed
	case errors.Is(err, io.EOF):
		c.Close(io.EOF)
	case !isTransient(err):
		c.Close(os.NewSyscallError("read", err))
	}
	return 0
}

// readPlain reads to the target and then to buffer, and notes whether the socket may hold more.
func (c *Conn) readPlain(buffer []byte) (n int, err error) {
	if len(c.target) == 0 {
		n, err = unix.Read(c.fd, buffer)
	} else {
		n, err = unix.Readv(c.fd, [][]byte{c.target, buffer})
	}
	switch {
	case err != nil:
		c.socketHasInput = !errors.Is(err, unix.EAGAIN)
	case n == 0:
		err = io.EOF
	default:
		c.socketHasInput = n == len(c.target)+len(buffer) || c.hungUp
	}
	return n, err
}

func isTransient(err error) bool { return errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EINTR) }

func (c *Conn) dropInput() {
	if c.leftover != nil {
		c.loop.leftovers.Put(c.leftover)
	}
	c.leftover, c.offset = nil, 0
}
