package queue

import (
	"slices"

	"leveret.example/leveret/shard/ids"
	"leveret.example/leveret/shard/mail"
)

func (q *queue) delete(l *mail.Letter) {
	switch {
	case l.Flags&mail.IfEmpty != 0 && q.ready > 0:
		q.answer(l, mail.NotEmpty)
	case l.Flags&mail.IfUnused != 0 && len(q.consumers) > 0:
		q.answer(l, mail.InUse)
	default:
		q.beginDelete(l)
	}
}

// expireIfUnused applies x-expires.
func (q *queue) expireIfUnused() {
	if q.settings.Expires == mail.Unlimited || len(q.consumers) > 0 || q.deleting {
		return
	}
	if deadline := q.lastUsed + q.settings.Expires; q.host.now <= deadline {
		q.wakeBy(deadline + 1)
	} else {
		q.lastUsed = q.host.now // in case the catalog fails
		q.beginDelete(nil)
	}
}

// beginDelete freezes the queue, so that the conditions just checked still hold when it goes.
func (q *queue) beginDelete(deleter *mail.Letter) {
	q.deleting, q.deleter = true, deleter
	q.host.outside.RemoveFromCatalog(q.host.shard, q.id)
}

// endDelete answers the delete, and then handles what came meanwhile.
func (q *queue) endDelete(outcome mail.Outcome) {
	parked := q.parked
	if q.deleter != nil {
		q.answer(q.deleter, outcome)
	}
	q.deleting, q.deleter, q.parked = false, nil, nil
	for _, l := range parked {
		q.host.Handle(l)
	}
}

// destroy ends a queue that the catalog has forgotten.
func (q *queue) destroy() {
	delete(q.host.queues, q.id)
	for _, c := range q.consumers {
		q.host.reply(q.letterTo(c), mail.Cancelled)
	}
	q.parked, q.arrivals = slices.Concat(q.arrivals, q.getters, q.parked), nil
	q.endDelete(mail.OK)

	q.dispatcher, q.deleting = dispatcher{}, true
	q.tellStore()
	q.synced(notSent)
	q.releaseConfirms()
	q.cancelWakeup()
	for _, n := range q.lanes {
		n.stored = ids.Set{}
		n.lose(ids.Everything)
		q.host.store(n.letter(), mail.Drop, 0)
	}
	q.tellStore() // the hand-offs that synced has just finished
	q.lanes = nil
}
