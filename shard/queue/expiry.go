package queue

import (
	"math"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/message"
)

const never = math.MaxInt64

// expiry is how a lane finds its expired messages. As in RabbitMQ, they go only from the front.
type expiry struct {
	mayExpire bool   // a live message may have an expiration of its own
	fresh     uint64 // ids from here have not had their first chance of delivery, which even a TTL of 0 gets
	watched   watched
}

// watched remembers the front message's deadline, so that its body may leave memory.
type watched struct {
	id       uint64
	deadline int64 // zero when nothing is known
}

func (n *lane) expires() bool { return n.mayExpire || n.queue.settings.MessageTTL != mail.Unlimited }

// deadline returns the first time at which a message must leave the lane.
func (n *lane) deadline(m message.Message) int64 {
	if n.queue.settings.Type == mail.Delay {
		return slotStart(m.Time, n.number)
	}
	ttl := n.queue.settings.MessageTTL
	if field := m.Properties.Get(frame.Expiration); field != nil {
		if own, err := message.ParseExpiration(field); err == nil && (ttl == mail.Unlimited || own < ttl) {
			ttl = own
		}
	}
	if ttl == mail.Unlimited {
		return never
	}
	return m.Time + ttl + min(ttl, 1) // times are rounded down, and nothing may go early
}

// unexpired returns the part of a run before its first expired message.
func (n *lane) unexpired(run message.Run) message.Run {
	id := run.First
	if id >= n.fresh {
		return run
	}
	run, _ = run.CutWhile(func(m message.Message) bool {
		id++
		return id > n.fresh || n.deadline(m) > n.queue.host.now
	})
	return run
}

// frontDeadline returns the deadline of a lane's first ready message, or zero if that needs a fetch.
func (n *lane) frontDeadline() int64 {
	if n.ready.Len() == 0 {
		return never
	}
	if want, _ := n.peek(); n.watched.id != want.First || n.watched.deadline == 0 {
		run, place := n.front(want.Limit(1), wholeRun)
		if place == nil {
			return 0
		}
		n.watched = watched{want.First, max(1, n.deadline(run.Front()))}
	}
	return n.watched.deadline
}

// frontMayBeDue reports whether the first ready message's time has come, or is not known.
func (n *lane) frontMayBeDue() bool {
	q := n.queue
	return (n.expires() || q.settings.Type == mail.Delay) && n.frontDeadline() <= q.host.now
}

// removeDue checks out messages from the front whose deadline is at or before a time.
// The run has no reference of its own, and is empty if they are not in memory.
func (n *lane) removeDue(time int64, end uint64) message.Run {
	want, _ := n.peek()
	want.End = min(want.End, end)
	run, place := n.front(want, wholeRun)
	if place != nil {
		run, _ = run.CutWhile(func(m message.Message) bool { return n.deadline(m) <= time })
		place.pass(&run)
		n.remove(&run)
	}
	return run
}

// dropExpired dismisses the expired messages at the front, among those below end.
func (n *lane) dropExpired(end uint64) (dropped bool) {
	for n.expires() && n.frontDeadline() <= n.queue.host.now {
		if want, _ := n.peek(); want.First >= end {
			break
		}
		run := n.removeDue(n.queue.host.now, end)
		if run.Count == 0 {
			break
		}
		n.dismiss(run.IDs(), mail.Expired)
		dropped = true
	}
	return dropped
}

func (q *queue) expire() {
	for _, n := range q.lanes {
		n.fresh = n.next
		if !n.expires() {
			continue
		}
		n.dropExpired(n.next)
		if deadline := n.frontDeadline(); deadline > q.host.now && deadline != never {
			q.wakeBy(deadline)
		}
	}
}
