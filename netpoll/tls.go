package netpoll

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/valyala/bytebufferpool"
	"golang.org/x/sys/unix"
)

const (
	// sealSize is the most output that is encrypted ahead of the socket taking it.
	sealSize = 256 << 10
	// maxSealed stops a peer that asks for key updates and reads none of the answers.
	maxSealed = 2 * sealSize
)

var errSealedOverflow = errors.New("the peer does not read the answers to its TLS messages")

// session runs crypto/tls on the loop, by being the net.Conn beneath it. A read that would block
// returns EAGAIN, which crypto/tls takes for a timeout and resumes after. A failed write would
// be final, so writes go to a buffer.
type session struct {
	net.Conn // the blocking socket, until the handshake is over
	records  *tls.Conn
	conn     *Conn // set once adopted

	early   []byte // input that came with the PROXY header
	heard   bool
	drained bool  // the socket has no more input for now
	failure error // held back until the input before it has been offered

	sealed  *bytebufferpool.ByteBuffer
	written int // how much of sealed the socket has taken
}

func (s *Socket) shakeHands(conn net.Conn, config *tls.Config) error {
	session := &session{Conn: conn, early: s.early, heard: len(s.early) > 0}
	session.records = tls.Server(session, config)
	if err := session.records.Handshake(); err != nil {
		if !session.heard {
			return errSilent
		}
		return fmt.Errorf("TLS handshake: %w", err)
	}
	s.session, s.early, s.TLS = session, nil, new(session.records.ConnectionState())
	return nil
}

func (s *session) Read(buffer []byte) (n int, err error) {
	switch {
	case len(s.early) > 0:
		n = copy(buffer, s.early)
		s.early = s.early[n:]
		return n, nil
	case s.conn == nil:
		n, err = s.Conn.Read(buffer)
		s.heard = s.heard || n > 0
		return n, err
	case s.drained:
		return 0, unix.EAGAIN
	}
	switch n, err = unix.Read(s.conn.fd, buffer); {
	case err != nil:
		return 0, err
	case n == 0:
		return 0, io.EOF
	}
	s.drained = n < len(buffer) && !s.conn.hungUp
	return n, nil
}

func (s *session) Write(record []byte) (int, error) {
	switch {
	case s.conn == nil:
		return s.Conn.Write(record)
	case s.sealed == nil:
		s.sealed = s.conn.loop.sealed.Get()
	case len(s.sealed.B) > maxSealed:
		s.failure = errSealedOverflow
		return 0, s.failure
	}
	return s.sealed.Write(record)
}

// SetWriteDeadline has nothing to bound: crypto/tls calls it only around its closing alert.
func (s *session) SetWriteDeadline(time.Time) error { return nil }

func (s *session) unsent() int {
	if s == nil || s.sealed == nil {
		return 0
	}
	return len(s.sealed.B) - s.written
}

func (s *session) dropSealed() {
	if s != nil && s.sealed != nil {
		s.conn.loop.sealed.Put(s.sealed)
		s.sealed, s.written = nil, 0
	}
}

// readSealed is readPlain for TLS.
func (c *Conn) readSealed(buffer []byte) (total int, err error) {
	s := c.session
	s.drained = false
	for _, room := range [...][]byte{c.target, buffer} {
		for len(room) > 0 && err == nil && s.failure == nil {
			var n int
			n, err = s.records.Read(room)
			room, total = room[n:], total+n
		}
	}
	if s.sealed != nil {
		c.Output() // reading may have produced an answer or an alert
	}
	c.socketHasInput = !errors.Is(err, unix.EAGAIN)
	if err != nil && !isTransient(err) {
		s.failure = err
	}
	switch {
	case total > 0:
		return total, nil
	case s.failure != nil:
		return 0, s.failure
	}
	return 0, err
}

// writeSealed is writePlain for TLS.
func (c *Conn) writeSealed() error {
	s := c.session
	for {
		if s.unsent() == 0 {
			s.dropSealed()
			if err := c.seal(); err != nil || s.sealed == nil {
				return err
			}
		}
		n, err := unix.Write(c.fd, s.sealed.B[s.written:])
		if err == nil {
			s.written += n
		} else if !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

// seal encrypts the next part of the output, or the alert that ends the stream.
func (c *Conn) seal() error {
	for c.unsentPlain() > 0 && c.session.unsent() < sealSize {
		var room [maxVectors][]byte
		part := c.vectors(room[:0])
		if len(part[0]) == 0 {
			part = part[1:] // the output starts with a loan
		}
		n, err := c.session.records.Write(part[0][:min(len(part[0]), sealSize-c.session.unsent())])
		if err != nil {
			return err
		}
		c.advance(n)
	}
	if c.unsentPlain() == 0 && (c.discarding || c.closed) {
		return c.session.records.CloseWrite() // only the first call writes
	}
	return nil
}
