package client

import (
	"leveret.example/leveret/frame"
	"leveret.example/leveret/internal/catalog"
	"leveret.example/leveret/shard/mail"
)

// refuse closes the channel, or for a hard error the connection, if there is an error.
func (ch *channel) refuse(err error, cause frame.MethodID) {
	if err != nil {
		ch.abortFor(err, cause)
	}
}

// abortFor is apart so that refuse, which follows every frame, is inlined.
//
//go:noinline
func (ch *channel) abortFor(err error, cause frame.MethodID) {
	ch.abort(exceptionFor(err, cause), cause)
}

func (ch *channel) abort(e *frame.Exception, cause frame.MethodID) {
	switch {
	case ch.state != open:
	case e.Code.ClosesConnection():
		ch.conn.abort(e, cause)
	default:
		ch.conn.log("closing channel", "channel", ch.number, "method", cause, "error", e)
		ch.drainThenSend(frame.ChannelClose{Code: e.Code, Text: e.Text, Cause: cause}, func() {})
	}
}

func (ch *channel) close(*frame.ChannelClose) error {
	ch.drainThenSend(frame.ChannelCloseOK{}, ch.freeNumber)
	return nil
}

func (ch *channel) drainThenSend(method frame.Method, then func()) {
	ch.drain(func() {
		ch.send(method)
		then()
	})
}

// handleWhileClosed ignores all that the client sent before it saw our close.
func (ch *channel) handleWhileClosed(id frame.MethodID) {
	switch id {
	case frame.IDChannelClose:
		ch.send(frame.ChannelCloseOK{})
	case frame.IDChannelCloseOK:
		ch.freeNumber()
	}
}

func (ch *channel) freeNumber() {
	ch.dropAssembly()
	ch.conn.admission.CloseChannel()
	ch.retire()
	delete(ch.conn.channels, ch.number)
	ch.conn.lastChannel = nil
}

// drain returns the unacked messages once no more can arrive, and only then cancels the consumers,
// so that a successor starts with those messages. It calls then once every publish has been taken.
func (ch *channel) drain(then func()) {
	ch.onDrained = append(ch.onDrained, then)
	if ch.state == open {
		ch.host.postOutbox()
		ch.state = halting
		ch.stopAckTimer()
		if ch.transaction != nil {
			ch.resetTransaction()
		}
		ch.haltConsumers()
	}
	ch.continueDrain()
}

// awaitReturns has the close wait for the queues that no Cancel will go to. On a single node, a letter
// that is posted is as good as handled.
func (ch *channel) awaitReturns() {
	ch.applyGathered()
	queues := map[*catalog.Queue]bool{}
	for _, c := range append(ch.settlers, ch.getter) {
		if c != nil && ch.consumers[c.id] != c {
			queues[c.queue] = true
		}
	}
	for q := range queues {
		ch.ask(q, mail.Halt, 0, func(*mail.Letter) error { return nil })
	}
}

func (ch *channel) continueDrain() {
	if ch.state == halting && ch.asked == 0 {
		ch.requeueAll()
		ch.state = confirming
		if ch.host.Node != 0 {
			ch.awaitReturns()
		}
		for _, c := range ch.consumers {
			ch.stop(c, func() {})
		}
		ch.host.postOutbox()
	}
	if ch.state == confirming && ch.asked == 0 && len(ch.inAir) == 0 {
		delete(ch.host.channels, ch.address.Channel)
		ch.state = awaitingReply
	}
	if ch.state == awaitingReply {
		waiting := ch.onDrained
		ch.onDrained = nil
		for _, then := range waiting {
			then()
		}
	}
	ch.conn.updatePause()
}
