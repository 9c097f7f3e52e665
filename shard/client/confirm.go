package client

import (
	"slices"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/shard/ids"
	"leveret.example/leveret/shard/mail"
)

// letterSize is about the memory of a letter, which counts when one message goes to many queues.
const letterSize = 256

// flight is what a channel published in one batch of input.
type flight struct {
	last    uint64 // its last message's number
	letters int    // those that no queue has confirmed yet
	size    int
}

// flights follows a channel's publishes until their queues have taken them. It does so whether or
// not the client wants confirms, because it is also what stops a publisher outrunning the broker.
type flights struct {
	published  uint64 // numbers the channel's messages from 1
	boarding   flight
	departed   uint64 // the last message in a flight that has taken off
	inAir      []flight
	landed     uint64  // flights that have left inAir; a ticket is a flight's position since the start
	answered   uint64  // the last message in a flight that has landed
	refused    ids.Set // messages after that one which a queue had no room for
	refusedAny bool    // in a transaction

	confirms    bool
	confirmBase uint64 // messages published before confirm.select
}

func (ch *channel) selectConfirms(m *frame.ConfirmSelect) error {
	if ch.transaction != nil {
		return frame.Errorf(frame.PreconditionFailed, "cannot switch from tx to confirm mode")
	}
	if !ch.confirms {
		ch.confirms, ch.confirmBase = true, ch.published
	}
	return ch.reply(m.NoWait, frame.ConfirmSelectOK{})
}

// nextTicket returns the ticket of the flight that is boarding.
func (f *flights) nextTicket() uint64 { return f.landed + uint64(len(f.inAir)) }

func (ch *channel) takeOff() {
	if ch.departed == ch.published {
		return
	}
	ch.boarding.last, ch.departed = ch.published, ch.published
	ch.boarding.size += letterSize * ch.boarding.letters
	ch.conn.countPublished(ch.boarding.size)
	if n := len(ch.inAir); n > 0 && ch.boarding.letters == 0 {
		ch.inAir[n-1].last = ch.published // unroutable messages cost no memory
	} else {
		ch.inAir = append(ch.inAir, ch.boarding)
	}
	ch.boarding = flight{}
	ch.land()
}

func (ch *channel) confirmed(l *mail.Letter) {
	ch.inAir[l.Ticket-ch.landed].letters--
	for _, r := range l.IDs {
		ch.refused.Add(r)
		ch.refusedAny = ch.refusedAny || ch.transaction != nil
	}
	ch.land()
	ch.continueCommit()
	ch.continueDrain()
}

// land answers for the oldest flights that are complete.
func (ch *channel) land() {
	count := 0
	for count < len(ch.inAir) && ch.inAir[count].letters == 0 {
		ch.conn.inFlight -= ch.inAir[count].size
		count++
	}
	ch.conn.updatePause()
	if count == 0 {
		return
	}
	landed := ids.Range{First: ch.answered + 1, End: ch.inAir[count-1].last + 1}
	if ch.confirms {
		ch.sendConfirms(landed.Intersect(ids.Range{First: ch.confirmBase + 1, End: landed.End}))
	}
	ch.refused.Remove(landed)
	ch.answered = landed.End - 1
	ch.inAir = slices.Delete(ch.inAir, 0, count)
	ch.landed += uint64(count)
}

// sendConfirms uses one frame for each stretch of messages that fared alike.
func (ch *channel) sendConfirms(messages ids.Range) {
	out := ch.conn.socket.Output()
	before := len(out.B)
	for !messages.Empty() {
		refused := ch.refused.First(messages)
		if taken := refused.First - messages.First; taken > 0 {
			out.B = frame.BasicAck{DeliveryTag: refused.First - 1 - ch.confirmBase, Multiple: taken > 1}.Append(out.B, ch.number)
		}
		if !refused.Empty() {
			out.B = frame.BasicNack{DeliveryTag: refused.End - 1 - ch.confirmBase, Multiple: refused.Len() > 1}.Append(out.B, ch.number)
		}
		messages.First = refused.End
	}
	ch.conn.countReply(len(out.B) - before)
}
