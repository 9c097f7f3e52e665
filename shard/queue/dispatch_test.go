package queue

import (
	"testing"

	"pgregory.net/rapid"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/message"
)

const window = 1000

// consumersWithBacklog starts consumers 1 to n, and publishes many windows' worth for each.
func consumersWithBacklog(t *rapid.T, consumers, each int) *world {
	w := newWorld(t, mail.PlainSettings("/", "q"))
	for id := range uint64(consumers) {
		w.send(mail.Consume, func(l *mail.Letter) { l.Consumer, l.Window = id+1, window })
	}
	messages := make([]message.Message, consumers*each)
	for i := range messages {
		messages[i] = message.Message{Properties: frame.NoProperties, Body: make([]byte, window/3)}
	}
	w.publish(messages)
	return w
}

func (w *world) credit(consumer uint64) {
	w.send(mail.Credit, func(l *mail.Letter) { l.Consumer, l.Window = consumer, window })
}

func TestBurstIsSharedEvenlyWhoeversCreditComesFirst(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		consumers := rapid.IntRange(2, 4).Draw(t, "consumers")
		w := consumersWithBacklog(t, consumers, 25)
		for _, id := range rapid.SliceOfN(rapid.IntRange(1, consumers), 0, 40).Draw(t, "credits") {
			w.credit(uint64(id))
		}
		for i := range 10 * consumers {
			w.credit(uint64(1 + i%consumers))
		}
		for _, c := range w.host.queues[theQueue].consumers {
			if c.unacked != 25 {
				t.Fatalf("consumer %d got %d of %d", c.id, c.unacked, 25*consumers)
			}
		}
		w.deleteAndCheckForLeaks()
	})
}

func TestConsumerThatStopsReadingLosesItsTurn(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		each := rapid.IntRange(5, 25).Draw(t, "each")
		w := consumersWithBacklog(t, 2, each)
		for range 2 * each {
			w.credit(2)
		}
		w.now = w.host.NextWakeup()
		if w.settle(); len(w.delivered) != 2*each {
			t.Fatalf("%d of %d delivered", len(w.delivered), 2*each)
		}
	})
}
