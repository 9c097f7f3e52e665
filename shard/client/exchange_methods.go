package client

import (
	"leveret.example/leveret/frame"
	"leveret.example/leveret/internal/catalog"
)

// change runs a catalog command that has a plain answer.
func (ch *channel) change(command catalog.Command, cause frame.MethodID, noWait bool, answer frame.Method) error {
	return ch.submit(command, cause, func() error { return ch.reply(noWait, answer) })
}

func (ch *channel) declareExchange(m *frame.ExchangeDeclare) error {
	name, vhost := withoutLineBreaks(m.Exchange), ch.conn.vhost
	switch {
	case !m.Passive:
		return ch.change(&catalog.DeclareExchange{Actor: ch.conn.user, ExchangeSpec: catalog.ExchangeSpec{
			VHost: vhost.Name, Name: name, Type: m.Type,
			Durable: m.Durable, AutoDelete: m.AutoDelete, Internal: m.Internal, Arguments: m.Arguments,
		}}, frame.IDExchangeDeclare, m.NoWait, frame.ExchangeDeclareOK{})
	case name == "":
		return catalog.ErrDefaultExchange
	case vhost.Exchange([]byte(name)) == nil:
		return catalog.Missing(catalog.KindExchange, name, vhost.Name)
	}
	return ch.reply(m.NoWait, frame.ExchangeDeclareOK{})
}

func (ch *channel) deleteExchange(m *frame.ExchangeDelete) error {
	command := &catalog.DeleteExchange{VHost: ch.conn.vhost.Name, Name: withoutLineBreaks(m.Exchange), IfUnused: m.IfUnused, Actor: ch.conn.user}
	return ch.change(command, frame.IDExchangeDelete, m.NoWait, frame.ExchangeDeleteOK{})
}
