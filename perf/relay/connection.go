package relay

import (
	"errors"
	"io"
	"net"
	"sync"

	"leveret.example/leveret/frame"
)

const (
	frameMax   = 128 << 10
	inputSize  = 1 << 20
	readSize   = 256 << 10 // small enough that what was read is still cached when it is written
	maxMessage = 128 << 20
)

type channel struct {
	connection *connection
	number     uint16

	confirming bool
	published  uint64

	// Guarded by connection.writing.
	delivered uint64
	closed    bool
}

// connection is read by one goroutine, and written by whichever has something for it.
type connection struct {
	socket   net.Conn
	routes   *routes
	channels map[uint16]*channel
	writing  sync.Mutex

	run     run
	targets []consumer
	output  output
}

func newConnection(socket net.Conn, routes *routes) *connection {
	return &connection{socket: socket, routes: routes, channels: map[uint16]*channel{}}
}

func (c *connection) serve() {
	var header [len(frame.ProtocolHeader)]byte
	if _, err := io.ReadFull(c.socket, header[:]); err != nil {
		return
	}
	if string(header[:]) != frame.ProtocolHeader {
		_, _ = io.WriteString(c.socket, frame.ProtocolHeader)
		return
	}
	c.write(frame.ConnectionStart{Minor: 9, Mechanisms: "PLAIN", Locales: "en_US",
		ServerProperties: frame.Table(nil).With("product", frame.StringValue("relay"))}.Append(nil, 0))

	err := c.readLoop()
	c.routes.mutex.Lock()
	c.routes.removeConsumers(func(other consumer) bool { return other.channel.connection == c })
	c.routes.mutex.Unlock()
	if refusal, ok := errors.AsType[*frame.Exception](err); ok {
		c.write(frame.ConnectionClose{Code: refusal.Code, Text: refusal.Text}.Append(nil, 0))
	}
}

// readLoop keeps an unfinished message in the buffer, so that every message is forwarded whole.
func (c *connection) readLoop() error {
	input := make([]byte, inputSize)
	start, end := 0, 0
	for {
		n, err := c.socket.Read(input[end:min(end+readSize, len(input))])
		if err != nil {
			return err
		}
		end += n
		used, err := c.handle(input[start:end])
		c.forwardRun()
		if err != nil {
			return err
		}
		start += used
		switch pending := input[start:end]; {
		case len(pending) == len(input):
			input = append(input, make([]byte, len(input))...)
		case len(pending) < referenceSize || end == len(input):
			start, end = 0, copy(input, pending)
		}
	}
}

// handle acts on the whole frames and messages in input, and returns the bytes that they took.
func (c *connection) handle(input []byte) (used int, err error) {
	for {
		f, size, err := nextFrame(input[used:])
		if size == 0 {
			return used, err
		}
		switch id, args := frame.SplitMethod(f.Payload); {
		case f.Type != frame.TypeMethod, id == frame.IDBasicAck:
		case id == frame.IDBasicPublish:
			content, err := nextContent(input[used+size:])
			if content == nil {
				return used, err
			}
			if err := c.addToRun(f.Channel, args, content); err != nil {
				return used, err
			}
			size += len(content)
		default:
			c.forwardRun()
			if err := c.control(f.Channel, id, args); err != nil {
				return used, err
			}
		}
		used += size
	}
}

func nextFrame(input []byte) (frame.Frame, int, error) {
	f, size, err := frame.Next(input, frameMax-frame.Overhead)
	if err != nil {
		return f, 0, frame.Errorf(frame.FrameError, "%v", err)
	}
	return f, size, nil
}

// nextContent returns a message's header and body frames, or nil until they have all arrived.
func nextContent(input []byte) ([]byte, error) {
	f, end, err := nextFrame(input)
	if end == 0 {
		return nil, err
	}
	var header frame.ContentHeader
	if f.Type != frame.TypeHeader || header.Decode(f.Payload) != nil || header.BodySize > maxMessage {
		return nil, frame.Errorf(frame.UnexpectedFrame, "expected the header of a message of at most %d bytes", maxMessage)
	}
	for missing := int(header.BodySize); missing > 0; {
		body, size, err := nextFrame(input[end:])
		if size == 0 {
			return nil, err
		}
		if body.Type != frame.TypeBody || body.Channel != f.Channel {
			return nil, frame.Errorf(frame.UnexpectedFrame, "the relay needs a message's frames to be adjacent")
		}
		missing -= len(body.Payload)
		end += size
	}
	return input[:end], nil
}

// write drops its error: the connection's reader meets the same fault and cleans up.
func (c *connection) write(frames []byte) {
	c.writing.Lock()
	defer c.writing.Unlock()
	_, _ = c.socket.Write(frames)
}
