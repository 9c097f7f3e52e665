package client

import (
	"errors"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/netpoll"
	"leveret.example/leveret/shard/message"
)

// These are bytes that one connection adds to queues in a turn, counting every copy.
const (
	// bulkFanOut marks a busy publisher, which must not hold up the acks that would empty its queues.
	bulkFanOut = 2 << 10
	maxFanOut  = 16 << 20
)

// Received handles frames until the input ends, or the connection has to wait.
func (c *connection) Received(input []byte) (consumed int) {
	h := c.host
	h.now, h.outbox.fannedOut = netpoll.Now(), 0
	if h.Outdated != nil {
		h.outdated = h.Outdated(h.now)
	}
	for consumed < len(input) && !c.socket.Paused() {
		if h.outbox.fannedOut > maxFanOut {
			c.socket.Yield()
			break
		}
		size := c.step(input[consumed:])
		if size == 0 {
			break
		}
		consumed += size
	}
	c.socket.SetBulk(h.outbox.fannedOut > bulkFanOut)
	h.postOutbox()
	return consumed
}

// step handles the start of input and returns its size, or zero if more must arrive first.
func (c *connection) step(input []byte) int {
	switch {
	case c.state == ended:
		return len(input)
	case c.state == greeting:
		return c.greet(input)
	case c.filling != nil:
		c.endLargeFrame(input[0])
		return 1
	}
	// Like RabbitMQ, forgive a client that takes frame_max for the size of the payload.
	f, size, err := frame.Next(input, c.frameMax)
	switch {
	case err != nil:
		c.lostFraming(f.Type, err)
		return len(input)
	case size == 0:
		return c.beginLargeFrame(input)
	}
	switch ch := c.channel(f.Channel); {
	case ch == nil || c.state != running:
		c.handleFrame(&f)
	case ch.busy():
		// Clients mostly wait for the answer, so other channels are seldom held up.
		c.stalledOn = ch
		c.updatePause()
		return 0
	case c.host.outdated != "" && beginsPublish(&f):
		c.block(c.host.outdated)
		return 0
	default:
		ch.handleFrame(&f)
		if ch.expecting != aMethod {
			size += ch.takeContent(input[size:])
		}
	}
	return size
}

func beginsPublish(f *frame.Frame) bool {
	id, _ := frame.SplitMethod(f.Payload)
	return f.Type == frame.TypeMethod && id == frame.IDBasicPublish
}

// takeContent handles the rest of a message, as far as its frames come next and are whole.
// Nothing but its end or its refusal can change what step has checked.
func (ch *channel) takeContent(input []byte) (consumed int) {
	c := ch.conn
	for ch.expecting != aMethod && ch.state == open && c.state == running {
		f, size, _ := frame.Next(input[consumed:], c.frameMax)
		if size == 0 || f.Channel != ch.number {
			break
		}
		ch.handleFrame(&f)
		consumed += size
	}
	return consumed
}

// beginLargeFrame has the rest of a large, incomplete body frame read straight into its message.
func (c *connection) beginLargeFrame(input []byte) (consumed int) {
	if len(input) < frame.HeaderSize || c.state != running {
		return 0
	}
	kind, number, size := frame.Peek(input)
	ch := c.channel(number)
	if kind != frame.TypeBody || size < message.LargeBody || ch == nil || !ch.expectsBody(size) {
		return 0
	}
	place := ch.nextPiece(size)
	c.socket.ReadInto(place[copy(place, input[frame.HeaderSize:]):])
	c.filling = ch
	return len(input)
}

func (c *connection) endLargeFrame(marker byte) {
	ch := c.filling
	c.filling = nil
	if marker != frame.End {
		c.lostFraming(frame.TypeBody, frame.ErrEndMarker)
	} else if ch.state == open {
		ch.refuse(ch.endPiece(), frame.IDBasicPublish)
	}
}

func (c *connection) channel(number uint16) *channel {
	if c.lastChannel == nil || c.lastChannel.number != number {
		c.lastChannel = c.channels[number]
	}
	return c.lastChannel
}

// handleFrame takes a frame that is for no open channel.
func (c *connection) handleFrame(f *frame.Frame) {
	id, args := frame.SplitMethod(f.Payload)
	switch {
	case f.Type == frame.TypeMethod && f.Channel == 0 && id.Known():
		c.refuse(c.handleMethod(id, args), id)
	case f.Type == frame.TypeHeartbeat && f.Channel == 0 && len(f.Payload) == 0:
	case c.state > running:
	case f.Type == frame.TypeMethod && c.state == running && id.Known():
		c.openChannel(f.Channel, id, args)
	default:
		c.abort(misplaced(f), 0)
	}
}

// misplaced explains a frame that has no meaning where it came.
func misplaced(f *frame.Frame) *frame.Exception {
	id, _ := frame.SplitMethod(f.Payload)
	switch {
	case f.Type == frame.TypeMethod && !id.Known():
		return frame.Errorf(frame.FrameError, "type 1, unknown %s", id)
	case f.Type == frame.TypeHeartbeat && len(f.Payload) == 0, f.Type >= frame.TypeMethod && f.Type <= frame.TypeBody:
		return frame.Errorf(frame.UnexpectedFrame, "type %d, not expected on channel %d", f.Type, f.Channel)
	}
	return frame.Errorf(frame.FrameError, "type %d, unknown frame", f.Type)
}

// exceptionFor turns a handler's error into what the client is told. Any but an exception is a decoder's.
func exceptionFor(err error, cause frame.MethodID) *frame.Exception {
	if exception, ok := errors.AsType[*frame.Exception](err); ok {
		return exception
	}
	code := frame.FrameError
	if errors.Is(err, frame.ErrTooDeep) {
		code = frame.SyntaxError
	}
	return frame.Errorf(code, "cannot decode %s: %v", cause, err)
}
