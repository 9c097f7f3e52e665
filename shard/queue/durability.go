package queue

import (
	"math"
	"slices"

	"leveret.example/leveret/shard/mail"
)

// durability follows a queue's Appends, which the store hands back in order.
type durability struct {
	appendsSent, appendsDone uint64
	awaitingSync             []syncWaiter
}

// syncWaiter is a letter that goes on once this many Appends are done.
type syncWaiter struct {
	letter  *mail.Letter
	appends uint64
}

// notSent stands for Appends that are still being gathered.
const notSent = math.MaxUint64

// tellStore sends what is new before what is settled, since a message can be both.
func (q *queue) tellStore() {
	for _, n := range q.lanes {
		if n.toAppend != nil {
			q.appendsSent++
			q.host.store(n.toAppend, mail.Append, mail.Stored)
		}
		if n.toForget != nil {
			q.host.store(n.toForget, mail.Forget, 0)
		}
		n.toAppend, n.toForget = nil, nil
	}
	for i := len(q.awaitingSync) - 1; i >= 0 && q.awaitingSync[i].appends == notSent; i-- {
		q.awaitingSync[i].appends = q.appendsSent
	}
}

// afterSync holds a Publish or a Forwarded until all that has been added so far is on disk.
func (q *queue) afterSync(l *mail.Letter) {
	q.awaitingSync = append(q.awaitingSync, syncWaiter{l, notSent})
}

// synced lets go of what was waiting for the Appends up to done.
func (q *queue) synced(done uint64) {
	q.appendsDone = done
	count := 0
	for ; count < len(q.awaitingSync) && q.awaitingSync[count].appends <= done; count++ {
		if l := q.awaitingSync[count].letter; l.Kind == mail.Publish {
			q.holdConfirm(l)
		} else {
			q.forwarded(l)
		}
	}
	q.awaitingSync = slices.Delete(q.awaitingSync, 0, count)
	q.stir()
}
