package bench

import (
	"fmt"
	"slices"
)

// quietPeriod without a delivery makes a run ask the broker whether any more are to come.
const quietPeriod micros = 1_000_000

// arrivalWatch notices when a count has stopped growing.
type arrivalWatch struct {
	count     uint64
	changedAt micros
	askedAt   micros
}

// quietFor returns how long the count has stood still.
func (w *arrivalWatch) quietFor(count uint64) micros {
	if count != w.count || w.changedAt == 0 {
		w.count, w.changedAt = count, now()
	}
	return now() - w.changedAt
}

// workDone reports whether a run with counts of messages has reached them.
func (r *run) workDone() bool {
	return r.sated() || r.config.Producers > 0 && r.published() && r.arrived()
}

func (r *run) sated() bool {
	return r.config.ConsumerMessages > 0 && len(r.consumers) > 0 && allSated(r.consumers)
}

func allSated(consumers []*consumer) bool {
	return all(consumers, func(c *consumer) bool { return c.sated.Load() })
}

func all[T any](items []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !holds(item) })
}

func (r *run) published() bool {
	return all(r.sending, func(c *client) bool { return c.producer.finished.Load() })
}

// arrived reports whether every queue has delivered all that it will. It is for after the last
// publish.
func (r *run) arrived() bool {
	var total uint64
	var waiting []*queue
	for _, q := range r.topology.checked() {
		count, complete := q.progress()
		total += count
		if !complete && !q.emptied && !allSated(q.readers) {
			waiting = append(waiting, q)
		}
	}
	if len(waiting) == 0 {
		return true
	}
	watch, quiet := &r.arrivals, r.arrivals.quietFor(total)-r.config.DeadLetterAfter.micros()
	if !r.draining.happened() {
		quiet -= r.config.consumerPause()
	}
	if quiet < quietPeriod || now()-watch.askedAt < quietPeriod {
		return false
	}
	watch.askedAt = now()
	if quiet > r.config.Timeout.micros()+quietPeriod {
		r.fail(fmt.Errorf("queue %q: no delivery in %v", waiting[0].name, r.config.Timeout))
	}
	for _, q := range waiting {
		r.askIfEmptied(q)
	}
	return false
}

func (r *run) askIfEmptied(q *queue) {
	asked := q
	if r.config.Workload == RPC {
		asked = r.topology.queues[0] // the replies are still to come while requests wait
	}
	q.emptied, _ = r.drained(asked) // after a failure it is asked again
}

// drained reports whether a queue has nothing left for the run.
func (r *run) drained(q *queue) (bool, error) {
	if q.front != nil {
		if empty, err := r.drained(q.front); !empty {
			return false, err
		}
	}
	depth, strangers, err := r.topology.inspect(q)
	// After a break, a stranger may be the run's old connection, which still holds messages.
	q.contested = q.contested || strangers && r.breaks.Load() == 0
	return err == nil && (q.contested || depth == 0 && !strangers), err
}

// backlogFilled reports whether the queues hold all that was published, or have stopped growing.
func (r *run) backlogFilled() bool {
	if !r.published() {
		return false
	}
	var held int64
	short := false
	for _, q := range r.topology.queues {
		depth, _, err := r.topology.inspect(q)
		_, expected := q.outstanding()
		held, short = held+depth, short || err != nil || depth < expected+int64(q.backlog)
	}
	return !short || r.arrivals.quietFor(uint64(held)) > quietPeriod
}

// noticeStrangers looks for other consumers of the named queues, whose share is not lost, and
// whose queues must stay.
func (r *run) noticeStrangers() {
	for _, q := range r.topology.queues {
		if q.fresh || r.failure.Err() != nil {
			return
		}
		if _, err := r.drained(q); err != nil {
			return
		}
	}
}
