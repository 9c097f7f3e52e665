package queue

import (
	"slices"

	"leveret.example/leveret/shard/ids"
	"leveret.example/leveret/shard/mail"
)

func (q *queue) delete(l *mail.Letter) {
	q.advance() // a plain delete has not been through mustWait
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
	if q.settings.Expires == mail.Unlimited || len(q.consumers)+len(q.getters)+len(q.parked) > 0 || q.deleting {
		return
	}
	if deadline := q.lastUsed + q.settings.Expires; q.host.now <= deadline {
		q.wakeBy(deadline + 1)
	} else {
		q.beginDelete(nil)
	}
}

// DeleteIfAbandoned ends an auto-delete queue whose consumers were cut off and have not returned.
func (h *Host) DeleteIfAbandoned(id mail.QueueID) {
	if q := h.queues[id]; q.settings.AutoDelete && len(q.consumers) == 0 && !q.deleting {
		q.beginDelete(nil)
	}
}

// beginDelete freezes the queue, so that the conditions just checked still hold when it goes.
func (q *queue) beginDelete(deleter *mail.Letter) {
	q.deleting, q.deleter = true, deleter
	q.host.outside.RemoveFromCatalog(q.id)
}

// destroy ends a queue that the catalog has forgotten.
func (q *queue) destroy() {
	delete(q.host.queues, q.id)
	for _, c := range q.consumers {
		q.host.reply(q.letterTo(c), mail.Cancelled)
	}
	if q.deleter != nil {
		q.answer(q.deleter, mail.OK)
	}
	for _, l := range slices.Concat(q.getters, q.parked) {
		q.host.bounce(l)
	}

	q.dispatcher, q.parked, q.deleting = dispatcher{}, nil, true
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
