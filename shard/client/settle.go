package client

import (
	"leveret.example/leveret/frame"
	"leveret.example/leveret/shard/ids"
	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/message"
)

// delivery says which messages a span of delivery tags stands for.
type delivery struct {
	consumer *consumer
	firstID  uint64
}

// unacked is a channel's outstanding deliveries.
type unacked struct {
	lastTag    uint64
	tags       ids.Set
	deliveries ids.Index[delivery]

	// Acks mostly come in order, so they are gathered into a range and applied together.
	gathered     ids.Range
	gatheredKind mail.Kind
	settlers     []*consumer
}

// noteDelivered gives a run its delivery tags, and returns the first.
func (u *unacked) noteDelivered(c *consumer, run *message.Run) (firstTag uint64) {
	tags := ids.Range{First: u.lastTag + 1, End: u.lastTag + 1 + uint64(run.Count)}
	u.lastTag = tags.End - 1
	if c.noAck {
		return tags.First
	}
	u.tags.Add(tags)
	if last := u.deliveries.Last(); last != nil && last.End == tags.First &&
		last.Value.consumer == c && last.Value.firstID+last.Len() == run.First {
		last.End = tags.End
	} else {
		u.deliveries.Insert(tags, delivery{c, run.First})
	}
	return tags.First
}

func (ch *channel) ack(args []byte) error {
	var m frame.BasicAck
	if err := m.Decode(args); err != nil {
		return err
	}
	return ch.settle(m.DeliveryTag, m.Multiple, mail.Settle)
}

func (ch *channel) nack(args []byte) error {
	var m frame.BasicNack
	if err := m.Decode(args); err != nil {
		return err
	}
	return ch.settle(m.DeliveryTag, m.Multiple, rejection(m.Requeue))
}

func (ch *channel) reject(args []byte) error {
	var m frame.BasicReject
	if err := m.Decode(args); err != nil {
		return err
	}
	return ch.settle(m.DeliveryTag, false, rejection(m.Requeue))
}

func rejection(requeue bool) mail.Kind {
	if requeue {
		return mail.Requeue
	}
	return mail.Settle
}

func (ch *channel) recover(requeue, noWait bool) error {
	if !requeue {
		return frame.Errorf(frame.NotImplemented, "requeue=false")
	}
	ch.requeueAll()
	return ch.reply(noWait, frame.BasicRecoverOK{})
}

func (ch *channel) requeueAll() {
	ch.gather(ids.Range{End: ch.lastTag + 1}, mail.Requeue)
}

func (ch *channel) settle(tag uint64, multiple bool, kind mail.Kind) error {
	tags := ids.One(tag)
	switch {
	case tag == 0 && multiple:
		tags.End = ch.lastTag + 1
	case !ch.tags.Contains(tag) || ch.gathered.First <= tag && tag < ch.gathered.End:
		return frame.Errorf(frame.PreconditionFailed, "unknown delivery tag %d", tag)
	case multiple:
		tags.First = 0
	}
	ch.gather(tags, kind)
	return nil
}

func (ch *channel) gather(tags ids.Range, kind mail.Kind) {
	if kind == ch.gatheredKind && tags.First == ch.gathered.End {
		ch.gathered.End = tags.End
	} else {
		ch.applyGathered()
		ch.gathered, ch.gatheredKind = tags, kind
	}
	ch.touch()
}

// applyGathered turns the outstanding ones among the gathered tags into letters of message ids.
func (ch *channel) applyGathered() {
	gathered := ch.gathered
	if ch.gathered = (ids.Range{}); gathered.Empty() {
		return
	}
	ch.deliveries.Filter(gathered, func(span *ids.Span[delivery]) bool {
		for tags := range ch.tags.Ranges(span.Intersect(gathered)) {
			first := span.Value.firstID + tags.First - span.First
			ch.addToSettle(span.Value.consumer, ids.Range{First: first, End: first + tags.Len()})
			ch.tags.Remove(tags)
		}
		return !ch.tags.First(span.Range).Empty()
	})
}

func (ch *channel) addToSettle(c *consumer, messages ids.Range) {
	if c.settling == nil {
		ch.settlers = append(ch.settlers, c)
	}
	if c.settling == nil || c.settling.Kind != ch.gatheredKind {
		c.settling = c.letter(ch.gatheredKind)
	}
	c.settling.IDs = ids.Append(c.settling.IDs, messages)
	if c.id != 0 {
		ch.used -= messages.Len()
	}
}

// applySettles finishes the batch's acks, and offers the prefetch that they freed.
func (ch *channel) applySettles() {
	ch.applyGathered()
	for _, c := range ch.settlers {
		c.settling = nil
		ch.lend(c)
	}
	clear(ch.settlers)
	ch.settlers = ch.settlers[:0]
}
