package link

import (
	"errors"
	"fmt"

	"leveret.example/leveret/frame"
)

const (
	// maxBodySize is the largest message that any RabbitMQ can be set to take.
	maxBodySize = 512 << 20
	// keptBufferSize is the largest buffer that a link keeps while it is empty.
	keptBufferSize = 8 << 20
)

var errOutOfOrder = errors.New("a message's frames are out of order")

// envelope is all of a message but its body. Its slices last until the next message.
type envelope struct {
	exchange, key []byte
	redelivered   bool
	properties    frame.Properties

	spareHeaders    frame.Table
	spareProperties [2]frame.Properties
}

// intake turns the source's deliveries into publishes, one batch for each read.
type intake struct {
	*pump
	frameMax   int
	onlyUserID string
	untaken    int64 // of the quota

	envelope
	names     []byte // backs the exchange and key, which must outlast a read
	tag       uint64
	expecting frame.Type
	missing   uint64 // of the body
	admitted  bool

	out     []byte
	whole   int     // the length of out's complete messages
	batch   []entry // those messages
	dropped []byte  // acks for the messages turned away
}

func newIntake(p *pump, destination *peer) *intake {
	return &intake{
		pump: p, frameMax: destination.FrameMax(), onlyUserID: destination.onlyUserID,
		untaken: p.quota, expecting: frame.TypeMethod,
	}
}

func (in *intake) handle(f frame.Frame) error {
	switch {
	case f.Type != in.expecting:
		return errOutOfOrder
	case f.Type == frame.TypeMethod:
		return in.handleMethod(frame.SplitMethod(f.Payload))
	case f.Type == frame.TypeHeader:
		if err := in.begin(f.Payload); err != nil {
			return err
		}
	case uint64(len(f.Payload)) > in.missing:
		return errOutOfOrder
	default:
		if in.missing -= uint64(len(f.Payload)); in.admitted {
			in.out = frame.AppendBody(in.out, channel, f.Payload, in.frameMax)
		}
	}
	if in.missing > 0 {
		return nil
	}
	return in.end()
}

func (in *intake) handleMethod(id frame.MethodID, args []byte) error {
	switch id {
	case frame.IDBasicDeliver:
		var m frame.BasicDeliver
		if err := m.Decode(args); err != nil {
			return err
		}
		in.names = append(append(in.names[:0], m.Exchange...), m.RoutingKey...)
		in.exchange, in.key = in.names[:len(m.Exchange)], in.names[len(m.Exchange):]
		in.tag, in.redelivered, in.expecting = m.DeliveryTag, m.Redelivered, frame.TypeHeader
	case frame.IDBasicCancel:
		return errors.New("the broker cancelled the consumer; its queue may have been deleted")
	case frame.IDBasicCancelOK:
		in.cancelled.raise()
	}
	return nil
}

func (in *intake) begin(payload []byte) error {
	var header frame.ContentHeader
	if err := header.Decode(payload); err != nil {
		return err
	}
	if err := header.Properties.Check(); err != nil {
		return err
	}
	if header.BodySize > maxBodySize {
		return fmt.Errorf("a message is larger than %d bytes", maxBodySize)
	}
	in.properties, in.missing, in.expecting = header.Properties, header.BodySize, frame.TypeBody
	// A message past the quota goes back to its queue, unless the source has let go of it.
	if in.admitted = (in.untaken != 0 || in.consume.NoAck) && in.address(&in.envelope); !in.admitted {
		return nil
	}
	if id := in.properties.Get(frame.UserID); id != nil && in.onlyUserID != "" && string(id) != in.onlyUserID {
		in.properties = in.properties.Without(frame.UserID)
	}
	mandatory := in.ifUnroutable != dropIt && in.link.ackMode == onConfirm
	in.out = frame.BasicPublish{Exchange: in.exchange, RoutingKey: in.key, Mandatory: mandatory}.Append(in.out, channel)
	in.out = frame.AppendContentHeader(in.out, channel, in.properties, int(header.BodySize))
	return nil
}

func (in *intake) end() error {
	in.expecting = frame.TypeMethod
	if !in.admitted {
		if in.untaken != 0 && !in.consume.NoAck {
			in.dropped = frame.BasicAck{DeliveryTag: in.tag}.Append(in.dropped, channel)
		}
		return nil
	}
	in.batch = append(in.batch, entry{tag: in.tag, size: len(in.out) - in.whole})
	in.whole = len(in.out)
	if in.untaken <= 0 {
		return nil
	}
	if in.untaken--; in.untaken > 0 {
		return nil
	}
	return in.source.Send(channel, frame.BasicCancel{ConsumerTag: in.consume.ConsumerTag})
}

func (in *intake) flush() error {
	if len(in.batch) == 0 && len(in.dropped) == 0 {
		return nil
	}
	err := in.publish()
	in.out = in.out[:copy(in.out, in.out[in.whole:])]
	in.whole, in.batch, in.dropped = 0, in.batch[:0], in.dropped[:0]
	if len(in.out) == 0 && cap(in.out) > keptBufferSize {
		in.out = nil
	}
	for err == nil && in.ledger.full() {
		select {
		case <-in.ledger.room:
		case <-in.source.Ended():
			return nil // the next read says why
		}
	}
	return err
}

func (in *intake) publish() error {
	in.publishing.Lock()
	defer in.publishing.Unlock()
	if in.stopping && !in.consume.NoAck {
		return nil
	}
	// These go first: once a later ack has covered them, they would be unknown tags.
	if len(in.dropped) > 0 {
		if err := in.source.Write(in.dropped); err != nil {
			return err
		}
	}
	if len(in.batch) == 0 {
		return nil
	}
	frames := in.out[:in.whole]
	if in.link.ackMode == onConfirm {
		in.ledger.add(in.batch, frames)
		_ = in.destination.Write(frames) // its reader reports a dead connection, and the ledger has copies
		return nil
	}
	if err := in.destination.Write(frames); err != nil {
		return fmt.Errorf("cannot pass messages on: %w", err)
	}
	return in.ledger.passed(in.batch, !in.consume.NoAck)
}
