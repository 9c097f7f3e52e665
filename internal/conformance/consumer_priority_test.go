package conformance

import (
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

func consumerPriority(priority int) amqp.Table { return amqp.Table{"x-priority": priority} }

func TestLowerConsumerGetsOnlyWhatHigherOnesCannotTake(t *testing.T) {
	onBothQueueTypes(t, func(t *testing.T, c *client, queueType string) {
		queue := c.declareQueueOf(queueType)
		must(t, c.Qos(2, 0, false))
		low := c.consumeWith(queue, "", consumerPriority(-1))
		high := c.consumeWith(queue, "", consumerPriority(1000))
		ordinary := c.consume(queue, "")
		c.offer(queue, numbered(5)...)
		first := receive(t, high)
		assertEqual(t, "first", label(first), "1")
		c.expectDeliveries(high, "2")
		c.expectDeliveries(ordinary, "3", "4")
		c.expectDeliveries(low, "5")

		must(t, first.Nack(false, true))
		c.expectDeliveries(high, "1*")
	})
}

func TestConsumersOfEqualPriorityTakeTurns(t *testing.T) {
	t.Parallel()
	c := connect(t)
	queue := c.declareQueue()
	low := c.consume(queue, "")
	first, second := c.consumeWith(queue, "first", consumerPriority(5)), c.consumeWith(queue, "second", consumerPriority(5))
	c.offer(queue, numbered(4)...)
	c.expectDeliveries(first, "1", "3")
	c.expectDeliveries(second, "2", "4")
	must(t, c.Cancel("first", false))
	must(t, c.Cancel("second", false))
	c.enqueue(queue, "5")
	c.expectDeliveries(low, "5")
}

func TestConsumerPriorityMustBeAnInteger(t *testing.T) {
	onBothQueueTypes(t, func(_ *testing.T, c *client, queueType string) {
		queue := c.declareQueueOf(queueType)
		_, _ = c.Consume(queue, "", false, false, false, false, amqp.Table{"x-priority": "high"})
		c.expectRefusal(invalidArgument(basicConsume, "x-priority", queue, `"expected integer, got longstr"`))
	})
}
