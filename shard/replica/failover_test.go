package replica

import (
	"slices"
	"testing"

	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/message"
)

// scenario runs a test on three nodes, of which the first leads one queue.
func scenario(t *testing.T, adjust func(*mail.Settings), test func(w *world, q *modelQueue)) {
	for seed := range uint64(20) {
		w := newWorld(seed, new(message.Pool), 3)
		if found := attempt(func() {
			w.pass(1000)
			q := w.declare(w.nodes, adjust)
			w.until("the queue's home to lead", func() bool { return w.leaderOf(q.id) == w.nodes[0] })
			test(w, q)
		}); found != "" {
			t.Fatalf("seed %d: %s", seed, found)
		}
	}
}

func plain(*mail.Settings) {}

func (w *world) steps(most int) {
	for range w.random.IntN(most) {
		w.step()
	}
}

func expectBodies(c *modelConsumer, count uint64) {
	var want []uint64
	for body := range count {
		want = append(want, body)
	}
	if !slices.Equal(c.received, want) {
		failf("a consumer got %v, want %v", c.received, want)
	}
}

func TestClientsOfOtherNodesSeeEachMessageOnceAcrossAFailover(t *testing.T) {
	for _, noAck := range []bool{false, true} {
		scenario(t, plain, func(w *world, q *modelQueue) {
			publisher, consumer := w.nodes[1], w.nodes[2]
			c := consumer.consume(q, 0, noAck)
			for round := range 30 {
				publisher.publish(q, 3)
				consumer.takeBack(c, pick(w, []mail.Kind{mail.Settle, mail.Reject}), len(c.unacked)/2)
				if w.steps(60); round == 15 {
					w.nodes[0].crash()
				}
			}
			w.pass(1000)
			expectBodies(c, 90)
			if len(publisher.asked) > 0 {
				failf("%d publishes are unconfirmed a second after the leader died", len(publisher.asked))
			}
		})
	}
}

func TestTheSingleActiveConsumerStaysActive(t *testing.T) {
	scenario(t, func(s *mail.Settings) { s.SingleActiveConsumer = true }, func(w *world, q *modelQueue) {
		active := w.nodes[2].consume(q, 0, false)
		w.settle()
		waiting := w.nodes[1].consume(q, 0, false)
		w.nodes[1].publish(q, 2)
		w.settle()
		w.nodes[0].crash()
		w.nodes[1].publish(q, 2)
		w.pass(1000)
		expectBodies(active, 4)
		expectBodies(waiting, 0)
	})
}

func TestALeaderThatIsCutOffConfirmsDeliversAndDeletesNothing(t *testing.T) {
	scenario(t, func(s *mail.Settings) { s.Expires = 500 }, func(w *world, q *modelQueue) {
		leader := w.nodes[0]
		holder := w.nodes[1].consume(q, 0, false)
		leader.publish(q, 1)
		w.settle()
		w.isolate(leader)
		w.pass(700)
		local := leader.consume(q, 0, false)
		leader.publish(q, 1)
		w.pass(5000)
		if q.sent[1].confirmed || len(local.received) > 0 || q.deleted {
			failf("confirmed: %v, delivered: %v, deleted: %v", q.sent[1].confirmed, local.received, q.deleted)
		}
		w.heal()
		w.until("the confirm", func() bool { return q.sent[1].confirmed })
		w.drain()
		if holder.received[0] != 0 || q.sent[0].deliveries != 1 {
			failf("the held message was delivered %d times", q.sent[0].deliveries)
		}
	})
}

func TestADeleteIsAnsweredWithItsCountAndCancelsConsumersEverywhere(t *testing.T) {
	scenario(t, plain, func(w *world, q *modelQueue) {
		c := w.nodes[2].consume(q, 1, false)
		w.nodes[1].publish(q, 4)
		w.settle()
		var answer mail.Letter
		w.nodes[1].ask(mail.Delete, q, func(l *mail.Letter) { answer = *l })
		w.pass(1000)
		if answer.Kind != mail.Answer || answer.Outcome != mail.OK || answer.Count != 3 || !c.cancelled {
			failf("the answer is %+v, and the consumer is cancelled: %v", answer, c.cancelled)
		}
		for _, n := range w.nodes {
			if len(n.host.groups) != 1 || len(n.disk.current) > 2 {
				failf("node %d keeps something of the queue", n.seat.Node)
			}
		}
	})
}

func TestANodeRestoredFromAnOldCopyIsCopiedAgain(t *testing.T) {
	scenario(t, plain, func(w *world, q *modelQueue) {
		n := w.nodes[2]
		w.pass(1000)
		old := n.disk.synced.clone()
		w.nodes[1].publish(q, 5)
		w.settle()
		n.crash()
		n.disk.synced, n.disk.current = old, old.clone()
		n.start()
		w.pass(2000)
		w.nodes[0].crash()
		c := n.consume(q, 0, false)
		w.pass(2000)
		expectBodies(c, 5)
	})
}

func TestANodeWithoutItsDataDoesNotHelpAStaleOneToLead(t *testing.T) {
	scenario(t, plain, func(w *world, q *modelQueue) {
		keeper, loser, stale := w.nodes[0], w.nodes[1], w.nodes[2]
		stale.crash()
		keeper.publish(q, 5)
		w.settle()
		keeper.crash()
		loser.crash()
		loser.seat.Life, loser.disk = 2, newModelStore()
		loser.start()
		stale.start()
		if w.pass(5000); w.leaderOf(q.id) != nil {
			failf("a node without the confirmed messages leads")
		}
		keeper.start()
		c := loser.consume(q, 0, false)
		w.pass(5000)
		expectBodies(c, 5)
	})
}

func TestARequestToAQueueWithoutALeaderFailsInTime(t *testing.T) {
	scenario(t, plain, func(w *world, q *modelQueue) {
		w.nodes[0].crash()
		w.nodes[1].crash()
		outcome := mail.OK
		w.nodes[2].ask(mail.Inspect, q, func(l *mail.Letter) { outcome = l.Outcome })
		if w.pass(requestPatience + 1000); outcome != mail.Unavailable {
			failf("the outcome is %d", outcome)
		}
	})
}

func TestANodeWhoseCatalogMayBeOldStartsNoQueue(t *testing.T) {
	scenario(t, plain, func(w *world, q *modelQueue) {
		for _, n := range w.nodes {
			n.uninformed = true
			n.crash()
		}
		w.heal()
		if w.pass(5000); w.leaderOf(q.id) != nil || w.leaderOf(CatalogID) == nil {
			failf("only the catalog should have a leader\n%s", w.describe())
		}
		w.nodes[1].uninformed = false
		w.until("the informed node to lead", func() bool { return w.leaderOf(q.id) == w.nodes[1] })
	})
}

func TestASalvagedNodeGoesOnAloneAndFillsTheOthers(t *testing.T) {
	scenario(t, plain, func(w *world, q *modelQueue) {
		w.nodes[0].publish(q, 5)
		w.settle()
		for i, n := range w.nodes {
			n.crash()
			if n.seat.Life, n.salvaged = 2, i == 1; !n.salvaged {
				n.disk = newModelStore()
			}
		}
		w.nodes[1].start()
		w.until("the survivor to lead", func() bool { return w.leaderOf(q.id) != nil })
		w.heal()
		w.pass(5000)
		w.nodes[1].crash()
		c := w.nodes[2].consume(q, 0, false)
		w.pass(2000)
		expectBodies(c, 5)
	})
}
