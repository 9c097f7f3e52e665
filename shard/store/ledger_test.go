package store

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"leveret.example/leveret/shard/ids"
	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/message"
)

// violation is a broken promise. It travels as a panic, to the top of the simulation.
type violation string

func require(ok bool, format string, args ...any) {
	if !ok {
		panic(violation(fmt.Sprintf(format, args...)))
	}
}

// entry is what the ledger knows of one message.
type entry struct {
	seed       uint64
	size       int
	persistent bool
	confirmed  bool
	settledAt  uint64 // the ticket of the letter that settled it, or zero
}

// account is one queue's part of the ledger.
type account struct {
	entries        map[uint64]*entry
	next           uint64
	inMemory       []uint64 // ids of transient messages that may yet be spilled
	dropped        bool
	deliveredBelow uint64
}

// ledger is what the store has promised, kept apart from it.
type ledger struct {
	accounts map[mail.QueueID]*account
	// Settlements up to these tickets must survive a power cut, and a kill.
	synced, written uint64
	// mayLose says whether damage that was reported excuses a loss or a return.
	mayLose func() bool
}

func (a *account) live(id uint64) bool { return a.entries[id] != nil && a.entries[id].settledAt == 0 }

func (a *account) ids() []uint64 { return slices.Sorted(maps.Keys(a.entries)) }

func (a *account) settle(r ids.Range, ticket uint64) {
	for id, e := range a.entries {
		if r.First <= id && id < r.End && e.settledAt == 0 {
			e.settledAt = ticket
		}
	}
	a.inMemory = slices.DeleteFunc(a.inMemory, func(id uint64) bool { return r.First <= id && id < r.End })
}

// confirm notes an Append that has come back, which also vouches for earlier settlements.
func (g *ledger) confirm(l *mail.Letter) {
	eachMessage(l.Runs, func(id uint64, persistent bool, _ []byte) {
		g.accounts[l.Queue].entries[id].confirmed = true
		if persistent {
			g.synced = max(g.synced, l.Ticket)
		}
	})
}

// checkFetch judges the answer to a Fetch for want.
func (g *ledger) checkFetch(l *mail.Letter, want ids.Range, ticket uint64) {
	a, next := g.accounts[l.Queue], want.First
	for _, run := range l.Runs {
		require(run.Count > 0 && run.Count <= message.MaxRunLength, "a run of %d", run.Count)
	}
	eachMessage(l.Runs, func(id uint64, persistent bool, content []byte) {
		require(id == next && id < want.End && a.live(id), "queue %d: fetched %d for %v", l.Queue, id, want)
		e := a.entries[id]
		require(persistent == e.persistent && bytes.Equal(content, body(e.seed, e.size)), "queue %d: %d is altered", l.Queue, id)
		next++
	})
	for _, lost := range l.IDs {
		require(lost.Intersect(want) == lost, "queue %d: lost %v is outside %v", l.Queue, lost, want)
		for id := lost.First; id < lost.End; id++ {
			e := a.entries[id]
			require(e != nil, "queue %d: lost %d was never there", l.Queue, id)
			require(g.mayLose() || e.persistent && !e.confirmed, "queue %d: %d is lost without damage", l.Queue, id)
		}
		a.settle(lost, ticket)
	}
	require(next > want.First || !a.live(next), "queue %d: live %d was not fetched", l.Queue, next)
}

// checkRecovery judges what Open found, and makes it the truth. If Open could not vouch for that,
// what was uncertain stays so.
func (g *ledger) checkRecovery(recovered []Recovered, clean, vouched bool) {
	found := map[mail.QueueID]*Recovered{}
	for i, r := range recovered {
		require(g.accounts[r.Queue] != nil, "queue %d is invented", r.Queue)
		found[r.Queue] = &recovered[i]
	}
	for _, queue := range slices.Sorted(maps.Keys(g.accounts)) {
		a, r := g.accounts[queue], found[queue]
		if r == nil {
			r = &Recovered{}
		}
		require(r.Live.Count(ids.Range{End: r.Next}) == r.Live.Len(), "queue %d: ids at or above Next", queue)
		if clean && !g.mayLose() {
			require(r.DeliveredBelow == min(r.Next, a.deliveredBelow), "queue %d: DeliveredBelow is %d", queue, r.DeliveredBelow)
		}
		g.checkAccount(queue, a, r, vouched)
		a.next, a.inMemory = r.Next, nil
	}
}

func (g *ledger) checkAccount(queue mail.QueueID, a *account, r *Recovered, vouched bool) {
	var known uint64
	for _, id := range a.ids() {
		e := a.entries[id]
		if r.Live.Contains(id) {
			known++
			require(e.persistent, "queue %d: transient %d came back", queue, id)
			require(e.settledAt == 0 || e.settledAt > g.written || g.mayLose(), "queue %d: settled %d came back", queue, id)
			e.settledAt, e.confirmed = 0, e.confirmed || vouched
			continue
		}
		require(!e.persistent || !e.confirmed || e.settledAt > 0 || g.mayLose(), "queue %d: confirmed %d is lost", queue, id)
		// The record of a settled message stays, in case damage brings it back.
		if !e.persistent {
			delete(a.entries, id)
		} else if e.settledAt == 0 || vouched {
			e.settledAt = 1
		}
	}
	require(known == r.Live.Len(), "queue %d: messages are invented", queue)
}

// checkIndex recomputes the index's totals.
func checkIndex(x *index) {
	totals := index{segments: map[uint32]*segment{}}
	for generation := range x.segments {
		totals.segments[generation] = new(segment)
	}
	for _, q := range x.queues {
		for i := range q.lanes {
			l, count := &q.lanes[i], uint64(0)
			for s := range l.spans.Overlapping(ids.Everything) {
				require(s.Value.count > 0 && uint64(s.Value.count) == l.live.Count(s.Range), "queue %d: span %v", q.id, *s)
				count += uint64(s.Value.count)
				totals.account(new(lane), s.Value, 1)
			}
			require(count == l.live.Len(), "queue %d: live ids outside every span", q.id)
		}
	}
	require(totals.spans == x.spans && totals.raw == x.raw, "the index's totals are off")
	for generation, s := range x.segments {
		require(totals.segments[generation].spans == s.spans && totals.segments[generation].live == s.live, "a file's totals are off")
	}
}
