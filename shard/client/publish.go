package client

import (
	"leveret.example/leveret/frame"
	"leveret.example/leveret/internal/catalog"
	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/message"
)

// publish routes the whole message in ch.incoming, and adds it to a letter for each of its queues.
func (ch *channel) publish() error {
	h, m := ch.host, &ch.incoming
	to, err := ch.targetFor(m.Exchange)
	if err != nil {
		return err
	}
	extraKeys := h.extraKeysOf(m)
	if to.rule != nil {
		if err := to.checkKeys(m.Key, extraKeys); err != nil {
			return err
		}
	}
	queues := h.router.Route(ch.conn.vhost, to.exchange, m.Key, extraKeys, m.Properties)

	var run message.Run
	if ch.assembly.InProgress() {
		run = ch.assembly.Run()
	} else if len(queues) > 0 || ch.transaction != nil {
		h.writer.Write(m, &run)
	}
	if ch.transaction != nil {
		*to.published++
		err = ch.holdPublish(&run, queues, ch.mandatory)
	} else {
		ch.launch(m, &run, queues, ch.mandatory)
	}
	if h.alarm != "" {
		ch.conn.block(h.alarm)
	}
	return err
}

// launch numbers a routed message, whose copy is run, and puts it on the channel's next flight.
func (ch *channel) launch(m *message.Message, run *message.Run, queues []*catalog.Queue, mandatory bool) {
	ch.published++
	ch.touch()
	if len(queues) > 0 {
		run.First = ch.published
		ch.boarding.letters += ch.host.addToLetters(m, run, queues, ch.address, ch.nextTicket())
		ch.boarding.size += run.Size()
	} else if ch.noteUnroutable(m, mandatory); mandatory {
		ch.sendBack(m)
	}
}

// addToLetters adds one message to a sender's letter for each queue, and returns how many letters
// it had to start. The run needs no reference of its own.
func (h *Host) addToLetters(m *message.Message, run *message.Run, queues []*catalog.Queue, sender mail.Address, ticket uint64) (started int) {
	run.Persistent, run.Expiring = m.Properties.IsPersistent(), m.Properties.Has(frame.Expiration)
	h.outbox.fannedOut += run.Size() * len(queues)
	mayBeDelayed := m.Properties.Has(frame.Headers)
	for _, q := range queues {
		if !mayBeDelayed || q.Settings().Type != mail.Delay {
			started += h.outbox.addRun(q, run, len(queues), sender, ticket)
			continue
		}
		// A delay queue gets a copy that carries the time at which it is due.
		due, copied := *m, *run
		due.Time = h.now + catalog.DelayOf(m.Properties) + 1 // now is rounded down
		h.delayWriter.Write(&due, &copied)
		started += h.outbox.addRun(q, &copied, 1, sender, ticket)
	}
	return started
}

func (ch *channel) sendBack(m *message.Message) {
	out := ch.conn.socket.Output()
	before := len(out.B)
	out.B = frame.BasicReturn{
		Code: frame.NoRoute, Text: frame.NoRoute.String(), Exchange: m.Exchange, RoutingKey: m.Key,
	}.Append(out.B, ch.number)
	ch.sendContent(m, nil)
	ch.conn.countReply(len(out.B) - before)
}
