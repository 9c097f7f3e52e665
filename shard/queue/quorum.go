package queue

import (
	"leveret.example/leveret/frame"
	"leveret.example/leveret/shard/ids"
	"leveret.example/leveret/shard/mail"
)

// A quorum queue's lanes. A returned message is copied, with its delivery count in a header,
// so the count lasts as the message does and costs no memory.
const (
	normalLane uint8 = iota
	urgentLane
	returnedLane
)

const (
	highestNormalPriority = 4
	// urgentStreak is how many urgent messages go before a normal one gets its turn.
	urgentStreak = 2
)

// countReturns moves requeued messages to the returned lane, or past the limit, dismisses them.
func (q *queue) countReturns() {
	if q.settings.Type != mail.Quorum {
		return
	}
	q.lane(returnedLane) // so that the list stays as it is below
	for _, n := range q.lanes {
		for run := range n.depart(mail.Returned) {
			run.Chunk.Retain() // dismissing its last message would free it
			for id, m := range run.All() {
				count := int64(1)
				if header, found := m.Properties.Headers().Get(mail.DeliveryCountHeader); found && n.number == returnedLane {
					before, _ := header.Int()
					count += before
				}
				if limit := q.settings.DeliveryLimit; limit != mail.Unlimited && count > limit {
					n.dismiss(ids.One(id), mail.OverDeliveryLimit)
					continue
				}
				m.Properties = m.Properties.WithHeaders(m.Properties.Headers().Set(mail.DeliveryCountHeader, frame.IntValue(count)))
				q.move(id, &m, returnedLane)
			}
			run.Chunk.Release()
		}
	}
	q.endMoves()
}

// returning reports whether requeued messages have yet to reach the front, where they belong.
func (q *queue) returning() bool {
	for _, n := range q.lanes {
		if n.leaving != nil && n.leaving[mail.Returned].now.Len() > 0 {
			return true
		}
	}
	return false
}

// shareLanes keeps urgent messages from starving normal ones. first is the highest lane with any ready.
func (q *queue) shareLanes(first *lane) (next *lane, count uint64) {
	normal := q.lanes[len(q.lanes)-1]
	switch {
	case first.number != urgentLane || normal == first || normal.ready.Len() == 0:
		return first, first.ready.Len()
	case q.urgentTaken < urgentStreak:
		return first, urgentStreak - q.urgentTaken
	}
	return normal, 1
}

func (q *queue) noteLaneUsed(n *lane, count uint64) {
	switch n.number {
	case urgentLane:
		q.urgentTaken += count
	case normalLane:
		q.urgentTaken = 0
	}
}
