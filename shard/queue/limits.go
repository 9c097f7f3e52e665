package queue

import (
	"slices"

	"leveret.example/leveret/shard/ids"
	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/message"
)

// Length limits count ready messages, and the bytes of their bodies. Sizes are known only where
// the bodies are, so after a restart or a requeue a lane reads messages back to measure them.

// forgetSizes starts the count of ready bytes afresh.
func (q *queue) forgetSizes() {
	q.readyBytes = 0
	for _, n := range q.lanes {
		n.unsized = ids.Set{}
		if q.settings.MaxBytes != mail.Unlimited {
			n.unsized = n.ready.Clone()
		}
	}
}

// measureRun counts the messages of a run that have not been counted.
func (n *lane) measureRun(run *message.Run) {
	for r := range n.unsized.Ranges(run.IDs()) {
		part := run.Slice(r)
		n.queue.readyBytes += part.BodySize()
		n.unsized.Remove(r)
	}
}

// measure counts what it can of the ready messages, and reports whether that was all.
func (q *queue) measure() (all bool) {
	all = true
	for _, n := range q.lanes {
		for n.unsized.Len() > 0 {
			run, place := n.front(n.unsized.First(ids.Everything), wholeRun)
			if place == nil {
				all = false
				break
			}
			n.measureRun(&run)
		}
	}
	return all
}

func exceeds(s *mail.Settings, length uint64, bytes int64) bool {
	return s.MaxLength != mail.Unlimited && length > uint64(s.MaxLength) || s.MaxBytes != mail.Unlimited && bytes > s.MaxBytes
}

func (q *queue) overLimit() bool {
	return q.settings.Overflow == mail.DropHead && exceeds(q.settings, q.ready, q.readyBytes)
}

// enforceLimits drops from the head until the queue fits, but not what a consumer is waiting for.
func (q *queue) enforceLimits() {
	s := q.settings
	if q.trimming = false; s.MaxLength == mail.Unlimited && s.MaxBytes == mail.Unlimited {
		return
	}
	if q.measure(); q.overLimit() && !q.dispatchStalled() {
		q.trim()
	}
	q.trimming = s.Overflow == mail.DropHead && (!q.measure() || q.overLimit())
}

func (q *queue) trim() {
	for q.overLimit() {
		n, most := q.nextLane()
		if slices.ContainsFunc(q.lanes, (*lane).expires) {
			// Each drop may bring an expired message to the front, which makes room by itself.
			if slices.ContainsFunc(q.lanes, (*lane).frontMayBeDue) {
				return
			}
			most = 1
		}
		if !n.dropHead(most) {
			return
		}
		q.expire()
	}
}

// dropHead dismisses up to most of the messages that are too many. Under a byte limit it needs
// them in memory.
func (n *lane) dropHead(most uint64) (dropped bool) {
	q, s := n.queue, n.queue.settings
	want, _ := n.peek()
	if want = want.Limit(most); s.MaxBytes == mail.Unlimited {
		want = want.Limit(q.ready - uint64(s.MaxLength))
		n.checkOut(want)
		q.ready -= want.Len()
		n.dismiss(want, mail.OverLength)
		return true
	}
	run, place := n.front(want, wholeRun)
	if place == nil {
		return false
	}
	n.measureRun(&run)
	length, bytes := q.ready, q.readyBytes
	run, _ = run.CutWhile(func(m message.Message) bool {
		over := exceeds(s, length, bytes)
		length, bytes = length-1, bytes-int64(len(m.Body))
		return over
	})
	n.remove(&run)
	n.dismiss(run.IDs(), mail.OverLength)
	return true
}

// mayRefuse reports whether a queue that rejects publishes might lack room for some of a letter.
func (q *queue) mayRefuse(l *mail.Letter) bool {
	if q.settings.Overflow == mail.DropHead {
		return false
	}
	measured := q.measure()
	length, bytes := q.ready, q.readyBytes
	for i := range l.Runs {
		if length += uint64(l.Runs[i].Count); q.settings.MaxBytes != mail.Unlimited {
			bytes += l.Runs[i].BodySize()
		}
	}
	return !measured || exceeds(q.settings, length, bytes)
}

// admit adds as much of a run as a queue that rejects publishes has room for, and notes the rest
// in its letter. It reports whether it added any.
func (q *queue) admit(run message.Run, l *mail.Letter, mustSync bool) (added bool) {
	for madeRoom := false; run.Count > 0; {
		fits, rest := q.fitting(run)
		switch {
		case fits.Count > 0:
			q.sort(fits, mustSync)
			q.commit()
			run, added, madeRoom = rest, true, false
		case !madeRoom:
			q.advance() // consumers may take some
			madeRoom = true
		default:
			var refused message.Run
			refused, run = run.Cut(1, wholeRun)
			l.IDs = ids.Append(l.IDs, refused.IDs())
			if q.settings.Overflow == mail.RejectPublishDeadLetter && q.settings.DeadLetter != nil {
				q.dismissRefused(refused)
			}
		}
	}
	return added
}

func (q *queue) fitting(run message.Run) (fits, rest message.Run) {
	q.measure()
	length, bytes := q.ready, q.readyBytes
	return run.CutWhile(func(m message.Message) bool {
		full := exceeds(q.settings, length, bytes)
		length, bytes = length+1, bytes+int64(len(m.Body))
		if q.settings.Type == mail.Quorum {
			return !full // as in RabbitMQ, the message that crosses the limit is let in
		}
		return !exceeds(q.settings, length, bytes)
	})
}

// dismissRefused dead-letters a message that the queue had no room for. It passes through a lane,
// but not the disk: its publisher is told that it was not taken. Replicas must know of every id.
func (q *queue) dismissRefused(run message.Run) {
	n := q.lane(0)
	run.First, run.Persistent = n.numbered, q.settings.Replicated()
	n.add(run, run.Persistent)
	n.commit()
	delivered := n.deliveredBelow
	n.remove(&run)
	n.deliveredBelow = delivered
	n.dismiss(run.IDs(), mail.OverLength)
}
