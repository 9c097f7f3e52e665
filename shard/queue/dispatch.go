package queue

import (
	"math"
	"slices"

	"leveret.example/leveret/shard/mail"
)

const (
	// With fewer ready messages than this, consumers take strict turns of one message.
	bulkBacklog = 128
	// maxShare is the longest turn, and so how far processing can stray from queue order.
	maxShare = 32
)

// dispatcher is the half of a queue that holds consumers and their credit.
type dispatcher struct {
	consumers map[consumerKey]*consumer
	exclusive bool
	rota      rota
	getters   []*mail.Letter // waiting for the store
}

func (q *queue) enlist(c *consumer) { q.rota.push(c) }

// dispatch hands out ready messages until they, the credit, or what is in memory run out.
func (q *queue) dispatch() {
	if q.deleting || !q.serveGetters() {
		return
	}
	for q.ready.Len() > 0 && q.rota.length > 0 && q.serveRound() {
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
		if q.ready.Len() > 0 {
			run, ok := q.take(1, math.MaxInt, l.Flags)
			if !ok {
				return false
			}
			l.Runs = append(l.Runs, run)
		}
		q.getters = slices.Delete(q.getters, 0, 1)
		q.answer(l, mail.OK)
	}
	return true
}

// serveRound gives each consumer on the rota one turn, all of the same length.
func (q *queue) serveRound() (more bool) {
	share := uint64(1)
	if q.rota.length == 1 {
		share = math.MaxUint64
	} else if q.ready.Len() >= bulkBacklog {
		share = max(1, min(maxShare, q.ready.Len()/uint64(q.rota.length)))
	}
	for range q.rota.length {
		c := q.rota.first
		if q.allowance(c) == 0 {
			q.rota.pop()
			continue
		}
		if !q.serve(c, share) {
			return false
		}
		q.rota.push(q.rota.pop())
		if q.ready.Len() == 0 {
			break
		}
	}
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
	for share > 0 && q.ready.Len() > 0 {
		count := min(share, q.allowance(c))
		if count == 0 {
			break
		}
		run, ok := q.take(count, c.window, c.flags)
		if !ok {
			break
		}
		count = uint64(run.Count)
		share, c.window, served = share-count, c.window-run.Size(), true
		c.unacked += count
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
