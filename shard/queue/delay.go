package queue

import (
	"math/bits"

	"leveret.example/leveret/shard/mail"
)

// A delay queue is a timing wheel whose slots are lanes, so it waits on disk like any backlog.
// A message lies at the level of the highest digit in which its due time differs from the wheel's
// time. When the wheel reaches a slot, its messages move to lower levels, or from the lowest, leave.
const (
	digitBits     = 4
	slotsPerLevel = 1 << digitBits
)

func wheelSlot(due, wheelTime int64) uint8 {
	due = max(due, wheelTime)
	level := max(0, bits.Len64(uint64(due^wheelTime))-1) / digitBits
	return uint8(level*slotsPerLevel) + uint8(due>>(level*digitBits))%slotsPerLevel
}

func slotStart(due int64, slot uint8) int64 {
	return due &^ (1<<(slot/slotsPerLevel*digitBits) - 1)
}

// releaseDue turns the wheel one slot at a time, so messages leave in order however late it runs.
func (q *queue) releaseDue() {
	var forward *mail.Letter
	for q.mayHandOff() {
		n, start := q.earliestSlot()
		if start > q.host.now {
			if q.wheelTime = q.host.now; start != never {
				q.wakeBy(start)
			}
			break
		}
		if start == 0 || n.gapAtFront(&n.ready).Len() > 0 {
			break // until the store answers
		}
		q.wheelTime = start
		for q.mayHandOff() && n.frontDeadline() == start {
			run := n.removeDue(start, n.next)
			if run.Count == 0 {
				break
			}
			if n.number < slotsPerLevel {
				forward = q.addToForward(forward, run, mail.Due)
				continue
			}
			for id, m := range run.All() {
				q.move(id, &m, wheelSlot(m.Time, start))
			}
		}
		q.endMoves()
	}
	q.sendForward(forward)
}

// earliestSlot prefers the higher of two that start together, which may hold messages for the other.
func (q *queue) earliestSlot() (earliest *lane, start int64) {
	start = never
	for _, n := range q.lanes {
		if deadline := n.frontDeadline(); deadline < start {
			earliest, start = n, deadline
		}
	}
	return earliest, start
}
