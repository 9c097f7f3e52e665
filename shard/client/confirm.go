package client

import (
	"slices"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/shard/mail"
)

// flight is what a channel published in one batch of input.
type flight struct {
	last    uint64 // its last message's number
	letters int    // those that no queue has confirmed yet
	size    int
}

// flights follows a channel's publishes until their queues have taken them. It does so whether or
// not the client wants confirms, because it is also what stops a publisher outrunning the broker.
type flights struct {
	published uint64 // numbers the channel's messages from 1
	boarding  flight
	departed  uint64 // the last message in a flight that has taken off
	inAir     []flight
	landed    uint64 // flights that have left inAir; a ticket is a flight's position since the start

	confirms    bool
	confirmBase uint64 // messages published before confirm.select
}

func (ch *channel) selectConfirms(m *frame.ConfirmSelect) error {
	if !ch.confirms {
		ch.confirms, ch.confirmBase = true, ch.published
	}
	return ch.reply(m.NoWait, frame.ConfirmSelectOK{})
}

// board adds a letter to the flight in the making, and returns its ticket.
func (f *flights) board() (ticket uint64) {
	f.boarding.letters++
	return f.landed + uint64(len(f.inAir))
}

func (ch *channel) takeOff() {
	if ch.departed == ch.published {
		return
	}
	ch.boarding.last, ch.departed = ch.published, ch.published
	ch.conn.inFlight += ch.boarding.size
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
	ch.land()
	ch.continueDrain()
}

// land confirms, with one frame, the oldest flights that are complete.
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
	if last := ch.inAir[count-1].last; ch.confirms && last > ch.confirmBase {
		out := ch.conn.socket.Output()
		before := len(out.B)
		out.B = frame.BasicAck{DeliveryTag: last - ch.confirmBase, Multiple: true}.Append(out.B, ch.number)
		ch.conn.countReply(len(out.B) - before)
	}
	ch.inAir = slices.Delete(ch.inAir, 0, count)
	ch.landed += uint64(count)
}
