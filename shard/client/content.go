package client

import (
	"leveret.example/leveret/frame"
	"leveret.example/leveret/shard/message"
)

// maxUnfinished is how many of the largest messages a connection may be sending at once.
const maxUnfinished = 32

type expectation uint8

const (
	aMethod expectation = iota
	aHeader
	aBody
)

// content is the message that a channel is receiving. Its parts are views on the socket's input
// for as long as that lasts, which is usually until the message is whole.
type content struct {
	expecting expectation
	incoming  message.Message
	mandatory bool
	bodySize  int
	missing   int // of the body
	assembly  message.Assembly
	saved     []byte // backs the views of a message that outlasts its input
	borrowed  bool   // some view is on the input
}

func (ch *channel) handlePublish(args []byte) error {
	var m frame.BasicPublish
	if err := m.Decode(args); err != nil {
		return err
	}
	if m.Immediate {
		return frame.Errorf(frame.NotImplemented, "immediate=true")
	}
	ch.incoming.Exchange, ch.incoming.Key, ch.incoming.Properties = m.Exchange, m.RoutingKey, nil
	ch.mandatory, ch.expecting, ch.borrowed = m.Mandatory, aHeader, true
	ch.touch()
	return nil
}

func (ch *channel) handleHeader(payload []byte) {
	var header frame.ContentHeader
	if err := header.Decode(payload); err != nil {
		ch.abort(frame.Errorf(frame.FrameError, "type 2, %v", err), 0)
		return
	}
	ch.refuse(ch.beginBody(&header), frame.IDBasicPublish)
}

func (ch *channel) beginBody(header *frame.ContentHeader) error {
	if header.Class != frame.ClassBasic {
		return frame.Errorf(frame.UnexpectedFrame, "expected content header for class 60, got one for class %d instead", header.Class)
	}
	if err := header.Properties.Check(); err != nil {
		return err
	}
	if limit := ch.host.MaxMessageSize; header.BodySize > uint64(limit) {
		return frame.Errorf(frame.PreconditionFailed, "message size %d is larger than configured max size %d", header.BodySize, limit)
	}
	if limit := maxUnfinished * ch.host.MaxMessageSize; ch.conn.unfinished+int(header.BodySize) > limit {
		return frame.Errorf(frame.ResourceError, "the connection's unfinished messages would exceed %d bytes", limit)
	}
	ch.incoming.Properties, ch.incoming.Notes, ch.incoming.Time = header.Properties, nil, ch.host.now
	if header.Properties.Has(interpreted) {
		if err := ch.interpretProperties(&ch.incoming); err != nil {
			return err
		}
	}
	ch.bodySize, ch.missing = int(header.BodySize), int(header.BodySize)
	ch.expecting, ch.borrowed = aBody, true
	ch.touch()
	if ch.bodySize == 0 {
		return ch.handleBody(nil)
	}
	return nil
}

func (ch *channel) expectsBody(size int) bool {
	return ch.state == open && ch.expecting == aBody && size <= ch.missing
}

func (ch *channel) handleBody(piece []byte) error {
	switch {
	case len(piece) > ch.missing:
		return frame.Errorf(frame.FrameError, "the body is longer than its declared %d bytes", ch.bodySize)
	case len(piece) == ch.bodySize && !ch.assembly.InProgress():
		ch.incoming.Body, ch.expecting = piece, aMethod
		return ch.publish()
	}
	copy(ch.nextPiece(len(piece)), piece)
	return ch.endPiece()
}

// nextPiece returns the place of the next part of a body that does not come all at once.
func (ch *channel) nextPiece(size int) []byte {
	if !ch.assembly.InProgress() {
		ch.conn.unfinished += ch.bodySize
		ch.assembly.Begin(ch.host.Pool, &ch.incoming, ch.bodySize, size)
	}
	ch.missing -= size
	return ch.assembly.Next(size)
}

func (ch *channel) endPiece() error {
	if ch.missing > 0 {
		return nil
	}
	defer ch.dropAssembly()
	run := ch.assembly.Run()
	ch.incoming.Read(run.Records())
	ch.expecting = aMethod
	return ch.publish()
}

func (ch *channel) dropAssembly() {
	if ch.assembly.InProgress() {
		ch.conn.unfinished -= ch.bodySize
		ch.assembly.Reset()
	}
}

// saveViews copies what has come of an unfinished message, before the input goes away.
func (c *content) saveViews() {
	if m := &c.incoming; c.borrowed && c.expecting != aMethod && !c.assembly.InProgress() {
		c.saved = append(append(append(c.saved[:0], m.Exchange...), m.Key...), m.Properties...)
		key, properties := len(m.Exchange), len(m.Exchange)+len(m.Key)
		m.Exchange, m.Key, m.Properties = c.saved[:key], c.saved[key:properties], c.saved[properties:]
	}
	c.borrowed = false
}

func (ch *channel) refuseOutOfOrder(f *frame.Frame) {
	e, cause := misplaced(f), frame.MethodID(0)
	if e.Code == frame.UnexpectedFrame && f.Type != frame.TypeHeartbeat {
		e = frame.Errorf(frame.UnexpectedFrame, "%s", [...]string{
			aMethod: "expected method frame, got non method frame instead",
			aHeader: "expected content header for class 60, got non content header frame instead",
			aBody:   "expected content body, got non content body frame instead",
		}[ch.expecting])
		if ch.expecting != aMethod {
			cause = frame.IDBasicPublish
		}
	}
	ch.abort(e, cause)
}
