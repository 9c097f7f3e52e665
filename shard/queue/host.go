package queue

import (
	"leveret.example/leveret/shard/budget"
	"leveret.example/leveret/shard/ids"
	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/message"
)

// Outside is all that queues can reach. No call waits.
type Outside interface {
	mail.Sender
	// Store submits a letter to the store.
	Store(*mail.Letter)
	// RemoveFromCatalog leads to a Destroy letter.
	RemoveFromCatalog(mail.QueueID)
	// Taken shows a Publish that came by a session, once its messages are added or refused.
	Taken(*mail.Letter)
}

// Host is one shard's queues.
type Host struct {
	shard    int
	outside  Outside
	pool     *message.Pool
	queues   map[mail.QueueID]*queue
	now      int64
	wakeups  wakeups
	stirred  []*queue
	served   []*consumer    // those with a letter in the making
	writer   message.Writer // for the messages that move between lanes
	stopping bool
	pager

	speed       speedometer // of all its queues together
	drainShares budget.Budget
}

// NewHost returns a host without queues.
func NewHost(shard int, outside Outside, pool *message.Pool) *Host {
	return &Host{
		shard: shard, outside: outside, pool: pool, queues: map[mail.QueueID]*queue{},
		writer: message.Writer{Pool: pool}, drainShares: drainShares,
		pager: pager{memoryLimits: limitsFor(pool.Shards), fetchSizes: fetchSizes},
	}
}

// Restore gives a new queue the messages that the store has kept for one of its lanes.
func (h *Host) Restore(laneID mail.QueueID, live ids.Set, next, deliveredBelow uint64) (found bool) {
	id, number := laneID.Split()
	q := h.queues[id]
	if q == nil {
		return false
	}
	n := q.lane(number)
	next = max(next, n.next)
	n.sequence = sequence{live: live, ready: live.Clone(), next: next, deliveredBelow: deliveredBelow}
	n.stored, n.numbered, n.fresh, n.mayExpire = live.Clone(), next, next, true
	q.ready += live.Len()
	q.forgetSizes()
	q.stir()
	return true
}

// Claim makes those of the wanted messages that are ready unacked, and adds them to claimed.
// It is for deliveries that an earlier leader made.
func (h *Host) Claim(id mail.QueueID, wanted, claimed *ids.Set) {
	q := h.queues[id]
	if wanted.Len() == 0 {
		return
	}
	for _, n := range q.lanes {
		for want := range wanted.Ranges(mail.LaneIDs(n.number)) {
			for r := range n.ready.Ranges(want) {
				n.checkOut(r)
				claimed.Add(r)
				q.ready, q.unacked = q.ready-r.Len(), q.unacked+r.Len()
			}
		}
	}
	q.forgetSizes()
}

// NoteDelivered records how far each lane has delivered, for a clean stop.
func (h *Host) NoteDelivered(deliveredBelow map[mail.QueueID]uint64) {
	for id, q := range h.queues {
		for _, n := range q.lanes {
			deliveredBelow[id.Lane(n.number)] = n.deliveredBelow
		}
	}
}

// Handle takes a letter to a queue. EndBatch must follow before the shard goes idle.
func (h *Host) Handle(l *mail.Letter) {
	id, number := l.Queue.Split()
	q := h.queues[id]
	switch {
	case l.Kind == mail.Create:
		h.queues[id] = &queue{host: h, id: id, settings: l.Settings, lastUsed: h.now}
		h.queues[id].stir()
	case l.Kind == mail.Spilled:
		h.spilled()
	case l.Kind == mail.Fetched:
		h.fetchDone()
		if q != nil {
			q.lane(number).fetched(l)
		}
	case q == nil:
		h.bounce(l)
		return
	case l.Kind == mail.Stored:
		q.synced(q.appendsDone + 1)
	case l.Kind == mail.Destroy:
		q.destroy()
	default:
		q.accept(l)
		return
	}
	l.Free()
}

// bounce deals with a letter to a deleted queue.
func (h *Host) bounce(l *mail.Letter) {
	switch l.Kind {
	case mail.Publish:
		h.reply(l, mail.Confirm) // as if it had come just before the delete
	case mail.Consume, mail.Halt, mail.Cancel, mail.Get, mail.Inspect, mail.Purge, mail.Delete, mail.Locate, mail.Peek, mail.Redrive:
		l.Outcome, l.Count = mail.NoQueue, 0
		h.reply(l, mail.Answer)
	default:
		l.Free()
	}
}

// EndBatch dispatches from every queue that the letters since the last call have stirred.
func (h *Host) EndBatch() {
	for _, q := range h.stirred {
		q.endBatch()
	}
	clear(h.stirred)
	h.stirred = h.stirred[:0]
}

func (h *Host) reply(l *mail.Letter, kind mail.Kind) {
	l.Kind = kind
	h.outside.Send(l.Channel.Shard, l)
}

func (h *Host) store(l *mail.Letter, kind, then mail.Kind) {
	l.Kind, l.Then = kind, then
	h.outside.Store(l)
}
