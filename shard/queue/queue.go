// Package queue is the queue state machine. It takes letters and sends letters: it has no I/O,
// no clock and no goroutine.
package queue

import (
	"leveret.example/leveret/shard/mail"
)

// queue joins lanes of messages to the consumers that take them.
type queue struct {
	host     *Host
	id       mail.QueueID
	settings *mail.Settings

	lanes      []*lane // highest number first
	ready      uint64  // in all lanes
	readyBytes int64   // kept only under a byte limit
	trimming   bool    // the limits cannot be enforced until the store answers
	dispatcher
	pacer
	handOffs
	durability
	wakeup

	stirred   bool // listed for the end of the batch
	lastUsed  int64
	wheelTime int64 // see delay.go

	// While the catalog forgets the queue, letters wait: they come after the delete.
	deleting bool
	deleter  *mail.Letter
	parked   []*mail.Letter // see also parking.go
}

func (q *queue) handle(l *mail.Letter) {
	switch l.Kind {
	case mail.Publish:
		q.publish(l)
	case mail.Settle, mail.Requeue, mail.Reject:
		q.countTakenBack(l)
		q.takeBack(l)
	case mail.Credit, mail.Lend:
		q.addCredit(l)
	case mail.Forwarded:
		q.forwarded(l)
	case mail.Postpone:
		q.postpone(l)
	case mail.Locate, mail.Peek, mail.Redrive:
		q.browse(l)
	default:
		q.request(l)
	}
}

func (q *queue) request(l *mail.Letter) {
	if l.Kind != mail.Configure && l.Kind != mail.Purge {
		q.lastUsed = q.host.now
	}
	switch l.Kind {
	case mail.Consume:
		q.answer(l, q.addConsumer(l))
	case mail.Halt:
		if c := q.consumerOf(l); c != nil {
			c.halted = true
		}
		q.answer(l, mail.OK)
	case mail.Cancel:
		if q.removeConsumer(l) && len(q.consumers) == 0 && q.settings.AutoDelete && l.Flags&mail.Stopping == 0 {
			q.beginDelete(nil)
			q.parked = append(q.parked, l)
			return
		}
		q.answer(l, mail.OK)
	case mail.Resize:
		q.resize(l)
	case mail.Recall:
		q.recall(l)
	case mail.Get:
		q.getters = append(q.getters, l)
	case mail.Purge:
		q.purge(l)
	case mail.Delete:
		q.delete(l)
	case mail.Configure:
		q.configure(l.Settings)
		l.Free()
	default:
		q.answer(l, mail.OK)
	}
}

func (q *queue) configure(settings *mail.Settings) {
	if settings.Expires != q.settings.Expires {
		q.lastUsed = q.host.now
	}
	sized := q.settings.MaxBytes != mail.Unlimited && settings.MaxBytes != mail.Unlimited
	if q.settings = settings; !sized {
		q.forgetSizes()
	}
	for _, n := range q.lanes {
		n.watched = watched{}
	}
}

func (q *queue) stir() {
	if !q.stirred {
		q.stirred = true
		q.host.stirred = append(q.host.stirred, q)
	}
}

func (q *queue) answer(l *mail.Letter, outcome mail.Outcome) {
	l.Outcome, l.Count, l.Consumers = outcome, q.ready, len(q.consumers)
	q.host.reply(l, mail.Answer)
}

func (q *queue) takeBack(l *mail.Letter) {
	count := l.Unacked
	for _, r := range l.IDs {
		count += r.Len()
		switch n := q.laneOf(r); {
		case l.Kind == mail.Settle:
			n.finish(r)
		case l.Kind == mail.Reject:
			n.dismiss(r, mail.Rejected)
		case q.settings.Type == mail.Quorum:
			n.dismiss(r, mail.Returned)
		default:
			n.putBack(r)
		}
	}
	if c := q.consumerOf(l); c != nil {
		c.unacked -= count
		q.enlist(c)
	}
	l.Free()
}

// purge is answered only once a restart could not bring the messages back.
func (q *queue) purge(l *mail.Letter) {
	l.Count = q.ready
	for _, n := range q.lanes {
		n.discardReady()
	}
	q.forgetSizes()
	q.tellStore()
	if q.settings.Durable {
		l.Flags = mail.Sync
		q.host.store(l, mail.Forget, mail.Answer)
	} else {
		q.host.reply(l, mail.Answer)
	}
}

// advance moves every message that can move. Each step costs a plain queue one test.
func (q *queue) advance() {
	switch {
	case q.deleting:
	case q.settings.Type == mail.Delay:
		q.releaseDue()
	default:
		q.countReturns()
		q.dispatch()
		q.expire()
		q.enforceLimits()
		q.deadLetter()
	}
}

// endBatch does what is worth doing only once for all the letters that have come.
func (q *queue) endBatch() {
	q.unpark()
	q.stirred = false
	q.advance()
	q.releaseConfirms()
	q.tellStore()
	for _, n := range q.lanes {
		n.fetchIfWanted()
	}
	q.expireIfUnused()
	if q.settings.Demand != nil {
		q.settings.Demand.Set(q.starved())
	}
}
