package client

import (
	"slices"

	"leveret.example/leveret/internal/catalog"
	"leveret.example/leveret/shard/ids"
	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/message"
)

// Ask sends a request that comes from no channel to a queue of this shard. then owns the answer.
func (h *Host) Ask(l *mail.Letter, then func(*mail.Letter)) {
	l.Channel, l.Ticket = mail.Address{Shard: h.shard}, h.newID()
	h.requests[l.Ticket] = func(answer *mail.Letter) {
		kept := mail.New(0, 0)
		*kept, *answer = *answer, *kept
		then(kept)
	}
	h.post.Send(h.shard, l)
}

// redrive is forward for dead letters that go back to the queues in which they died.
func (h *Host) redrive(l *mail.Letter) {
	ticket, vhost := h.newID(), h.Catalog.VHost(l.Settings.VHost)
	c := &courier{source: l.Queue, epoch: l.Epoch, reason: l.Reason, size: l.Count, mustLand: true, asker: l.Channel, request: l.Ticket}
	for _, run := range l.Runs {
		c.placed.Add(run.IDs())
		for id, m := range run.All() {
			home := revive(vhost, &m)
			if home == nil {
				c.refused(ids.One(id))
				continue
			}
			m.Time = h.now
			copied := message.Run{First: id}
			h.writer.Write(&m, &copied)
			// A quorum queue has kept even transient messages safe, and they stay so.
			copied.Persistent, copied.Expiring = run.Persistent || m.Properties.IsPersistent(), false
			c.letters += h.outbox.addRun(home, &copied, 1, mail.Address{Shard: h.shard}, ticket)
		}
	}
	h.couriers[ticket] = c
	h.finishForward(ticket)
}

// revive gives a dead letter the address that it had in the queue where it last died, and returns
// that queue. An x-death that a client wrote does not count, or it could choose any queue.
func revive(vhost *catalog.VHost, m *message.Message) (home *catalog.Queue) {
	if _, died := m.Notes.Get(diedNote); !died || vhost == nil {
		return nil
	}
	headers := m.Properties.Headers()
	deaths, _ := headers.Get(deathsHeader)
	for latest := range deaths.Elements() {
		death := latest.Table()
		keys, _ := death.Get("routing-keys")
		for key := range keys.Elements() {
			m.Key = key.Data
			break
		}
		m.Exchange, home = text(death, "exchange"), vhost.Queue(text(death, "queue"))
		break
	}
	if _, counted := headers.Get(mail.DeliveryCountHeader); counted {
		m.Properties = m.Properties.WithHeaders(headers.Without(mail.DeliveryCountHeader))
	}
	return home
}

// answerRedrive tells the asker how many messages moved, and which stay.
func (h *Host) answerRedrive(c *courier) {
	l := mail.New(mail.Answer, c.source)
	l.Channel, l.Ticket, l.Count = c.asker, c.request, c.placed.Len()
	l.IDs = slices.AppendSeq(l.IDs, c.unplaced.Ranges(ids.Everything))
	h.outbox.add(h.shard, l)
}
