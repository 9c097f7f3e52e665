// Package queue is the queue state machine. It takes letters and sends letters: it has no I/O,
// no clock and no goroutine.
package queue

import (
	"leveret.example/leveret/shard/ids"
	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/message"
)

// queue joins a sequence of messages to the consumers that take them.
type queue struct {
	host  *Host
	id    mail.QueueID
	flags mail.Flags
	sequence
	bodies
	dispatcher
	pacer
	wakeup

	forget   *mail.Letter // settled ids that the store has yet to hear of
	fetching bool
	stirred  bool // listed for the next dispatch
	holding  bool // listed as having runs in memory

	// While the catalog forgets the queue, letters wait: they come after the delete.
	deleting bool
	deleter  *mail.Letter
	parked   []*mail.Letter
}

func (q *queue) handle(l *mail.Letter) {
	switch l.Kind {
	case mail.Publish:
		q.publish(l)
	case mail.Settle, mail.Requeue:
		q.takeBack(l)
	case mail.Credit, mail.Lend:
		q.addCredit(l)
	default:
		// A request must find the queue as it would be had each earlier letter come alone.
		q.dispatch()
		q.request(l)
	}
	q.stir()
}

func (q *queue) request(l *mail.Letter) {
	switch l.Kind {
	case mail.Consume:
		q.answer(l, q.addConsumer(l))
	case mail.Cancel:
		if q.removeConsumer(l) && len(q.consumers) == 0 && q.flags&mail.AutoDelete != 0 {
			q.beginDelete(nil)
			q.parked = append(q.parked, l)
			return
		}
		q.answer(l, mail.OK)
	case mail.Recall:
		q.recall(l)
	case mail.Get:
		q.getters = append(q.getters, l)
	case mail.Purge:
		q.purge(l)
	case mail.Delete:
		q.delete(l)
	default:
		q.answer(l, mail.OK)
	}
}

func (q *queue) stir() {
	if !q.stirred {
		q.stirred = true
		q.host.stirred = append(q.host.stirred, q)
	}
}

func (q *queue) answer(l *mail.Letter, outcome mail.Outcome) {
	l.Outcome, l.Count, l.Consumers = outcome, q.ready.Len(), len(q.consumers)
	q.host.reply(l, mail.Answer)
}

// publish makes messages ready at once. Their confirm goes by way of the store if they must last.
func (q *queue) publish(l *mail.Letter) {
	first, mustSync := q.next, false
	var count uint64
	for i := range l.Runs {
		run := &l.Runs[i]
		run.First, run.Persistent = first+count, run.Persistent && q.flags&mail.Durable != 0
		count += uint64(run.Count)
		mustSync = mustSync || run.Persistent
		q.hold(*run)
	}
	added := q.enqueue(count)
	if mustSync {
		q.stored.Add(added)
		q.host.store(l, mail.Append, mail.Confirm)
	} else {
		q.holdConfirm(l)
	}
}

func (q *queue) takeBack(l *mail.Letter) {
	var count uint64
	for _, r := range l.IDs {
		count += r.Len()
		if l.Kind == mail.Requeue {
			q.requeue(r)
		} else {
			q.finish(r)
		}
	}
	if c := q.consumerOf(l); c != nil {
		c.unacked -= count
		q.enlist(c)
	}
	l.Free()
}

// take checks out the next messages, if they are in memory. The caller owns the run.
func (q *queue) take(count uint64, size int, flags mail.Flags) (message.Run, bool) {
	want, redelivered := q.peek()
	run, ok := q.front(want.Limit(count), size)
	if !ok {
		return run, false
	}
	run.Redelivered = redelivered
	run.Chunk.Retain()
	q.noteLeft(&run, q.host.now)
	q.checkOut(run.IDs())
	if flags&mail.NoAck != 0 {
		q.finish(run.IDs())
	}
	return run, true
}

// finish ends unacked messages, wherever they are.
func (q *queue) finish(r ids.Range) {
	q.settle(r)
	before := q.memory.Len()
	if q.release(r, &q.live) {
		if q.forget == nil {
			q.forget = mail.New(mail.Forget, q.id)
		}
		q.forget.IDs = ids.Append(q.forget.IDs, r)
	}
	q.host.runsInMemory += q.memory.Len() - before
}

// purge is answered only once a restart could not bring the messages back.
func (q *queue) purge(l *mail.Letter) {
	l.Count = q.ready.Len()
	for ready := range q.ready.Ranges(ids.Everything) {
		q.finish(ready)
	}
	q.ready = ids.Set{}
	if q.forget == nil {
		q.host.reply(l, mail.Answer)
		return
	}
	l.IDs, l.Flags = append(l.IDs, q.forget.IDs...), mail.Sync
	q.forget.Free()
	q.forget = nil
	q.host.store(l, mail.Forget, mail.Answer)
}

// endBatch does what is worth doing only once for all the letters that have come.
func (q *queue) endBatch() {
	q.stirred = false
	q.dispatch()
	q.releaseConfirms()
	if q.forget != nil {
		q.host.store(q.forget, mail.Forget, 0)
		q.forget = nil
	}
	q.readAhead()
}
