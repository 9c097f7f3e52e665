package conformance

import "testing"

func TestCancelLeavesDeliveriesUnacked(t *testing.T) {
	t.Parallel()
	c := connect(t)
	queue := c.filledQueue(3)
	c.expectDeliveries(c.consume(queue, "tag"), "1", "2", "3")
	must(t, c.Cancel("tag", false))
	assertEqual(t, "consumers", c.inspect(queue).Consumers, 0)
	c.expectDrained(queue)
	must(t, c.Ack(1, false))
	must(t, c.Nack(3, true, true))
	c.expectDrained(queue, "2*", "3*")
}

func TestCancelOfAnUnknownTagSucceeds(t *testing.T) {
	t.Parallel()
	r := connectRaw(t)
	r.send(1, basicCancel, "unknown", noFlags)
	assertEqual(t, "tag", r.expect(1, basicCancelOK).shortString(), "unknown")
}

func TestCancelInMidStreamLosesNothing(t *testing.T) {
	t.Parallel()
	const total, noAck = 1500, uint8(1 << 1)
	for name, flags := range map[string]uint8{"acknowledging": noFlags, "no-ack": noAck} {
		runParallel(t, name, func(t *testing.T) {
			c, r := connect(t), connectRaw(t)
			queue := c.filledQueue(total)
			r.send(1, basicConsume, ticket, queue, "tag", flags, emptyTable)
			r.expect(1, basicConsumeOK)
			r.send(1, basicCancel, "tag", noFlags)
			var bodies []string
			for frame := r.next(); frame.method() != basicCancelOK; frame = r.next() {
				assertEqual(t, "method", frame.method(), basicDeliver)
				bodies = append(bodies, string(r.expectContent().body))
			}
			// What was not delivered is still in order, and not marked as redelivered.
			rest := c.consumeNoAck(queue)
			for len(bodies) < total {
				bodies = append(bodies, label(receive(t, rest)))
			}
			assertEqual(t, "bodies", bodies, numbered(total))
			r.roundTrip(1)
		})
	}
}

func TestDeletingAQueueNotifiesItsConsumers(t *testing.T) {
	t.Parallel()
	c, r := connect(t), connectRaw(t, "consumer_cancel_notify")
	queue := c.filledQueue(1)
	r.consume(queue, "tag")
	r.expect(1, basicDeliver)
	r.expectContent()
	must(t, errorOf(c.QueueDelete(queue, false, false, false)))
	cancel := r.expect(1, basicCancel)
	assertEqual(t, "tag", cancel.shortString(), "tag")
	assertEqual(t, "no-wait", cancel.octet(), 1)

	// The delivery can still be acked, and the tag is free again.
	r.send(1, basicAck, uint64(1), noFlags)
	r.consume(c.declareQueue(), "tag")
}

func TestNoNotificationWithoutTheCapability(t *testing.T) {
	t.Parallel()
	c, r := connect(t), connectRaw(t)
	queue, other := c.declareQueue(), c.declareQueue()
	r.consume(queue, "tag")
	must(t, errorOf(c.QueueDelete(queue, false, false, false)))
	r.send(1, basicGet, ticket, other, noFlags)
	r.expect(1, basicGetEmpty)
	r.roundTrip(1)
}
