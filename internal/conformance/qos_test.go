package conformance

import (
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

// expectHeld checks how many of a queue's messages are out with consumers. The get is a round
// trip through the queue, so a delivery too many would have left by the time it returns.
func (c *client) expectHeld(queue string, total, held int) {
	c.t.Helper()
	c.awaitReady(queue, total-held)
	probe := c.get(queue)
	assertEqual(c.t, "ready messages", int(probe.MessageCount)+1, total-held)
	must(c.t, probe.Reject(true))
	c.awaitReady(queue, total-held)
}

func TestPrefetchRefillsAsMessagesSettle(t *testing.T) {
	t.Parallel()
	for name, global := range map[string]bool{"per consumer": false, "per channel": true} {
		runParallel(t, name, func(t *testing.T) {
			c := connect(t)
			queue := c.filledQueue(10)
			must(t, c.Qos(2, 0, global))
			deliveries := c.consume(queue, "")
			c.expectDeliveries(deliveries, "1", "2")
			must(t, c.Ack(2, true))
			c.expectDeliveries(deliveries, "3", "4")
			must(t, c.Reject(3, false))
			c.expectDeliveries(deliveries, "5")
			connect(t).expectHeld(queue, 10, 5)
		})
	}
}

func TestRequeueAtThePrefetchLimitRedeliversTheSameMessage(t *testing.T) {
	t.Parallel()
	c := connect(t)
	queue := c.filledQueue(2)
	must(t, c.Qos(1, 0, false))
	deliveries := c.consume(queue, "")
	c.expectDeliveries(deliveries, "1")
	must(t, c.Reject(1, true))
	c.expectDeliveries(deliveries, "1*")
}

func TestPrefetchIsPerConsumerAndFixedAtItsStart(t *testing.T) {
	t.Parallel()
	c, observer := connect(t), connect(t)
	early, late := c.filledQueue(10), c.filledQueue(10)
	must(t, c.Qos(1, 0, false))
	c.consume(early, "")
	must(t, c.Qos(3, 0, false))
	c.consume(late, "")
	c.consume(late, "")
	observer.expectHeld(early, 10, 1)
	observer.expectHeld(late, 10, 6)
}

func TestGetsAndNoAckDeliveriesDoNotCountTowardsPrefetch(t *testing.T) {
	t.Parallel()
	for name, global := range map[string]bool{"per consumer": false, "per channel": true} {
		runParallel(t, name, func(t *testing.T) {
			c := connect(t)
			must(t, c.Qos(1, 0, global))
			fetched := c.filledQueue(3)
			c.get(fetched)
			c.get(fetched)
			c.expectDeliveries(c.consumeNoAck(c.filledQueue(5)), numbered(5)...)
			c.expectDeliveries(c.consume(c.filledQueue(2), ""), "1")
			assertEqual(t, "get at the limit", label(c.get(fetched)), "3")
		})
	}
}

func TestReachedGlobalPrefetchPausesNoAckConsumersToo(t *testing.T) {
	t.Parallel()
	c := connect(t)
	must(t, c.Qos(1, 0, true))
	c.expectDeliveries(c.consume(c.filledQueue(1), ""), "1")
	queue := c.filledQueue(5)
	deliveries := c.consumeNoAck(queue)
	assertEqual(t, "ready at the limit", c.inspect(queue).Messages, 5)
	must(t, c.Ack(1, false))
	c.expectDeliveries(deliveries, numbered(5)...)
}

func TestGlobalPrefetchIsSharedAcrossQueues(t *testing.T) {
	t.Parallel()
	c, observer := connect(t), connect(t)
	idle, first, second := c.declareQueue(), c.filledQueue(3), c.filledQueue(10)
	must(t, c.Qos(3, 0, true))
	c.consume(idle, "") // It must not sit on credit that it cannot use.
	c.expectDeliveries(c.consume(first, ""), "1", "2", "3")
	deliveries := c.consume(second, "")
	assertEqual(t, "ready at the limit", observer.inspect(second).Messages, 10)
	must(t, c.Ack(2, true))
	c.expectDeliveries(deliveries, "1", "2")
	observer.expectHeld(second, 10, 2)
}

func TestGlobalPrefetchOfOneServesEveryQueue(t *testing.T) {
	t.Parallel()
	c := connect(t)
	must(t, c.Qos(1, 0, true))
	queues := []string{c.declareQueue(), c.declareQueue(), c.declareQueue(), c.declareQueue()}
	var consumers []<-chan amqp.Delivery
	for _, queue := range queues {
		consumers = append(consumers, c.consume(queue, ""))
	}
	for _, i := range []int{3, 0, 2, 2, 1, 3} {
		c.enqueue(queues[i], "x")
		must(t, receive(t, consumers[i]).Ack(false))
	}
}

func TestGlobalPrefetchChangesAtOnce(t *testing.T) {
	t.Parallel()
	c, observer := connect(t), connect(t)
	queue := c.filledQueue(10)
	must(t, c.Qos(1, 0, true))
	deliveries := c.consume(queue, "")
	c.expectDeliveries(deliveries, "1")
	must(t, c.Qos(3, 0, true))
	c.expectDeliveries(deliveries, "2", "3")

	must(t, c.Qos(1, 0, true))
	must(t, c.Ack(2, true))
	c.inspect(queue)
	observer.expectHeld(queue, 10, 3)

	must(t, c.Qos(0, 0, true))
	observer.awaitReady(queue, 0)
}

func TestGlobalPrefetchAppliesToRunningConsumers(t *testing.T) {
	t.Parallel()
	c, observer := connect(t), connect(t)
	queue := c.filledQueue(2)
	deliveries := c.consume(queue, "")
	c.expectDeliveries(deliveries, "1", "2")
	must(t, c.Qos(3, 0, true))
	c.enqueue(queue, "3", "4", "5")
	c.expectDeliveries(deliveries, "3")
	observer.expectHeld(queue, 5, 3)
}

func TestGlobalPrefetchAfterPerConsumerAppliesBoth(t *testing.T) {
	t.Parallel()
	c, observer := connect(t), connect(t)
	first, second := c.filledQueue(10), c.filledQueue(10)
	must(t, c.Qos(2, 0, false))
	must(t, c.Qos(3, 0, true))
	c.expectDeliveries(c.consume(first, ""), "1", "2")
	c.expectDeliveries(c.consume(second, ""), "1")
	observer.expectHeld(first, 10, 2)
	observer.expectHeld(second, 10, 1)
}

func TestPerConsumerPrefetchClearsTheGlobalOne(t *testing.T) {
	t.Parallel()
	c := connect(t)
	queue := c.filledQueue(10)
	must(t, c.Qos(1, 0, true))
	must(t, c.Qos(4, 0, false))
	c.consume(queue, "")
	connect(t).expectHeld(queue, 10, 4)
}

func TestPrefetchSizeIsNotImplemented(t *testing.T) {
	t.Parallel()
	r := connectRaw(t)
	r.send(1, basicQos, uint32(1024), uint16(0), noFlags)
	r.expectRefusal(notImplemented(basicQos, "prefetch_size!=0 (1024)"))
}
