// Package amqpclient is a raw AMQP 0-9-1 client: a logged-in connection that reads and writes
// frames in batches. What the frames on a channel mean is left to its user.
package amqpclient

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"time"

	"leveret.example/leveret/frame"
)

// The input buffer starts small, and doubles whenever a read fills it. Past maxInputBytes it
// grows only to hold one frame.
const (
	minInputBytes = 4 << 10
	maxInputBytes = 512 << 10
)

// ErrAborted is what reads and writes return after [Conn.Abort].
var ErrAborted = errors.New("connection was closed")

// Conn is a connection to a broker. One goroutine at a time may read, with Fill, Next or a
// synchronous call. Any may write or abort.
type Conn struct {
	socket           net.Conn
	stream           net.Conn // the socket, or TLS over it
	options          Options
	serverProperties frame.Table
	frameMax         int
	heartbeat        time.Duration

	input      []byte
	start, end int // the unread part of input

	writing sync.Mutex

	ending sync.Once
	ended  chan struct{}
	cause  error // set before ended closes
}

// FrameMax returns the agreed size of the largest frame.
func (c *Conn) FrameMax() int { return c.frameMax }

// ServerProperties returns what the broker said of itself.
func (c *Conn) ServerProperties() frame.Table { return c.serverProperties }

// Socket returns the TCP socket, for setting options on. The connection must come from Dial.
func (c *Conn) Socket() *net.TCPConn { return c.socket.(*net.TCPConn) }

// Ended is closed once the connection is.
func (c *Conn) Ended() <-chan struct{} { return c.ended }

// Abort drops the connection without a goodbye, and wakes its reader and writers.
func (c *Conn) Abort() { _ = c.fail(ErrAborted) }

// fail ends the connection and returns the first cause, of which later errors are only echoes.
func (c *Conn) fail(cause error) error {
	c.ending.Do(func() {
		c.cause = cause
		close(c.ended)
		c.socket.Close()
	})
	return c.cause
}

// Fill waits for more bytes. It is for when Next has no frame left, and it invalidates the
// frames that Next has returned.
func (c *Conn) Fill() error {
	unread := c.input[c.start:c.end]
	grow := c.end == len(c.input) && (len(c.input) < maxInputBytes || c.start == 0)
	if grow {
		c.input = make([]byte, 2*len(c.input))
	}
	// Moving much of a large frame to the front would cost more than the room is worth.
	if len(unread) < minInputBytes || c.end > len(c.input)*3/4 || grow {
		c.start, c.end = 0, copy(c.input, unread)
	}

	if c.heartbeat > 0 {
		_ = c.stream.SetReadDeadline(time.Now().Add(2 * c.heartbeat)) // if it fails, so does the read
	}
	n, err := c.stream.Read(c.input[c.end:])
	c.end += n
	switch {
	case n > 0 || err == nil:
		return nil
	case errors.Is(err, os.ErrDeadlineExceeded):
		err = fmt.Errorf("no heartbeat from the broker for %v", 2*c.heartbeat)
	case errors.Is(err, io.EOF):
		err = fmt.Errorf("the broker hung up: %w", err)
	}
	return c.fail(err)
}

// Behind reports whether the last Fill found more than it could take.
func (c *Conn) Behind() bool { return c.end == len(c.input) && c.end-c.start >= maxInputBytes/2 }

// Next returns the next buffered frame, or one of type zero when it is time to Fill. It deals
// with heartbeats and blocking itself. When the broker closes a channel or the connection, Next
// acknowledges that and returns a [frame.Exception].
func (c *Conn) Next() (frame.Frame, error) {
	for {
		f, size, err := frame.Next(c.input[c.start:c.end], c.frameMax)
		if err != nil {
			return frame.Frame{}, c.fail(err)
		}
		if size == 0 {
			return frame.Frame{}, nil
		}
		c.start += size
		switch f.Type {
		case frame.TypeHeader, frame.TypeBody:
			return f, nil
		case frame.TypeMethod:
			switch id, args := frame.SplitMethod(f.Payload); id {
			case frame.IDConnectionClose, frame.IDChannelClose:
				return frame.Frame{}, c.acknowledgeClose(f.Channel, args)
			case frame.IDConnectionBlocked:
				c.reportBlocked(args)
			case frame.IDConnectionUnblocked:
				if c.options.Unblocked != nil {
					c.options.Unblocked()
				}
			default:
				return f, nil
			}
		case frame.TypeHeartbeat:
		default:
			return frame.Frame{}, c.fail(fmt.Errorf("frame of unknown type %d", f.Type))
		}
	}
}

func (c *Conn) reportBlocked(args []byte) {
	var blocked frame.ConnectionBlocked
	if blocked.Decode(args) == nil && c.options.Blocked != nil {
		c.options.Blocked(blocked.Reason)
	}
}

func (c *Conn) acknowledgeClose(channel uint16, args []byte) error {
	var reason frame.ChannelClose // connection.close has the same fields
	if err := reason.Decode(args); err != nil {
		return c.fail(err)
	}
	refusal := &frame.Exception{Code: reason.Code, Text: Printable(reason.Text)}
	if channel != 0 {
		_ = c.Send(channel, frame.ChannelCloseOK{}) // if it fails, so does the next use
		return refusal
	}
	// A writer may be stuck on a broker that has stopped reading.
	_ = c.stream.SetWriteDeadline(time.Now().Add(time.Second))
	_ = c.Send(0, frame.ConnectionCloseOK{})
	_ = c.fail(refusal)
	return refusal
}

// Write sends whole frames. A failure leaves the connection open for its reader, who may yet
// find the broker's reason.
func (c *Conn) Write(frames []byte) error {
	c.writing.Lock()
	defer c.writing.Unlock()
	_, err := c.stream.Write(frames)
	return c.explain(err)
}

// WriteBuffers is Write for frames that lie in pieces. It consumes the list.
func (c *Conn) WriteBuffers(pieces *net.Buffers) error {
	c.writing.Lock()
	defer c.writing.Unlock()
	_, err := pieces.WriteTo(c.stream)
	return c.explain(err)
}

func (c *Conn) explain(err error) error {
	if errors.Is(err, net.ErrClosed) {
		return c.fail(err)
	}
	return err
}

// Send writes one method.
func (c *Conn) Send(channel uint16, method frame.Method) error {
	return c.Write(method.Append(nil, channel))
}

func (c *Conn) sendHeartbeats() {
	ticker := time.NewTicker(c.heartbeat / 2)
	defer ticker.Stop()
	for beat := frame.AppendHeartbeat(nil); ; {
		select {
		case <-ticker.C:
			_ = c.Write(beat) // the reader reports a dead connection
		case <-c.ended:
			return
		}
	}
}
