package queue

import (
	"slices"

	"leveret.example/leveret/shard/mail"
)

// A queue may owe a drop, an expiry or a delivery that needs bodies from the store. A letter whose
// result that could change is parked until they come, with all that follow it. Letters wait only
// for the store and never for another queue, so a dead-letter cycle cannot deadlock.

// accept handles a letter now, or parks it.
func (q *queue) accept(l *mail.Letter) {
	if !q.deleting && (overtakes(l) || len(q.parked) == 0 && !q.mustWait(l)) {
		q.handle(l)
	} else {
		q.parked = append(q.parked, l)
	}
	q.stir()
}

// overtakes is true of the ends of hand-offs, and of a plain delete, which must work on a queue
// that cannot be read.
func overtakes(l *mail.Letter) bool {
	return l.Kind == mail.Forwarded || l.Kind == mail.Postpone || l.Kind == mail.Delete && l.Flags&(mail.IfEmpty|mail.IfUnused) == 0
}

// unpark handles the parked letters that need wait no longer.
func (q *queue) unpark() {
	if q.hasParked() {
		q.advance()
	}
	for q.hasParked() && !q.mustWait(q.parked[0]) {
		l := q.parked[0]
		q.parked[0], q.parked = nil, q.parked[1:]
		q.handle(l)
	}
}

// hasParked reports whether letters are waiting for the store.
func (q *queue) hasParked() bool { return len(q.parked) > 0 && !q.deleting }

// mustWait lets a request find the queue as it would be had each earlier letter come alone, and
// had every body been in memory. The flow of messages waits only for the sake of a limit.
func (q *queue) mustWait(l *mail.Letter) bool {
	switch l.Kind {
	case mail.Settle, mail.Requeue, mail.Reject, mail.Credit, mail.Lend:
		return q.trimming
	case mail.Publish:
		if !q.mayRefuse(l) {
			return q.trimming
		}
		q.advance()
		return !q.measure() || q.behind()
	case mail.Halt, mail.Cancel, mail.Resize, mail.Recall:
		q.advance()
		return q.trimming
	}
	q.advance()
	return q.behind()
}

// behind reports whether advance has left work for want of bodies.
func (q *queue) behind() bool {
	return q.settings.Type != mail.Delay && (q.trimming || q.dispatchStalled() || slices.ContainsFunc(q.lanes, (*lane).behind))
}

func (n *lane) behind() bool {
	if n.leaving != nil && n.queue.mayHandOff() {
		for reason := range n.leaving {
			if !n.gapAtFront(&n.leaving[reason].now).Empty() {
				return true
			}
		}
	}
	return n.frontMayBeDue()
}

// dispatchStalled reports whether dispatch has stopped for want of bodies.
func (q *queue) dispatchStalled() bool {
	if q.returning() {
		return q.mayHandOff()
	}
	n, _ := q.nextLane()
	return n != nil && q.awaited() && !n.gapAtFront(&n.ready).Empty()
}
