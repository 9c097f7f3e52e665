package client

import (
	"leveret.example/leveret/frame"
	"leveret.example/leveret/shard/ids"
	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/message"
	"leveret.example/leveret/shard/tally"
)

// delivery says which messages a span of delivery tags stands for.
type delivery struct {
	consumer *consumer
	firstID  uint64
	deadline int64 // for their acks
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
func (ch *channel) noteDelivered(c *consumer, run *message.Run) (firstTag uint64) {
	tags := ids.Range{First: ch.lastTag + 1, End: ch.lastTag + 1 + uint64(run.Count)}
	ch.lastTag = tags.End - 1
	if c.noAck {
		return tags.First
	}
	ch.tags.Add(tags)
	exact, rounded := c.ackDeadline()
	if last := ch.deliveries.Last(); last != nil && last.End == tags.First &&
		last.Value.consumer == c && last.Value.firstID+last.Len() == run.First && exact <= last.Value.deadline {
		last.End = tags.End
	} else {
		ch.deliveries.Insert(tags, delivery{c, run.First, rounded})
		ch.expectAckBy(rounded)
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
	return mail.Reject
}

func (ch *channel) recover(requeue, noWait bool) error {
	if !requeue {
		return frame.Errorf(frame.NotImplemented, "requeue=false")
	}
	ch.requeueAll()
	return ch.reply(noWait, frame.BasicRecoverOK{})
}

func (ch *channel) requeueAll() {
	all := ids.Range{End: ch.lastTag + 1}
	if ch.transaction == nil {
		ch.gather(all, mail.Requeue)
		return
	}
	for tags := range ch.transaction.unsettled(all) {
		ch.gather(tags, mail.Requeue)
	}
}

func (ch *channel) settle(tag uint64, multiple bool, kind mail.Kind) error {
	tags, t := ids.One(tag), ch.transaction
	switch {
	case tag == 0 && multiple:
		tags.End = ch.lastTag + 1
	case !ch.tags.Contains(tag) || ch.gathered.First <= tag && tag < ch.gathered.End || t != nil && t.settled.Contains(tag):
		return frame.Errorf(frame.PreconditionFailed, "unknown delivery tag %d", tag)
	case multiple:
		tags.First = 0
	}
	if t == nil {
		ch.gather(tags, kind)
		return nil
	}
	for unsettled := range t.unsettled(tags) {
		t.holdSettle(unsettled, kind)
	}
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
	if ch.gatheredKind == mail.Settle {
		ch.counts[tally.Acked] += messages.Len()
	}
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
