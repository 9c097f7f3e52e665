package client

import (
	"slices"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/internal/catalog"
	"leveret.example/leveret/shard/ids"
	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/message"
)

// courier publishes one Forward's messages for their queue, as a channel would for a client, and
// tells the queue once they are confirmed.
type courier struct {
	source   mail.QueueID
	epoch    uint64
	reason   mail.Reason
	size     uint64
	mustLand bool // a message that no queue takes goes back
	letters  int
	placed   ids.Set
	unplaced ids.Set
	asker    mail.Address // of a Redrive
	request  uint64       // and its ticket
}

func (h *Host) forward(l *mail.Letter) {
	if l.Reason == mail.Redriven {
		h.redrive(l)
		return
	}
	s, ticket := l.Settings, h.newID()
	c := &courier{source: l.Queue, epoch: l.Epoch, reason: l.Reason, size: l.Count, mustLand: s.DeadLetter != nil && s.DeadLetter.AtLeastOnce}
	vhost := h.Catalog.VHost(s.VHost)
	if s.DeadLetter != nil {
		h.deaths.begin(s, l.Reason, h.now)
	}
	for _, run := range l.Runs {
		c.placed.Add(run.IDs())
		for id, m := range run.All() {
			queues, routed := h.reroute(vhost, &m, l)
			if !routed {
				c.refused(ids.One(id))
			}
			if len(queues) > 0 {
				copied := message.Run{First: id}
				h.writer.Write(&m, &copied)
				c.letters += h.addToLetters(&m, &copied, queues, mail.Address{Shard: h.shard}, ticket)
			}
		}
	}
	h.couriers[ticket] = c
	h.finishForward(ticket)
}

// reroute turns m into what its queue passes on, and finds where that goes.
func (h *Host) reroute(vhost *catalog.VHost, m *message.Message, l *mail.Letter) (queues []*catalog.Queue, routed bool) {
	var from string
	switch s := l.Settings; {
	case vhost == nil:
		return nil, true
	case l.Reason == mail.Due:
		from = s.Name
		delay := frame.IntValue(-catalog.DelayOf(m.Properties))
		m.Properties = m.Properties.WithHeaders(m.Properties.Headers().Set("x-delay", delay))
	case s.DeadLetter == nil: // a policy has just taken it away
		return nil, true
	default:
		from = s.DeadLetter.Exchange
		h.deaths.record(m)
	}
	m.Time = h.now
	exchange := vhost.Exchange([]byte(from))
	if exchange == nil && from != "" {
		return nil, false
	}
	queues = h.router.Route(vhost, exchange, m.Key, h.extraKeysOf(m), m.Properties)
	if routed = len(queues) > 0; l.Reason != mail.Due {
		queues = slices.DeleteFunc(queues, func(q *catalog.Queue) bool { return h.deaths.wouldCycle(q.Name) })
	}
	return queues, routed
}

func (c *courier) refused(r ids.Range) {
	if c.mustLand {
		c.placed.Remove(r)
		c.unplaced.Add(r)
	}
}

func (h *Host) forwardConfirmed(l *mail.Letter) {
	c := h.couriers[l.Ticket]
	c.letters--
	for _, r := range l.IDs {
		c.refused(r)
	}
	h.finishForward(l.Ticket)
}

func (h *Host) finishForward(ticket uint64) {
	c := h.couriers[ticket]
	if c.letters > 0 {
		return
	}
	delete(h.couriers, ticket)
	report := func(kind mail.Kind, set *ids.Set) {
		l := mail.New(kind, c.source)
		l.Epoch, l.Reason, l.Count = c.epoch, c.reason, c.size
		l.IDs = slices.AppendSeq(l.IDs, set.Ranges(ids.Everything))
		h.outbox.add(h.shard, l)
	}
	if c.unplaced.Len() > 0 {
		report(mail.Postpone, &c.unplaced)
	}
	report(mail.Forwarded, &c.placed)
	if c.reason == mail.Redriven {
		h.answerRedrive(c)
	}
}
