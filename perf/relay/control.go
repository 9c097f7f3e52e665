package relay

import (
	"io"

	"leveret.example/leveret/frame"
)

// control answers any method but a publish or an ack. An error ends the connection.
func (c *connection) control(number uint16, id frame.MethodID, args []byte) error {
	// Held from the change to its answer, so that no delivery overtakes a consume-ok.
	c.writing.Lock()
	defer c.writing.Unlock()
	c.routes.mutex.Lock()
	answer, err := c.answer(number, id, args)
	c.routes.mutex.Unlock()
	if err != nil || answer == nil {
		return err
	}
	if _, err = c.socket.Write(answer.Append(nil, number)); id == frame.IDConnectionClose {
		return io.EOF
	}
	return err
}

func (c *connection) answer(number uint16, id frame.MethodID, args []byte) (frame.Method, error) {
	switch id {
	case frame.IDConnectionStartOK:
		return frame.ConnectionTune{ChannelMax: 2047, FrameMax: frameMax}, nil
	case frame.IDConnectionTuneOK:
		return nil, nil
	case frame.IDConnectionOpen:
		return frame.ConnectionOpenOK{}, nil
	case frame.IDConnectionClose:
		return frame.ConnectionCloseOK{}, nil
	case frame.IDChannelOpen:
		c.channels[number] = &channel{connection: c, number: number}
		return frame.ChannelOpenOK{}, nil
	}
	ch := c.channels[number]
	if ch == nil {
		return nil, frame.Errorf(frame.ChannelError, "channel %d is not open", number)
	}
	return ch.answer(id, args)
}

func (ch *channel) answer(id frame.MethodID, args []byte) (frame.Method, error) {
	routes := ch.connection.routes
	switch id {
	case frame.IDChannelClose:
		ch.closed = true
		delete(ch.connection.channels, ch.number)
		routes.removeConsumers(func(c consumer) bool { return c.channel == ch })
		return frame.ChannelCloseOK{}, nil
	case frame.IDBasicQos:
		return frame.BasicQosOK{}, nil
	case frame.IDBasicNack, frame.IDBasicReject:
		return nil, nil
	case frame.IDConfirmSelect:
		return decoded(args, func(m *frame.ConfirmSelect) (frame.Method, bool, error) {
			ch.confirming = true
			return frame.ConfirmSelectOK{}, m.NoWait, nil
		})
	case frame.IDExchangeDeclare:
		return decoded(args, func(m *frame.ExchangeDeclare) (frame.Method, bool, error) {
			return frame.ExchangeDeclareOK{}, m.NoWait, routes.declareExchange(m)
		})
	case frame.IDExchangeDelete:
		return decoded(args, func(m *frame.ExchangeDelete) (frame.Method, bool, error) {
			delete(routes.exchanges, m.Exchange)
			return frame.ExchangeDeleteOK{}, m.NoWait, nil
		})
	case frame.IDQueueDeclare:
		return decoded(args, func(m *frame.QueueDeclare) (frame.Method, bool, error) {
			ok, err := routes.declareQueue(m)
			return ok, m.NoWait, err
		})
	case frame.IDQueueBind:
		return decoded(args, func(m *frame.QueueBind) (frame.Method, bool, error) {
			return frame.QueueBindOK{}, m.NoWait, routes.setBinding(m.Exchange, binding{m.Queue, m.RoutingKey}, true)
		})
	case frame.IDQueueUnbind:
		return decoded(args, func(m *frame.QueueUnbind) (frame.Method, bool, error) {
			return frame.QueueUnbindOK{}, false, routes.setBinding(m.Exchange, binding{m.Queue, m.RoutingKey}, false)
		})
	case frame.IDQueuePurge:
		return decoded(args, func(m *frame.QueuePurge) (frame.Method, bool, error) {
			return frame.QueuePurgeOK{}, m.NoWait, nil
		})
	case frame.IDQueueDelete:
		return decoded(args, func(m *frame.QueueDelete) (frame.Method, bool, error) {
			routes.deleteQueue(m.Queue)
			return frame.QueueDeleteOK{}, m.NoWait, nil
		})
	case frame.IDBasicConsume:
		return decoded(args, func(m *frame.BasicConsume) (frame.Method, bool, error) {
			ok, err := routes.consume(ch, m)
			return ok, m.NoWait, err
		})
	case frame.IDBasicCancel:
		return decoded(args, func(m *frame.BasicCancel) (frame.Method, bool, error) {
			routes.removeConsumers(func(c consumer) bool { return c == consumer{ch, m.ConsumerTag} })
			return frame.BasicCancelOK{ConsumerTag: m.ConsumerTag}, m.NoWait, nil
		})
	}
	return nil, frame.Errorf(frame.NotImplemented, "the relay has no %v", id)
}

// decoded hands a method to act, and drops the answer when the client asked for none.
func decoded[M any, P interface {
	*M
	Decode([]byte) error
}](args []byte, act func(P) (answer frame.Method, noWait bool, err error)) (frame.Method, error) {
	method := P(new(M))
	if err := method.Decode(args); err != nil {
		return nil, frame.Errorf(frame.SyntaxError, "%v", err)
	}
	answer, noWait, err := act(method)
	if noWait {
		return nil, err
	}
	return answer, err
}
