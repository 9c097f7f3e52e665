package queue

import (
	"math"
	"slices"

	"leveret.example/leveret/shard/ids"
	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/message"
)

// Limits on the whole node's message memory, in bytes.
const (
	// memoryBudget is where eviction starts. It is also the age, in traffic, from which a run goes:
	// a few lingering messages pin as much memory as a backlog does.
	memoryBudget = 12 << 20
	// readAheadLimit is where queues read only what a consumer is waiting for.
	readAheadLimit = memoryBudget * 3 / 2
	// memoryLimit is where even the fronts of queues go, and publishers wait for the disk.
	memoryLimit = 2 * memoryBudget
	// sweepInterval is the traffic between looks at the queues.
	sweepInterval = 2 << 20
)

// Limits for one shard.
const (
	maxRunsInMemory = 64 << 10
	maxFetches      = 16
)

// pager moves messages between a shard's memory and the store.
type pager struct {
	holders      []*queue // those that may have runs in memory
	runsInMemory int
	nextSweep    int64

	spills       int
	heldConfirms []*mail.Letter

	fetches      int
	fetchWaiters []*queue
}

// hold keeps a run in memory.
func (q *queue) hold(run message.Run) {
	before := q.memory.Len()
	q.keep(run)
	q.host.runsInMemory += q.memory.Len() - before
	if !q.holding {
		q.holding = true
		q.host.holders = append(q.host.holders, q)
	}
}

// SweepDue reports whether Sweep has work.
func (h *Host) SweepDue() bool {
	return h.runsInMemory > maxRunsInMemory || len(h.holders) > 2*len(h.queues) ||
		h.pool.InUse() > memoryBudget && h.pool.Clock() >= h.nextSweep
}

// Sweep evicts from every queue that holds an old run. Such a queue gives up all that it can,
// so that the store gets large blocks.
func (h *Host) Sweep() {
	now, inUse := h.pool.Clock(), h.pool.InUse()
	h.nextSweep = now + sweepInterval
	cutoff, crowded := now-memoryBudget, h.runsInMemory > maxRunsInMemory
	if crowded {
		cutoff = math.MaxInt64
	}
	h.holders = slices.DeleteFunc(h.holders, func(q *queue) bool {
		if q.memory.Len() > 0 && (crowded || inUse > memoryBudget) {
			var spared ids.Range
			if len(q.consumers) > 0 && !crowded && inUse <= memoryLimit {
				spared, _ = q.head(&q.sequence)
			}
			if q.holdsOlderThan(cutoff, spared) {
				q.spill(spared)
			}
		}
		q.holding = q.memory.Len() > 0
		return !q.holding
	})
}

// spill lets go of messages at once: the store keeps a run until it has written it.
func (q *queue) spill(spared ids.Range) {
	h, l, before := q.host, q.letterToSelf(), q.memory.Len()
	q.evict(spared, &q.live, l)
	h.runsInMemory += q.memory.Len() - before
	if len(l.Runs) == 0 {
		l.Free()
		return
	}
	h.spills++
	h.store(l, mail.Append, mail.Spilled)
}

func (q *queue) letterToSelf() *mail.Letter {
	l := mail.New(0, q.id)
	l.Channel.Shard = q.host.shard
	return l
}

// confirm answers a publish that needs no sync. While memory is full and the disk is behind,
// the answer waits, and so in time does the publisher.
func (h *Host) confirm(l *mail.Letter) {
	if h.spills > 0 && h.pool.InUse() > memoryLimit {
		h.heldConfirms = append(h.heldConfirms, l)
	} else {
		h.reply(l, mail.Confirm)
	}
}

func (h *Host) spilled() {
	if h.spills--; h.spills == 0 || h.pool.InUse() <= memoryLimit {
		for _, l := range h.heldConfirms {
			h.reply(l, mail.Confirm)
		}
		clear(h.heldConfirms)
		h.heldConfirms = h.heldConfirms[:0]
	}
}

// readAhead asks the store for the first messages that are wanted soon and are not in memory.
func (q *queue) readAhead() {
	waiting := q.rota.length > 0 || len(q.getters) > 0
	if q.fetching || q.stored.Len() == 0 || !waiting && len(q.consumers) == 0 {
		return
	}
	h := q.host
	inMemory, gap := q.head(&q.sequence)
	if gap.Empty() || h.pool.InUse() > readAheadLimit && (!waiting || !inMemory.Empty()) {
		return
	}
	q.fetching = true
	if h.fetches == maxFetches {
		h.fetchWaiters = append(h.fetchWaiters, q)
		return
	}
	h.fetches++
	l := q.letterToSelf()
	l.IDs = append(l.IDs, gap)
	h.store(l, mail.Fetch, mail.Fetched)
}

// fetched takes the store's answer. q is nil if it has been deleted since it asked.
func (h *Host) fetched(q *queue, l *mail.Letter) {
	h.fetches--
	for h.fetches < maxFetches && len(h.fetchWaiters) > 0 {
		waiter := h.fetchWaiters[0]
		h.fetchWaiters = h.fetchWaiters[1:]
		waiter.fetching = false
		waiter.readAhead()
	}
	if q == nil {
		return
	}
	q.fetching = false
	for _, lost := range l.IDs {
		q.stored.Remove(lost)
		for gap := q.firstGap(lost); !gap.Empty(); gap = q.firstGap(lost) {
			q.ready.Remove(gap)
			q.finish(gap)
			lost.First = gap.End
		}
	}
	for _, run := range l.Runs {
		if !q.live.First(run.IDs()).Empty() {
			q.hold(run)
		}
	}
	q.stir()
}
