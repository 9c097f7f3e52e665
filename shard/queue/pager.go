package queue

import (
	"math"
	"slices"

	"leveret.example/leveret/shard/budget"
	"leveret.example/leveret/shard/ids"
	"leveret.example/leveret/shard/mail"
)

// memoryLimits are on the whole node's message memory, in bytes.
type memoryLimits struct {
	// memoryBudget is where eviction starts. It is also the age, in traffic, from which a run goes:
	// a few lingering messages pin as much memory as a backlog does.
	memoryBudget int64
	// readAheadLimit is where queues read only what a consumer is waiting for.
	readAheadLimit int64
	// memoryLimit is where publishers wait for the disk.
	memoryLimit int64
	// frontLimit is where even the old fronts of queues go. A flood holds memory a little above
	// memoryLimit, and would starve consumers if it took away all that was read back for them.
	frontLimit int64
}

// limitsFor allows for the chunks that each shard fills and passes on even when nothing is queued.
func limitsFor(shards int) memoryLimits {
	budget := int64(10+max(shards, 2)) << 20
	return memoryLimits{memoryBudget: budget, readAheadLimit: budget * 3 / 2, memoryLimit: budget * 2, frontLimit: budget * 8 / 3}
}

// sweepInterval is the traffic between looks at the queues.
const sweepInterval = 2 << 20

// Limits for one shard.
const (
	maxRunsInMemory = 64 << 10
	maxFetches      = 16
	minHolders      = 1024
)

// pager moves messages between a shard's memory and the store.
type pager struct {
	memoryLimits
	holders      []*lane // those that may have runs in memory
	runsInMemory int
	nextSweep    int64
	tidyAt       int // the length at which holders is rid of lanes that hold nothing

	spills       int
	heldConfirms []*mail.Letter

	fetchSizes   budget.Budget
	fetches      int
	fetchWaiters []*lane
}

// SweepDue reports whether Sweep has work.
func (h *Host) SweepDue() bool {
	return h.runsInMemory > maxRunsInMemory || len(h.holders) > h.tidyAt ||
		h.pool.InUse() > h.memoryBudget && h.pool.Clock() >= h.nextSweep
}

// Sweep evicts from every lane that holds an old run. Such a lane gives up all that it can,
// so that the store gets large blocks.
func (h *Host) Sweep() {
	now, inUse := h.pool.Clock(), h.pool.InUse()
	h.nextSweep = now + sweepInterval
	cutoff, crowded := now-h.memoryBudget, h.runsInMemory > maxRunsInMemory
	if crowded {
		cutoff = math.MaxInt64
	}
	h.holders = slices.DeleteFunc(h.holders, func(n *lane) bool {
		if n.memory.Len() > 0 && (crowded || inUse > h.memoryBudget) {
			var spared ids.Range
			if len(n.queue.consumers) > 0 && !crowded {
				spared, _ = n.head(&n.sequence)
			}
			if inUse > h.frontLimit && n.bornBefore(spared, cutoff) {
				spared = ids.Range{}
			}
			if n.holdsOlderThan(cutoff, spared) {
				n.spill(spared)
			}
		}
		n.holding = n.memory.Len() > 0
		return !n.holding
	})
	h.tidyAt = 2*len(h.holders) + minHolders
}

// spill lets go of messages at once: the store keeps a run until it has written it.
func (n *lane) spill(spared ids.Range) {
	h, l, before := n.queue.host, n.letter(), n.memory.Len()
	n.evict(spared, &n.live, l)
	h.runsInMemory += n.memory.Len() - before
	if len(l.Runs) == 0 {
		l.Free()
		return
	}
	h.spills++
	h.store(l, mail.Append, mail.Spilled)
}

// confirm answers a publish. While memory is full and the disk is behind,
// the answer waits, and so in time does the publisher.
func (h *Host) confirm(l *mail.Letter) {
	if h.spills > 0 && h.pool.InUse() > h.memoryLimit {
		h.heldConfirms = append(h.heldConfirms, l)
	} else {
		h.reply(l, mail.Confirm)
	}
}

func (h *Host) spilled() {
	if h.spills--; h.spills == 0 || h.pool.InUse() <= h.memoryLimit {
		for _, l := range h.heldConfirms {
			h.reply(l, mail.Confirm)
		}
		clear(h.heldConfirms)
		h.heldConfirms = h.heldConfirms[:0]
	}
}
