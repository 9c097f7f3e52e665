package queue

import (
	"iter"

	"leveret.example/leveret/shard/ids"
	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/message"
)

// A hand-off takes a message to another queue, or to another lane. The message stays live where it
// was until its new home has confirmed it, so a crash may repeat it but never loses it.

const (
	// handOffWindow is the bytes that one queue may have on their way.
	handOffWindow = 2 << 20
	retryDelay    = 1000 // ms
)

// departures are a lane's messages that are leaving for one reason, and have not been sent yet.
type departures struct{ now, later ids.Set }

type handOffs struct {
	underWay uint64 // bytes
	retryAt  int64  // when the postponed are due; zero for none
	moving   *mail.Letter
}

func (q *queue) mayHandOff() bool {
	return q.underWay < handOffWindow && !q.deleting && !q.host.stopping
}

// EndHandOffs starts no more of them, and reports whether those under way have ended,
// and no letter is parked.
func (h *Host) EndHandOffs() (ended bool) {
	h.stopping = true
	for _, q := range h.queues {
		if q.underWay > 0 || q.hasParked() {
			return false
		}
	}
	return true
}

// dismiss starts checked-out messages on their way, or ends them if they have nowhere to go.
func (n *lane) dismiss(r ids.Range, reason mail.Reason) {
	if n.queue.settings.DeadLetter == nil && reason != mail.Returned {
		n.finish(r)
		return
	}
	if n.leaving == nil {
		n.leaving = new([mail.ReasonCount]departures)
	}
	for live := range n.live.Ranges(r) {
		n.leaving[reason].now.Add(live)
	}
}

// depart yields the runs that are leaving for a reason, while they are in memory and the window
// has room. The runs have no references of their own.
func (n *lane) depart(reason mail.Reason) iter.Seq[message.Run] {
	return func(yield func(message.Run) bool) {
		for n.leaving != nil && n.leaving[reason].now.Len() > 0 && n.queue.mayHandOff() {
			run, place := n.front(n.leaving[reason].now.First(ids.Everything), wholeRun)
			if place == nil {
				return
			}
			place.pass(&run)
			n.leaving[reason].now.Remove(run.IDs())
			if !yield(run) {
				return
			}
		}
	}
}

// deadLetter sends dismissed messages to the dead-letter exchange.
func (q *queue) deadLetter() {
	retry := q.retryAt != 0 && q.host.now >= q.retryAt
	if retry {
		q.retryAt = 0
	} else if q.retryAt != 0 {
		q.wakeBy(q.retryAt)
	}
	for _, n := range q.lanes {
		for reason := mail.Rejected; n.leaving != nil && reason <= mail.OverDeliveryLimit; reason++ {
			if d := &n.leaving[reason]; retry {
				for r := range d.later.Ranges(ids.Everything) {
					d.now.Add(r)
				}
				d.later = ids.Set{}
			}
			var l *mail.Letter
			for run := range n.depart(reason) {
				l = q.addToForward(l, run, reason)
			}
			q.sendForward(l)
		}
	}
}

func (q *queue) addToForward(l *mail.Letter, run message.Run, reason mail.Reason) *mail.Letter {
	if l == nil {
		l = mail.New(mail.Forward, q.id)
		l.Reason, l.Settings = reason, q.settings
	}
	l.Runs, l.Count = append(l.Runs, run.Retained()), l.Count+uint64(run.Size())
	q.underWay += uint64(run.Size())
	return l
}

func (q *queue) sendForward(l *mail.Letter) {
	if l != nil {
		q.host.outside.Send(q.host.shard, l)
	}
}

// move copies a checked-out message, as m, to the end of a lane. endMoves must follow.
func (q *queue) move(id uint64, m *message.Message, number uint8) {
	var run message.Run
	q.host.writer.Write(m, &run)
	run.Persistent, run.Expiring = q.settings.Durable, true
	q.lane(number).add(run, run.Persistent)
	if q.moving == nil {
		q.moving = mail.New(mail.Forwarded, q.id)
	}
	q.moving.IDs, q.moving.Count = ids.Append(q.moving.IDs, ids.One(id)), q.moving.Count+uint64(run.Size())
	q.underWay += uint64(run.Size())
}

func (q *queue) endMoves() {
	if q.moving == nil {
		return
	}
	q.commit()
	if q.settings.Durable {
		q.afterSync(q.moving)
	} else {
		q.sendForward(q.moving) // by way of the mailbox, so that other work gets a turn
	}
	q.moving = nil
}

func (q *queue) forwarded(l *mail.Letter) {
	q.underWay -= l.Count
	for _, r := range l.IDs {
		q.laneOf(r).finish(r)
	}
	l.Free()
}

func (q *queue) postpone(l *mail.Letter) {
	if l.Reason == mail.Redriven {
		q.keepUndriven(l)
		return
	}
	for _, r := range l.IDs {
		q.laneOf(r).leaving[l.Reason].later.Add(r)
	}
	if q.retryAt == 0 {
		q.retryAt = q.host.now + retryDelay
	}
	l.Free()
}
