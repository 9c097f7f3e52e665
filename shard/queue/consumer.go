package queue

import (
	"math"

	"leveret.example/leveret/shard/mail"
)

type consumerKey struct {
	shard int
	id    uint64
}

// consumer is the queue's side of a subscription. Three kinds of credit bound what it is sent.
type consumer struct {
	channel mail.Address
	id      uint64
	flags   mail.Flags

	window            int    // bytes that its connection has room for
	prefetch, unacked uint64 // its own limit; zero for none
	loan              uint64 // its part of the channel's limit, if it is Shared
	borrowing         bool

	listed   bool
	next     *consumer
	outgoing *mail.Letter
}

// room returns how many messages the consumer may be sent, its loan aside.
func (c *consumer) room() uint64 {
	switch {
	case c.window <= 0:
		return 0
	case c.prefetch == 0:
		return math.MaxUint64
	}
	return c.prefetch - c.unacked
}

func (q *queue) consumerOf(l *mail.Letter) *consumer {
	return q.consumers[consumerKey{l.Channel.Shard, l.Consumer}]
}

func (q *queue) letterTo(c *consumer) *mail.Letter {
	l := mail.New(0, q.id)
	l.Channel, l.Consumer, l.Flags = c.channel, c.id, c.flags
	return l
}

func (q *queue) addConsumer(l *mail.Letter) mail.Outcome {
	if len(q.consumers) > 0 && (q.exclusive || l.Flags&mail.Exclusive != 0) {
		return mail.InUse
	}
	c := &consumer{channel: l.Channel, id: l.Consumer, flags: l.Flags, window: mail.ConsumerWindow}
	if c.flags&mail.NoAck == 0 {
		c.prefetch = l.Count
	}
	if q.consumers == nil {
		q.consumers = map[consumerKey]*consumer{}
	}
	q.consumers[consumerKey{c.channel.Shard, c.id}] = c
	q.exclusive = c.flags&mail.Exclusive != 0
	q.enlist(c)
	return mail.OK
}

func (q *queue) removeConsumer(l *mail.Letter) (found bool) {
	c := q.consumerOf(l)
	if c == nil {
		return false
	}
	delete(q.consumers, consumerKey{c.channel.Shard, c.id})
	c.window = 0 // the rota drops it when its turn comes
	if q.rota.length > 2*len(q.consumers) {
		q.rota.dropSpent()
	}
	return true
}

func (q *queue) addCredit(l *mail.Letter) {
	if c := q.consumerOf(l); c != nil {
		if l.Kind == mail.Lend {
			c.loan, c.borrowing = c.loan+l.Count, false
		} else {
			c.window += int(l.Count)
		}
		q.enlist(c)
	}
	l.Free()
}

func (q *queue) recall(l *mail.Letter) {
	c := q.consumerOf(l)
	if c == nil {
		l.Free()
		return
	}
	c.flags = c.flags&^mail.Shared | l.Flags&mail.Shared
	l.Count, c.loan, c.borrowing = c.loan, 0, false
	q.enlist(c)
	q.host.reply(l, mail.Repay)
}
