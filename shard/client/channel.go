package client

import (
	"leveret.example/leveret/frame"
	"leveret.example/leveret/internal/catalog"
	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/tally"
)

type channelState uint8

const (
	open          channelState = iota
	halting                    // closing: waiting for its consumers' last deliveries
	confirming                 // closing: waiting for its consumers to be cancelled and its publishes taken
	awaitingReply              // closed, but for the client's close-ok
)

// channel is one channel of a connection.
type channel struct {
	conn    *connection
	host    *Host
	number  uint16
	address mail.Address
	state   channelState
	touched bool // listed in the outbox

	lastTarget  *target
	transaction *transaction // nil unless selected
	lastQueue   string       // what an empty queue name stands for
	asked       int          // requests, commands and commits not answered yet
	onDrained   []func()
	counts      tally.Counts
	credited    uint64 // publishes that an exchange's count includes

	content
	flights
	subscriptions
	unacked
	sharedPrefetch
	ackTimer
	directReplies
}

func (c *connection) openChannel(number uint16, id frame.MethodID, args []byte) {
	switch {
	case c.channelMax != 0 && len(c.channels) >= c.channelMax:
		c.abort(frame.Errorf(frame.NotAllowed, "number of channels opened (%d) has reached the negotiated channel_max (%d)",
			len(c.channels), c.channelMax), 0)
	case id != frame.IDChannelOpen:
		c.abort(frame.Errorf(frame.ChannelError, "expected 'channel.open'"), id)
	default:
		c.refuse(with(args, func(*frame.ChannelOpen) error {
			if err := c.admission.OpenChannel(); err != nil {
				return err
			}
			ch := &channel{conn: c, host: c.host, number: number, address: c.host.newAddress()}
			c.channels[number], c.host.channels[ch.address.Channel] = ch, ch
			ch.noteOpened()
			ch.send(frame.ChannelOpenOK{})
			return nil
		}), id)
	}
}

func (ch *channel) send(method frame.Method) { ch.conn.send(ch.number, method) }

// reply sends the answer to a method that may have asked for none.
func (ch *channel) reply(noWait bool, method frame.Method) error {
	if !noWait {
		ch.send(method)
	}
	return nil
}

func (ch *channel) handleFrame(f *frame.Frame) {
	id, args := frame.SplitMethod(f.Payload)
	switch {
	case ch.state != open:
		if f.Type == frame.TypeMethod {
			ch.handleWhileClosed(id)
		}
	case f.Type == frame.TypeMethod && ch.expecting == aMethod && id != 0:
		ch.refuse(ch.handleMethod(id, args), id)
	case f.Type == frame.TypeHeader && ch.expecting == aHeader:
		ch.handleHeader(f.Payload)
	case f.Type == frame.TypeBody && ch.expecting == aBody:
		ch.refuse(ch.handleBody(f.Payload), frame.IDBasicPublish)
	default:
		ch.refuseOutOfOrder(f)
	}
}

func (ch *channel) handleMethod(id frame.MethodID, args []byte) error {
	switch id {
	case frame.IDBasicPublish:
		return ch.handlePublish(args)
	case frame.IDBasicAck:
		return ch.ack(args)
	case frame.IDBasicNack:
		return ch.nack(args)
	case frame.IDBasicReject:
		return ch.reject(args)
	case frame.IDBasicGet:
		return with(args, ch.get)
	case frame.IDBasicConsume:
		return with(args, ch.consume)
	case frame.IDBasicCancel:
		return with(args, ch.cancel)
	case frame.IDBasicCancelOK: // some clients answer a cancel notification
		return nil
	case frame.IDBasicQos:
		return with(args, ch.qos)
	case frame.IDBasicRecover:
		return with(args, func(m *frame.BasicRecover) error { return ch.recover(m.Requeue, false) })
	case frame.IDBasicRecoverAsync:
		return with(args, func(m *frame.BasicRecoverAsync) error { return ch.recover(m.Requeue, true) })
	case frame.IDConfirmSelect:
		return with(args, ch.selectConfirms)
	case frame.IDTxSelect:
		return with(args, ch.selectTransactions)
	case frame.IDTxCommit:
		return with(args, ch.commit)
	case frame.IDTxRollback:
		return with(args, ch.rollback)

	case frame.IDQueueDeclare:
		return with(args, ch.declareQueue)
	case frame.IDQueueBind:
		return with(args, ch.bindQueue)
	case frame.IDQueueUnbind:
		return with(args, ch.unbindQueue)
	case frame.IDQueuePurge:
		return with(args, ch.purgeQueue)
	case frame.IDQueueDelete:
		return with(args, ch.deleteQueue)
	case frame.IDExchangeDeclare:
		return with(args, ch.declareExchange)
	case frame.IDExchangeDelete:
		return with(args, ch.deleteExchange)
	case frame.IDExchangeBind:
		return with(args, ch.bindExchange)
	case frame.IDExchangeUnbind:
		return with(args, ch.unbindExchange)

	case frame.IDChannelClose:
		return with(args, ch.close)
	case frame.IDChannelFlow:
		return with(args, ch.flow)
	case frame.IDChannelOpen:
		return frame.Errorf(frame.ChannelError, "second 'channel.open' seen")
	case frame.IDAccessRequest:
		return ch.reply(false, frame.AccessRequestOK{Ticket: 1})
	}
	return frame.Errorf(frame.CommandInvalid, "unimplemented method")
}

func (ch *channel) flow(m *frame.ChannelFlow) error {
	if !m.Active {
		return frame.Errorf(frame.NotImplemented, "active=false")
	}
	return ch.reply(false, frame.ChannelFlowOK{Active: true})
}

func (ch *channel) handleLetter(l *mail.Letter) {
	if l.Kind == mail.Confirm {
		ch.confirmed(l)
		return
	}
	switch c := ch.consumers[l.Consumer]; {
	case c == nil:
	case l.Kind == mail.Deliver:
		ch.deliver(c, l)
	case l.Kind == mail.Borrow:
		ch.borrow(c)
	case l.Kind == mail.Repay:
		ch.repay(c, l.Count)
	case l.Kind == mail.Cancelled:
		ch.cancelled(c)
	}
}

// letterTo starts a letter. It is posted, in order, with the rest of the outbox.
func (ch *channel) letterTo(q *catalog.Queue, kind mail.Kind) *mail.Letter {
	l := mail.New(kind, q.ID)
	l.Channel = ch.address
	ch.host.outbox.add(q.Shard, l)
	return l
}

// ask starts a request to a queue. The channel takes no more frames until it is answered.
func (ch *channel) ask(q *catalog.Queue, kind mail.Kind, cause frame.MethodID, then func(*mail.Letter) error) *mail.Letter {
	ch.host.postOutbox()
	l := ch.letterTo(q, kind)
	l.Ticket = ch.host.newID()
	ch.asked++
	ch.host.requests[l.Ticket] = func(answer *mail.Letter) {
		ch.refuse(then(answer), cause)
		ch.answeredOne()
	}
	return l
}

func (ch *channel) answeredOne() {
	ch.asked--
	ch.continueDrain()
}

// busy reports whether the channel waits for something that its later frames must not overtake.
func (ch *channel) busy() bool { return ch.asked > 0 || ch.state == halting || ch.state == confirming }

// submit runs a catalog command, and then, if it succeeds and the channel is still open, then.
func (ch *channel) submit(command catalog.Command, cause frame.MethodID, then func() error) error {
	ch.asked++
	ch.conn.submit(command, func(err error) {
		if err == nil && ch.state == open {
			err = then()
		}
		ch.refuse(err, cause)
		ch.answeredOne()
	})
	return nil
}
