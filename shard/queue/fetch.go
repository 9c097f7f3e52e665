package queue

import (
	"cmp"

	"leveret.example/leveret/shard/budget"
	"leveret.example/leveret/shard/ids"
	"leveret.example/leveret/shard/mail"
)

// fetchSizes are the bytes that a shard's lanes read back at a time.
var fetchSizes = budget.Budget{Total: 4 << 20, Least: 16 << 10, Most: 1 << 20}

// unknownMessageSize keeps a lane's first fetch small.
const unknownMessageSize = 64 << 10

// fetcher is a lane's side of reading back.
type fetcher struct {
	fetching    bool
	member      budget.Member
	messageSize int // in the last fetch
}

// fetchIfWanted asks the store for the messages that the lane needs next, if they are not in memory.
func (n *lane) fetchIfWanted() {
	if n.fetching || n.stored.Len() == 0 {
		return
	}
	gap := n.wanted()
	if gap.Empty() {
		return
	}
	h := n.queue.host
	n.fetching = true
	if h.fetches == maxFetches {
		h.fetchWaiters = append(h.fetchWaiters, n)
		return
	}
	h.fetches++
	l := n.letter()
	share := h.fetchSizes.Share(&n.member, h.now)
	l.IDs = append(l.IDs, gap.Limit(uint64(1+share/cmp.Or(n.messageSize, unknownMessageSize))))
	h.store(l, mail.Fetch, mail.Fetched)
}

func (n *lane) wanted() ids.Range {
	q := n.queue
	urgent := q.mayHandOff() || q.hasParked() // parked letters must not wait for another queue
	if n.leaving != nil && urgent {
		for reason := range n.leaving {
			if gap := n.gapAtFront(&n.leaving[reason].now); !gap.Empty() {
				return gap
			}
		}
	}
	if (n.frontMayBeDue() || q.overLimit()) && urgent {
		if gap := n.gapAtFront(&n.ready); !gap.Empty() {
			return gap
		}
	}
	if len(q.consumers) > 0 || len(q.getters) > 0 {
		if next, _ := q.nextLane(); next == n {
			inMemory, gap := n.head(&n.sequence)
			if !gap.Empty() && (q.host.pool.InUse() <= q.host.readAheadLimit || inMemory.Empty() && q.awaited()) {
				return gap
			}
		}
	}
	return n.gapAtFront(&n.unsized)
}

// gapAtFront returns what to fetch if the set's first message is not in memory.
func (n *lane) gapAtFront(set *ids.Set) ids.Range {
	if set.Len() == 0 {
		return ids.Range{}
	}
	first := set.First(ids.Everything).First
	if n.memory.At(first) != nil {
		return ids.Range{}
	}
	return n.firstGap(ids.Range{First: first, End: n.next})
}

func (h *Host) fetchDone() {
	h.fetches--
	for h.fetches < maxFetches && len(h.fetchWaiters) > 0 {
		waiter := h.fetchWaiters[0]
		h.fetchWaiters = h.fetchWaiters[1:]
		waiter.fetching = false
		waiter.fetchIfWanted()
	}
}

// fetched takes the store's answer.
func (n *lane) fetched(l *mail.Letter) {
	n.fetching = false
	for _, lost := range l.IDs {
		n.unstore(lost)
		for gap := n.firstGap(lost); !gap.Empty(); gap = n.firstGap(lost) {
			n.lose(gap)
			lost.First = gap.End
		}
	}
	for _, run := range l.Runs {
		if !n.live.First(run.IDs()).Empty() {
			n.hold(run)
			n.messageSize = run.Size() / int(run.Count)
		}
	}
	n.queue.stir()
}
