package queue

import (
	"math"
	"slices"

	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/message"
	"leveret.example/leveret/shard/tally"
)

const (
	// With fewer ready messages than this, consumers take strict turns of one message.
	bulkBacklog = 128
	// maxShare is the longest turn, and so how far processing can stray from queue order.
	maxShare = 32
	// creditPatience is how long a turn is kept for credit that is on its way, in milliseconds.
	creditPatience = 50
)

// dispatcher is the half of a queue that holds consumers and their credit.
type dispatcher struct {
	consumers   map[ConsumerID]*consumer
	exclusive   bool
	rotas       []*rota        // highest priority first
	standby     []*consumer    // with a single active consumer: that one, then the rest
	getters     []*mail.Letter // waiting for the store
	urgentTaken uint64
	counters
}

// awaited reports whether someone might take the next message at once.
func (d *dispatcher) awaited() bool {
	return len(d.getters) > 0 || slices.ContainsFunc(d.rotas, func(r *rota) bool { return r.length > 0 })
}

// nextLane returns the lane to take from, or nil, and how many messages may go before asking again.
func (q *queue) nextLane() (next *lane, count uint64) {
	for _, n := range q.lanes {
		switch {
		case n.ready.Len() == 0:
		case q.settings.Type == mail.Quorum:
			return q.shareLanes(n)
		default:
			return n, n.ready.Len()
		}
	}
	return nil, 0
}

// take checks out the next messages, if any are ready and in memory. The caller owns the run.
func (q *queue) take(count uint64, size int, flags mail.Flags) (run message.Run, ok bool) {
	for q.ready > 0 {
		n, most := q.nextLane()
		if run, ok = n.take(min(count, most), size); ok {
			if q.settings.Type == mail.Quorum {
				run.Redelivered = run.Redelivered || n.number == returnedLane
				q.noteLaneUsed(n, uint64(run.Count))
			}
			q.noteLeft(&run)
			if flags&mail.NoAck != 0 {
				n.finish(run.IDs())
			}
			break
		}
		if !n.dropExpired(n.fresh) {
			break
		}
	}
	return run, ok
}

// dispatch hands out ready messages until they, the credit, or what is in memory run out.
func (q *queue) dispatch() {
	if q.settings.Type == mail.Quorum && q.returning() || !q.serveGetters() {
		return
	}
	for _, r := range q.rotas {
		for q.ready > 0 && r.length > 0 {
			if !q.serveRound(r) {
				break
			}
		}
		if r.length > 0 {
			break // it has credit left, so lower priorities wait
		}
	}
	for _, c := range q.host.served {
		q.host.reply(c.outgoing, mail.Deliver)
		c.outgoing = nil
	}
	clear(q.host.served)
	q.host.served = q.host.served[:0]
}

func (q *queue) serveGetters() (all bool) {
	for len(q.getters) > 0 {
		l := q.getters[0]
		if run, ok := q.take(1, wholeRun, l.Flags); ok {
			l.Runs = append(l.Runs, run)
			q.countDelivery(tally.Got, l.Flags, &run)
		} else if q.ready > 0 {
			return false
		} else {
			q.counts[tally.GotNothing]++
		}
		q.getters = slices.Delete(q.getters, 0, 1)
		q.answer(l, mail.OK)
	}
	return true
}

// serveRound gives each consumer on the rota one turn, all of the same length.
func (q *queue) serveRound(r *rota) (more bool) {
	share := uint64(1)
	if r.length == 1 {
		share = math.MaxUint64
	} else if q.ready >= bulkBacklog {
		share = max(1, min(maxShare, q.ready/uint64(r.length)))
	}
	for range r.length {
		c := r.first
		if q.allowance(c) == 0 {
			if q.waitsFor(c) {
				return false
			}
			r.pop()
			continue
		}
		if !q.serve(c, share) {
			return false
		}
		r.push(r.pop())
		if q.ready == 0 {
			break
		}
	}
	return true
}

// waitsFor keeps a consumer's turn for a moment if only its window is used up. Otherwise a burst
// would be split by which shard's credit comes first. A long backlog evens that out by itself.
func (q *queue) waitsFor(c *consumer) bool {
	if c.window > 0 || c.halted || len(q.consumers) == 1 || q.ready >= bulkBacklog || c.prefetch != 0 && c.unacked >= c.prefetch {
		return false
	}
	if c.waitedUntil == 0 {
		c.waitedUntil = q.host.now + creditPatience
	}
	if q.host.now >= c.waitedUntil {
		return false
	}
	q.wakeBy(c.waitedUntil)
	return true
}

// allowance returns how many of the waiting messages c may be sent. If only its channel's limit
// stands in the way, it asks the channel for more.
func (q *queue) allowance(c *consumer) uint64 {
	room := c.room()
	if c.flags&mail.Shared == 0 {
		return room
	}
	if room > 0 && c.loan == 0 && !c.borrowing {
		c.borrowing = true
		q.host.reply(q.letterTo(c), mail.Borrow)
	}
	return min(room, c.loan)
}

// serve adds up to share messages to the consumer's letter, and reports whether it added any.
func (q *queue) serve(c *consumer, share uint64) (served bool) {
	for share > 0 && q.ready > 0 {
		count := min(share, q.allowance(c))
		if count == 0 {
			break
		}
		run, ok := q.take(count, c.window, c.flags)
		if !ok {
			break
		}
		q.countDelivery(tally.Delivered, c.flags, &run)
		count = uint64(run.Count)
		share, c.window, served = share-count, c.window-run.Size(), true
		if c.flags&mail.NoAck == 0 {
			c.unacked += count
		}
		if c.flags&mail.Shared != 0 {
			c.loan -= count
		}
		if c.outgoing == nil {
			c.outgoing = q.letterTo(c)
			q.host.served = append(q.host.served, c)
		}
		c.outgoing.Runs = append(c.outgoing.Runs, run)
	}
	return served
}
