package client

import (
	"crypto/rand"
	"encoding/base64"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/internal/catalog"
	"leveret.example/leveret/shard/budget"
	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/tally"
)

// consumer is the channel's side of a subscription. basic.get uses one with no id.
type consumer struct {
	channel *channel
	queue   *catalog.Queue
	id      uint64
	tag     []byte
	noAck   bool
	terms   Terms

	stopping bool
	member   budget.Member
	window   int
	owed     int          // bytes delivered that the queue has had no credit for
	settling *mail.Letter // the outbox's letter for its acks, while they are being applied
	borrower
}

// subscriptions is a channel's consumers.
type subscriptions struct {
	consumers map[uint64]*consumer
	byTag     map[string]*consumer
	getter    *consumer
	prefetch  uint16 // for consumers yet to start
}

func (c *consumer) letter(kind mail.Kind) *mail.Letter {
	l := c.channel.letterTo(c.queue, kind)
	l.Consumer = c.id
	return l
}

// generatedName has the shape of RabbitMQ's.
func generatedName(prefix string) string {
	var random [16]byte
	_, _ = rand.Read(random[:]) // it never fails
	return prefix + base64.RawURLEncoding.EncodeToString(random[:])
}

func (ch *channel) consume(m *frame.BasicConsume) error {
	if ch.byTag[m.ConsumerTag] != nil {
		return frame.Errorf(frame.NotAllowed, "attempt to reuse consumer tag '%s'", m.ConsumerTag)
	}
	if m.Queue == replyQueue {
		return ch.consumeReplies(m)
	}
	q, err := ch.readableQueue(m.Queue)
	if err != nil {
		return err
	}
	if err := catalog.CheckConsumeArguments(q, m.Arguments); err != nil {
		return err
	}
	if q.Settings().Type == mail.Quorum {
		if ch.limit > 0 {
			return frame.Errorf(frame.NotImplemented, "%s does not support global qos", q)
		}
		m.Exclusive = false // as in RabbitMQ
	}
	ch.subscribe(q, m)
	return nil
}

func (ch *channel) subscribe(q *catalog.Queue, m *frame.BasicConsume) *consumer {
	if m.ConsumerTag == "" {
		m.ConsumerTag = generatedName("amq.ctag-")
	}
	c := &consumer{channel: ch, queue: q, id: ch.host.newID(), tag: []byte(m.ConsumerTag), noAck: m.NoAck}
	c.terms = Terms{Exclusive: m.Exclusive, Prefetch: ch.prefetch, Arguments: m.Arguments}
	if ch.consumers == nil {
		ch.consumers, ch.byTag = map[uint64]*consumer{}, map[string]*consumer{}
	}
	ch.consumers[c.id], ch.byTag[m.ConsumerTag] = c, c

	l := ch.ask(q, mail.Consume, frame.IDBasicConsume, func(answer *mail.Letter) error {
		if answer.Outcome == mail.InUse {
			return frame.Errorf(frame.AccessRefused, "%s in exclusive use", q)
		}
		if err := outcomeError(answer, q); err != nil {
			return err
		}
		return ch.reply(m.NoWait, frame.BasicConsumeOK{ConsumerTag: m.ConsumerTag})
	})
	c.window = ch.host.consumerWindows.Share(&c.member, ch.host.now)
	l.Consumer, l.Count, l.Window = c.id, uint64(ch.prefetch), c.window
	l.Flags = mail.NoAck.If(m.NoAck) | mail.Exclusive.If(m.Exclusive) | c.sharedFlag()
	priority, _ := m.Arguments.Get("x-priority")
	l.Priority, _ = priority.Int()
	ch.lend(c)
	return c
}

func (ch *channel) cancel(m *frame.BasicCancel) error {
	answer := func() { _ = ch.reply(m.NoWait, frame.BasicCancelOK{ConsumerTag: m.ConsumerTag}) }
	if c := ch.byTag[m.ConsumerTag]; c != nil {
		ch.stop(c, answer)
	} else {
		answer()
	}
	return nil
}

// stop calls then after the consumer's last delivery.
func (ch *channel) stop(c *consumer, then func()) {
	c.stopping = true
	l := ch.ask(c.queue, mail.Cancel, frame.IDBasicCancel, func(*mail.Letter) error {
		ch.forget(c)
		then()
		return nil
	})
	l.Consumer, l.Flags = c.id, mail.Stopping.If(ch.host.stopped != nil)
}

// haltConsumers ends their deliveries. The channel goes on once the last has come.
func (ch *channel) haltConsumers() {
	for _, c := range ch.consumers {
		c.stopping = true
		ch.ask(c.queue, mail.Halt, 0, func(*mail.Letter) error { return nil }).Consumer = c.id
	}
}

// cancelled tells the client that a consumer's queue is gone.
func (ch *channel) cancelled(c *consumer) {
	if !c.stopping {
		ch.notifyCancel(c)
	}
	ch.forget(c)
}

func (ch *channel) notifyCancel(c *consumer) {
	if ch.conn.can("consumer_cancel_notify") {
		ch.send(frame.BasicCancel{ConsumerTag: string(c.tag), NoWait: true})
	}
}

func (ch *channel) forget(c *consumer) {
	delete(ch.consumers, c.id)
	delete(ch.byTag, string(c.tag))
	if c == ch.replyConsumer {
		ch.replyConsumer = nil
	}
	c.stopping = true
	ch.repay(c, c.loan)
}

func (ch *channel) get(m *frame.BasicGet) error {
	q, err := ch.readableQueue(m.Queue)
	if err != nil {
		return err
	}
	if s := q.Settings(); s.Type == mail.Quorum && s.SingleActiveConsumer {
		return frame.Errorf(frame.ResourceLocked, "cannot obtain access to locked %s. basic.get operations "+
			`are not supported by <<"quorum">> queues with single active consumer`, q)
	}
	if ch.getter == nil || ch.getter.queue != q || ch.getter.noAck != m.NoAck {
		ch.getter = &consumer{channel: ch, queue: q, noAck: m.NoAck}
	}
	ch.ask(q, mail.Get, frame.IDBasicGet, func(answer *mail.Letter) error {
		if len(answer.Runs) > 0 {
			ch.deliverGet(&answer.Runs[0], answer.Count)
		} else if answer.Outcome == mail.OK {
			ch.counts[tally.GotNothing]++
			ch.send(frame.BasicGetEmpty{})
		}
		return outcomeError(answer, q)
	}).Flags = mail.NoAck.If(m.NoAck)
	return nil
}
