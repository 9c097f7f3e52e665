package client

import (
	"leveret.example/leveret/internal/catalog"
	"leveret.example/leveret/shard/mail"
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

// publishingTo returns the queue's latest Publish in this batch, or nil.
func (o *outbox) publishingTo(q *catalog.Queue) *mail.Letter {
	if slot := q.Slot(); slot < len(o.publishing) && o.publishing[slot] < len(o.letters) {
		if l := o.letters[o.publishing[slot]].letter; l.Queue == q.ID && l.Kind == mail.Publish {
			return l
		}
	}
	return nil
}

// notePublishing marks the letter just added as the queue's latest Publish.
func (o *outbox) notePublishing(q *catalog.Queue) {
	for q.Slot() >= len(o.publishing) {
		o.publishing = append(o.publishing, 0)
	}
	o.publishing[q.Slot()] = len(o.letters) - 1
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
