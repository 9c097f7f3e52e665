package queue

import (
	"math"
	"slices"

	"leveret.example/leveret/shard/mail"
)

// ConsumerID names a consumer at its queue.
type ConsumerID struct {
	Session uint64
	Shard   int
	ID      uint64
}

// consumer is the queue's side of a subscription. Three kinds of credit bound what it is sent.
type consumer struct {
	channel mail.Address
	id      uint64
	flags   mail.Flags
	rota    *rota // that of its priority

	window            int    // bytes that its connection has room for
	prefetch, unacked uint64 // its own limit; zero for none
	loan              uint64 // its part of the channel's limit, if it is Shared
	waitedUntil       int64  // see waitsFor
	borrowing         bool
	halted            bool

	listed   bool
	next     *consumer
	outgoing *mail.Letter
}

// room returns how many messages the consumer may be sent, its loan aside.
func (c *consumer) room() uint64 {
	switch {
	case c.window <= 0 || c.halted:
		return 0
	case c.prefetch == 0:
		return math.MaxUint64
	}
	return c.prefetch - min(c.prefetch, c.unacked)
}

func (c *consumer) key() ConsumerID { return ConsumerID{c.channel.Session, c.channel.Shard, c.id} }

func (q *queue) consumerOf(l *mail.Letter) *consumer {
	return q.consumers[ConsumerID{l.Channel.Session, l.Channel.Shard, l.Consumer}]
}

func (q *queue) letterTo(c *consumer) *mail.Letter {
	l := mail.New(0, q.id)
	l.Channel, l.Consumer, l.Flags = c.channel, c.id, c.flags
	return l
}

func (q *queue) addConsumer(l *mail.Letter) mail.Outcome {
	if len(q.consumers) > 0 && (q.exclusive || l.Flags&mail.Exclusive != 0) ||
		q.settings.SingleActiveConsumer && l.Flags&mail.Exclusive != 0 {
		return mail.InUse
	}
	c := &consumer{channel: l.Channel, id: l.Consumer, flags: l.Flags, window: l.Window, unacked: l.Unacked}
	if c.flags&mail.NoAck == 0 {
		c.prefetch = l.Count
	}
	if q.consumers == nil {
		q.consumers = map[ConsumerID]*consumer{}
	}
	q.consumers[c.key()] = c
	q.exclusive = c.flags&mail.Exclusive != 0
	c.rota = q.joinRota(l.Priority)
	if q.settings.SingleActiveConsumer {
		q.standby = append(q.standby, c)
	}
	q.enlist(c)
	return mail.OK
}

func (q *queue) removeConsumer(l *mail.Letter) (found bool) {
	c := q.consumerOf(l)
	if c == nil {
		return false
	}
	delete(q.consumers, c.key())
	c.halted = true // its rota drops it
	q.leaveRota(c.rota)
	if i := slices.Index(q.standby, c); i >= 0 {
		q.standby = slices.Delete(q.standby, i, i+1)
		q.chooseActive()
	}
	return true
}

// enlist gives a consumer turns, unless another is the single active one.
func (q *queue) enlist(c *consumer) {
	if q.settings.SingleActiveConsumer {
		q.chooseActive()
	} else {
		c.rota.push(c)
	}
}

// chooseActive keeps the first of standby as the single active consumer. In a quorum queue one of
// higher priority takes over, once the active one has settled all that it was sent.
func (q *queue) chooseActive() {
	if len(q.standby) == 0 {
		return
	}
	active, best := q.standby[0], 0
	for i, c := range q.standby {
		if q.settings.Type != mail.Quorum || len(q.rotas) == 1 {
			break
		}
		if c.rota.priority > q.standby[best].rota.priority {
			best = i
		}
	}
	if best != 0 {
		if active.listed {
			active.rota.pop()
		}
		if active.unacked > 0 {
			return
		}
		active = q.standby[best]
		q.standby = slices.Insert(slices.Delete(q.standby, best, best+1), 0, active)
	}
	active.rota.push(active)
}

func (q *queue) resize(l *mail.Letter) {
	if c := q.consumerOf(l); c != nil && c.flags&mail.NoAck == 0 {
		c.prefetch = l.Count
		q.enlist(c)
	}
	l.Free()
}

func (q *queue) addCredit(l *mail.Letter) {
	if c := q.consumerOf(l); c != nil {
		if l.Kind == mail.Lend {
			c.loan, c.borrowing = c.loan+l.Count, false
		} else {
			c.window, c.waitedUntil = c.window+l.Window, 0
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
