package queue

import (
	"math"

	"leveret.example/leveret/shard/ids"
	"leveret.example/leveret/shard/mail"
)

// peekSize is about the most bytes that one Peek takes from memory.
const peekSize = 1 << 20

// browse takes an operator's request, which does not count as a use of the queue.
func (q *queue) browse(l *mail.Letter) {
	switch l.Kind {
	case mail.Locate:
		q.locate(l)
	case mail.Peek:
		q.peek(l)
	default:
		q.redrive(l)
	}
}

// locate finds ready messages by their positions, counted through the lanes from the highest.
func (q *queue) locate(l *mail.Letter) {
	skip, wanted := l.IDs[0].First, l.IDs[0].Len()
	l.IDs = l.IDs[:0]
	for _, n := range q.lanes {
		for r := range n.ready.Ranges(ids.Everything) {
			if wanted == 0 {
				break
			}
			skipped := min(skip, r.Len())
			skip, r.First = skip-skipped, r.First+skipped
			if r = r.Limit(wanted); !r.Empty() {
				l.IDs, wanted = append(l.IDs, r), wanted-r.Len()
			}
		}
	}
	q.answer(l, mail.OK)
}

// peek lends the bodies of the first ready messages in a range. What the store reads for it goes
// straight to the asker, and so does not crowd out the queue's front.
func (q *queue) peek(l *mail.Letter) {
	n := q.laneOf(l.IDs[0])
	want := n.ready.First(l.IDs[0])
	if l.Count = n.deliveredBelow; q.settings.Type == mail.Quorum && n.number == returnedLane {
		l.Count = math.MaxUint64
	}
	for size := 0; !want.Empty() && size < peekSize; {
		run, place := n.front(want, peekSize)
		if place == nil {
			break
		}
		l.Runs, size, want.First = append(l.Runs, run.Retained()), size+run.Size(), run.IDs().End
	}
	if len(l.Runs) > 0 || want.Empty() {
		q.host.reply(l, mail.Answer)
		return
	}
	l.Queue, l.IDs[0] = q.id.Lane(n.number), n.firstGap(want)
	q.host.store(l, mail.Fetch, mail.Answer)
}

// redrive starts the hand-off of those of a Peek's messages that are still ready.
func (q *queue) redrive(l *mail.Letter) {
	var forward *mail.Letter
	for _, run := range l.Runs {
		n := q.laneOf(run.IDs())
		delivered := n.deliveredBelow // those that come back must not look redelivered
		for r := range n.ready.Ranges(run.IDs()) {
			if q.host.stopping {
				break
			}
			part := run.Slice(r)
			n.remove(&part)
			forward = q.addToForward(forward, part, mail.Redriven)
		}
		n.deliveredBelow = delivered
	}
	l.ReleaseRuns()
	if forward == nil {
		q.host.reply(l, mail.Answer)
		return
	}
	forward.Channel, forward.Ticket = l.Channel, l.Ticket
	q.sendForward(forward)
	l.Free()
}

// keepUndriven puts messages that a redrive found no place for back where they were.
func (q *queue) keepUndriven(l *mail.Letter) {
	for _, r := range l.IDs {
		q.laneOf(r).putBack(r)
	}
	l.Free()
}
