package client

import (
	"leveret.example/leveret/internal/catalog"
	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/message"
)

type outgoing struct {
	shard  int
	letter *mail.Letter
}

// outbox gathers the letters that one batch of input gives rise to, so that each queue gets one.
type outbox struct {
	letters    []outgoing
	publishing []int // by queue slot: a position in letters, perhaps left from an earlier batch
	touched    []*channel
	fannedOut  int
}

func (o *outbox) add(shard int, l *mail.Letter) { o.letters = append(o.letters, outgoing{shard, l}) }

// addRun adds a message to the sender's Publish for the queue, and returns 1 if it had to start one.
func (o *outbox) addRun(q *catalog.Queue, run *message.Run, fanOut int, sender mail.Address, ticket uint64) (started int) {
	l := o.publishingTo(q)
	if l == nil || l.Channel != sender || l.Ticket != ticket {
		l, started = mail.New(mail.Publish, q.ID), 1
		l.Channel, l.Ticket, l.Count = sender, ticket, uint64(fanOut)
		for q.Slot() >= len(o.publishing) {
			o.publishing = append(o.publishing, 0)
		}
		o.publishing[q.Slot()] = len(o.letters)
		o.add(q.Shard, l)
	} else if l.Runs[len(l.Runs)-1].Extend(run) {
		return 0
	}
	l.Runs = append(l.Runs, run.Retained())
	return started
}

// publishingTo returns the queue's latest Publish in this batch, or nil.
func (o *outbox) publishingTo(q *catalog.Queue) *mail.Letter {
	if slot := q.Slot(); slot < len(o.publishing) && o.publishing[slot] < len(o.letters) {
		if l := o.letters[o.publishing[slot]].letter; l.Queue == q.ID && l.Kind == mail.Publish {
			return l
		}
	}
	return nil
}

// touch notes that the channel has something to finish when the batch ends.
func (ch *channel) touch() {
	if !ch.touched {
		ch.touched = true
		ch.host.outbox.touched = append(ch.host.outbox.touched, ch)
	}
}

// postOutbox ends the batch. Every way into the host ends with it.
func (h *Host) postOutbox() {
	o := &h.outbox
	for _, ch := range o.touched {
		ch.saveViews()
		ch.applySettles()
		ch.takeOff()
		ch.touched = false
	}
	clear(o.touched)
	o.touched = o.touched[:0]
	for _, out := range o.letters {
		h.post.Send(out.shard, out.letter)
	}
	clear(o.letters)
	o.letters = o.letters[:0]
}
