package netpoll

import (
	"github.com/panjf2000/gnet/v2/pkg/netpoll"
	"golang.org/x/sys/unix"
)

// Handler is what a connection tells its owner.
type Handler interface {
	// Received is given the input that has not been consumed yet, and returns how much of it is
	// now. The bytes are valid only during the call.
	Received(input []byte) (consumed int)
	// Sent follows each write to the socket.
	Sent()
	// Closed is the last call. The cause is io.EOF when the peer closed first.
	Closed(cause error)
}

// Conn is a non-blocking socket on a loop. It holds buffers only while it has bytes pending.
type Conn struct {
	Peer
	// BytesRead and BytesWritten count the stream, without what TLS adds to it.
	BytesRead, BytesWritten uint64

	loop    *Loop
	fd      int
	handler Handler
	session *session // nil without TLS
	input
	output

	closed bool
	cause  error
}

// Adopt starts serving a socket. Its handler hears nothing before Adopt has returned.
func (l *Loop) Adopt(socket Socket, handler Handler) (*Conn, error) {
	if err := l.poller.AddReadWrite(&netpoll.PollAttachment{FD: socket.fd}, true); err != nil {
		socket.Close()
		l.released.Add(1)
		return nil, err
	}
	c := &Conn{Peer: socket.Peer, loop: l, fd: socket.fd, handler: handler, session: socket.session}
	l.conns[c.fd] = c
	// No event announces input that was read before now.
	if c.session != nil {
		c.session.conn, c.session.Conn, c.socketHasInput = c, nil, true
	} else if len(socket.early) > 0 {
		c.keep(socket.early)
		c.offerAgain = true
	}
	c.scheduleRead()
	return c, nil
}

// Released returns how many of the sockets given to Adopt have been closed.
func (l *Loop) Released() int64 { return l.released.Load() }

func (c *Conn) onEvent(event netpoll.IOEvent, flags netpoll.IOFlags) {
	c.hungUp = c.hungUp || isHangUp(event, flags)
	if c.hungUp || netpoll.IsReadEvent(event) {
		c.socketHasInput = true
		c.scheduleRead()
	}
	if c.socketFull && (c.hungUp || netpoll.IsWriteEvent(event)) {
		c.socketFull = false
		c.scheduleFlush()
	}
	if c.listedReadable || c.listedUnflushed {
		c.loop.Wake()
	}
}

// Close ends the connection at the end of the turn, dropping any output that the socket has not
// taken by then.
func (c *Conn) Close(cause error) {
	if !c.closed {
		c.closed, c.cause = true, cause
		c.loop.closing.add(c)
	}
}

func (c *Conn) finishClose() {
	_ = c.write() // the peer may be gone; there is nobody to tell
	_ = unix.Close(c.fd)
	delete(c.loop.conns, c.fd)
	c.loop.released.Add(1)
	c.fd = -1
	c.dropInput()
	c.dropOutput()
	c.handler.Closed(c.cause)
}
