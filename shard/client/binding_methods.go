package client

import (
	"leveret.example/leveret/frame"
	"leveret.example/leveret/internal/catalog"
)

func (ch *channel) bindQueue(m *frame.QueueBind) error {
	spec := catalog.BindingSpec{Source: m.Exchange, Destination: m.Queue, Key: m.RoutingKey, Arguments: m.Arguments}
	return ch.bind(spec, frame.IDQueueBind, m.NoWait, frame.QueueBindOK{})
}

func (ch *channel) unbindQueue(m *frame.QueueUnbind) error {
	spec := catalog.BindingSpec{Source: m.Exchange, Destination: m.Queue, Key: m.RoutingKey, Arguments: m.Arguments}
	return ch.bind(spec, frame.IDQueueUnbind, false, frame.QueueUnbindOK{})
}

func (ch *channel) bindExchange(m *frame.ExchangeBind) error {
	return ch.bind(exchangeBinding(m), frame.IDExchangeBind, m.NoWait, frame.ExchangeBindOK{})
}

func (ch *channel) unbindExchange(m *frame.ExchangeUnbind) error {
	return ch.bind(exchangeBinding((*frame.ExchangeBind)(m)), frame.IDExchangeUnbind, m.NoWait, frame.ExchangeUnbindOK{})
}

func exchangeBinding(m *frame.ExchangeBind) catalog.BindingSpec {
	return catalog.BindingSpec{
		Source: m.Source, Destination: m.Destination, ToExchange: true, Key: m.RoutingKey, Arguments: m.Arguments,
	}
}

func (ch *channel) bind(spec catalog.BindingSpec, cause frame.MethodID, noWait bool, answer frame.Method) (err error) {
	if !spec.ToExchange && spec.Destination == "" {
		if spec.Destination, err = ch.queueName(""); err != nil {
			return err
		}
		if spec.Key == "" {
			spec.Key = spec.Destination
		}
	}
	spec.VHost, spec.Source, spec.Destination = ch.conn.vhost.Name, withoutLineBreaks(spec.Source), withoutLineBreaks(spec.Destination)
	remove := cause == frame.IDQueueUnbind || cause == frame.IDExchangeUnbind
	return ch.change(&catalog.Bind{BindingSpec: spec, Remove: remove, Connection: ch.conn.owner(), Actor: ch.conn.user}, cause, noWait, answer)
}
