package queue

import (
	"math"
	"slices"

	"leveret.example/leveret/shard/ids"
	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/message"
)

// lane is one first-in, first-out sequence of a queue, with its bodies. Most queues have only one.
type lane struct {
	queue  *queue
	number uint8
	sequence
	bodies
	expiry
	fetcher
	leaving *[mail.ReasonCount]departures // nil until a message first leaves
	unsized ids.Set                       // ready, but not in the queue's readyBytes

	numbered uint64 // ids from next up to here are in memory but not enqueued yet
	mustSync bool   // some of those are persistent

	toAppend, toForget *mail.Letter // for the store, at the end of the batch
	holding            bool         // listed as having runs in memory
}

// lane returns the lane with this number, making it if need be.
func (q *queue) lane(number uint8) *lane {
	i := 0
	for ; i < len(q.lanes) && q.lanes[i].number >= number; i++ {
		if q.lanes[i].number == number {
			return q.lanes[i]
		}
	}
	n := &lane{queue: q, number: number, numbered: uint64(number) << mail.LaneShift}
	n.next, n.fresh = n.numbered, n.numbered
	q.lanes = slices.Insert(q.lanes, i, n)
	return n
}

func (q *queue) laneOf(r ids.Range) *lane { return q.lane(uint8(r.First >> mail.LaneShift)) }

func (n *lane) letter() *mail.Letter {
	l := mail.New(0, n.queue.id.Lane(n.number))
	l.Channel.Shard = n.queue.host.shard
	return l
}

// add numbers a run and keeps it. It is not ready until commit, which costs the same for many runs.
func (n *lane) add(run message.Run, mustSync bool) {
	run.First = n.numbered
	n.numbered += uint64(run.Count)
	n.mayExpire = n.mayExpire || run.Expiring
	n.hold(run)
	if n.queue.settings.MaxBytes != mail.Unlimited {
		n.queue.readyBytes += run.BodySize()
	}
	if mustSync {
		if n.toAppend == nil {
			n.toAppend = n.letter()
		}
		n.toAppend.Runs, n.mustSync = append(n.toAppend.Runs, run.Retained()), true
	}
}

// commit makes the added runs ready. All of them or none must have had mustSync.
func (n *lane) commit() {
	if n.next == n.numbered {
		return
	}
	added := n.enqueue(n.numbered)
	n.queue.ready += added.Len()
	if n.mustSync {
		n.stored.Add(added)
		n.mustSync = false
	}
}

// hold keeps a run in memory.
func (n *lane) hold(run message.Run) {
	h, before := n.queue.host, n.memory.Len()
	n.keep(run)
	h.runsInMemory += n.memory.Len() - before
	if !n.holding {
		n.holding = true
		h.holders = append(h.holders, n)
	}
}

// take checks out up to count messages from the front, if they are in memory and have not expired.
// The caller owns the run.
func (n *lane) take(count uint64, size int) (run message.Run, ok bool) {
	want, redelivered := n.peek()
	run, place := n.front(want.Limit(count), size)
	if place == nil {
		return run, false
	}
	if n.expires() {
		if run = n.unexpired(run); run.Count == 0 {
			return run, false
		}
	}
	place.pass(&run)
	run.Redelivered = redelivered
	n.remove(&run)
	return run.Retained(), true
}

// remove checks out ready messages.
func (n *lane) remove(run *message.Run) {
	q := n.queue
	if q.settings.MaxBytes != mail.Unlimited {
		n.measureRun(run)
		q.readyBytes -= run.BodySize()
	}
	n.checkOut(run.IDs())
	q.ready -= uint64(run.Count)
}

// putBack makes unacked messages ready again.
func (n *lane) putBack(r ids.Range) {
	before := n.ready.Len()
	n.requeue(r)
	n.queue.ready += n.ready.Len() - before
	if n.queue.settings.MaxBytes != mail.Unlimited {
		for ready := range n.ready.Ranges(r) {
			n.unsized.Add(ready)
		}
	}
}

// finish ends messages that are not ready, wherever they are.
func (n *lane) finish(r ids.Range) {
	n.settle(r)
	before := n.memory.Len()
	n.release(r, &n.live)
	n.unstore(r)
	n.queue.host.runsInMemory += n.memory.Len() - before
	if n.live.Len() == 0 && n.next == n.numbered {
		n.mayExpire = false
	}
}

// unstore has the store forget whatever it holds of r.
func (n *lane) unstore(r ids.Range) {
	if n.stored.Remove(r) == 0 {
		return
	}
	if n.toForget == nil {
		n.toForget = n.letter()
	}
	n.toForget.IDs = ids.Append(n.toForget.IDs, r)
}

// lose ends messages that the store could not read, in whatever state they are.
func (n *lane) lose(r ids.Range) {
	n.queue.ready -= n.ready.Remove(r)
	if n.leaving != nil {
		for reason := range n.leaving {
			n.leaving[reason].now.Remove(r)
			n.leaving[reason].later.Remove(r)
		}
	}
	n.finish(r)
	n.queue.forgetSizes()
}

// discardReady ends every ready message.
func (n *lane) discardReady() {
	for ready := range n.ready.Ranges(ids.Everything) {
		n.finish(ready)
	}
	n.queue.ready -= n.ready.Len()
	n.ready = ids.Set{}
}

// wholeRun is a size limit that cuts no run short.
const wholeRun = math.MaxInt
