package conformance

import (
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

func maxPriority(highest int) amqp.Table { return amqp.Table{"x-max-priority": highest} }

func (c *client) enqueueAt(queue string, priority uint8, bodies ...string) {
	c.t.Helper()
	for _, body := range bodies {
		c.publishMessage("", queue, amqp.Publishing{Body: []byte(body), Priority: priority})
	}
}

func TestHigherPrioritiesGoFirstAndEqualOnesInOrder(t *testing.T) {
	t.Parallel()
	c := connect(t)
	queue := c.declareQueueOf(classic, maxPriority(5))
	c.enqueue(queue, "none")
	c.enqueueAt(queue, 1, "1a")
	c.enqueueAt(queue, 5, "5a")
	c.enqueueAt(queue, 200, "capped")
	c.enqueueAt(queue, 1, "1b")
	c.enqueueAt(queue, 5, "5b")
	c.awaitReady(queue, 6)
	assertEqual(t, "first", label(c.get(queue)), "5a")
	assertEqual(t, "priority property", c.get(queue).Priority, 200)
	c.expectDeliveries(c.consume(queue, ""), "5b", "1a", "1b", "none")
}

func TestAll256Priorities(t *testing.T) {
	t.Parallel()
	c := connect(t)
	queue := c.declareQueueOf(classic, maxPriority(255))
	for _, priority := range []uint8{63, 128, 0, 255, 64, 254, 127} {
		c.enqueueAt(queue, priority, "x")
	}
	for _, want := range []uint8{255, 254, 128, 127, 64, 63, 0} {
		assertEqual(t, "priority", c.get(queue).Priority, want)
	}
}

func TestPriorityMeansNothingToOtherQueues(t *testing.T) {
	t.Parallel()
	c := connect(t)
	for _, arguments := range []amqp.Table{nil, maxPriority(0)} {
		queue := c.declareQueueOf(classic, arguments)
		c.enqueueAt(queue, 1, "low")
		c.enqueueAt(queue, 9, "high")
		c.expectDrained(queue, "low", "high")
	}
}

func TestUrgentMessageOvertakesABusyConsumersBacklog(t *testing.T) {
	t.Parallel()
	c := connect(t)
	queue := c.declareQueueOf(classic, maxPriority(2))
	must(t, c.Qos(1, 0, false))
	deliveries := c.consume(queue, "")
	c.enqueue(queue, "1", "2")
	held := receive(t, deliveries)
	c.enqueueAt(queue, 2, "urgent")
	c.awaitReady(queue, 2)
	must(t, held.Ack(false))
	c.expectDeliveries(deliveries, "urgent")
}

func TestRequeuedMessagesKeepTheirPriority(t *testing.T) {
	t.Parallel()
	c := connect(t)
	queue := c.declareQueueOf(classic, maxPriority(3))
	c.enqueueAt(queue, 1, "1a", "1b")
	c.get(queue)
	c.enqueueAt(queue, 3, "3a", "3b")
	last := c.get(queue)
	c.enqueueAt(queue, 2, "2")
	must(t, last.Nack(true, true))
	c.expectDrained(queue, "3a*", "3b", "2", "1a*", "1b")
}

func TestPurgeEmptiesEveryPriority(t *testing.T) {
	t.Parallel()
	c := connect(t)
	queue := c.declareQueueOf(classic, maxPriority(3))
	for priority := range uint8(4) {
		c.enqueueAt(queue, priority, "x")
	}
	c.awaitReady(queue, 4)
	assertEqual(t, "purged", c.purge(queue), 4)
	c.expectDrained(queue)
}

func TestFullPriorityQueueDropsItsMostUrgentMessage(t *testing.T) {
	t.Parallel()
	c := connect(t)
	queue := c.declareQueueOf(classic, maxPriority(3), maxLength(2))
	c.enqueueAt(queue, 1, "low")
	c.enqueueAt(queue, 3, "high")
	c.enqueueAt(queue, 2, "middle")
	c.expectDrained(queue, "middle", "low")
}

func TestMessagesOfEveryPriorityExpire(t *testing.T) {
	t.Parallel()
	c := connect(t)
	toSink, dead := c.deadLetterSink()
	queue := c.declareQueueOf(classic, toSink, maxPriority(3), messageTTL(moment))
	c.enqueueAt(queue, 1, "x")
	c.enqueueAt(queue, 3, "x")
	c.enqueueAt(queue, 2, "x")
	c.expectDeliveries(dead, "x", "x", "x")
}
