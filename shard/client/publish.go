package client

import (
	"leveret.example/leveret/frame"
	"leveret.example/leveret/internal/catalog"
	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/message"
)

// publish routes the whole message in ch.incoming, and adds it to a letter for each of its queues.
func (ch *channel) publish() error {
	h, c, m := ch.host, ch.conn, &ch.incoming
	exchange, err := ch.exchangeToPublish(m.Exchange)
	if err != nil {
		return err
	}
	if claimed := m.Properties.Get(frame.UserID); claimed != nil && string(claimed) != c.user.Name {
		return frame.Errorf(frame.PreconditionFailed, "user_id property set to '%s' but authenticated user was '%s'", claimed, c.user.Name)
	}
	queues := h.router.Route(c.vhost, exchange, m.Key, nil, m.Properties)
	if len(queues) == 0 && ch.mandatory {
		ch.sendBack(m)
	}
	ch.published++
	ch.touch()
	if len(queues) > 0 {
		var run message.Run
		if ch.assembly.InProgress() {
			run = ch.assembly.Run()
		} else {
			h.writer.Write(m, &run)
		}
		run.First, run.Persistent = ch.published, m.Properties.IsPersistent()
		for _, q := range queues {
			ch.addToLetter(q, &run)
		}
		ch.boarding.size += run.Size()
		h.outbox.fannedOut += run.Size() * len(queues)
	}
	if h.alarm != "" {
		c.block()
	}
	return nil
}

// exchangeToPublish returns nil for the default exchange.
func (ch *channel) exchangeToPublish(name []byte) (*catalog.Exchange, error) {
	if len(name) == 0 {
		return nil, nil
	}
	switch x := ch.conn.vhost.Exchange(name); {
	case x == nil:
		return nil, catalog.Missing(catalog.KindExchange, string(name), ch.conn.vhost.Name)
	case x.Internal:
		return nil, frame.Errorf(frame.AccessRefused, "cannot publish to internal %s", x)
	default:
		return x, nil
	}
}

func (ch *channel) addToLetter(q *catalog.Queue, run *message.Run) {
	l := ch.host.outbox.publishingTo(q)
	if l == nil || l.Channel != ch.address {
		l = ch.letterTo(q, mail.Publish)
		l.Ticket = ch.board()
		ch.host.outbox.notePublishing(q)
	} else if l.Runs[len(l.Runs)-1].Extend(run) {
		return
	}
	l.Runs = append(l.Runs, run.Retained())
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
