package client

import (
	"math"
	"time"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/netpoll"
	"leveret.example/leveret/shard/ids"
	"leveret.example/leveret/shard/mail"
)

const noDeadline = math.MaxInt64

// ackTimer closes a channel that keeps a delivery for too long. Times are in milliseconds.
type ackTimer struct {
	timer   *netpoll.Timer
	firesAt int64 // zero when it is not set
}

func (c *consumer) ackTimeout() int64 {
	if own := c.queue.Settings().ConsumerTimeout; own != mail.Unlimited {
		return own
	}
	return c.channel.host.ConsumerTimeout.Milliseconds()
}

// ackDeadline returns the deadline for a delivery made now, and a later one that the deliveries
// of the next moments can share.
func (c *consumer) ackDeadline() (exact, rounded int64) {
	timeout := c.ackTimeout()
	if timeout == 0 || timeout > noDeadline/4 {
		return noDeadline, noDeadline
	}
	exact = c.channel.host.now + timeout
	return exact, exact + 1 + timeout/32
}

func (ch *channel) expectAckBy(deadline int64) {
	if deadline == noDeadline || ch.firesAt != 0 && ch.firesAt <= deadline || ch.state != open {
		return
	}
	if ch.timer == nil {
		ch.timer = ch.host.loop.NewTimer(ch.checkAckDeadlines)
	}
	ch.firesAt = deadline
	ch.timer.Reset(time.Duration(min(deadline-ch.host.now, time.Hour.Milliseconds())) * time.Millisecond)
}

func (ch *channel) checkAckDeadlines() {
	h := ch.host
	h.now, ch.firesAt = netpoll.Now(), 0
	first := delivery{deadline: noDeadline}
	for span := range ch.deliveries.Overlapping(ids.Everything) {
		if span.Value.deadline < first.deadline {
			first = span.Value
		}
	}
	if first.deadline > h.now {
		ch.expectAckBy(first.deadline)
		return
	}
	ch.abort(frame.Errorf(frame.PreconditionFailed, "delivery acknowledgement on channel %d timed out. Timeout value used: %d ms",
		ch.number, first.consumer.ackTimeout()), 0)
	h.postOutbox()
}

func (t *ackTimer) stopAckTimer() {
	if t.timer != nil {
		t.timer.Stop()
	}
}
