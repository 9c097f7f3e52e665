package conformance

import (
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

func deliveryLimit(count int) amqp.Table { return amqp.Table{"x-delivery-limit": count} }

func TestQuorumQueueMustBeDurableSharedAndNamed(t *testing.T) {
	t.Parallel()
	c, queue, arguments := connect(t), queueName(t), amqp.Table{"x-queue-type": quorum}
	for property, flags := range map[string]struct{ durable, autoDelete, exclusive bool }{
		"non-durable":     {},
		"auto-delete":     {durable: true, autoDelete: true},
		"exclusive-owner": {durable: true, exclusive: true},
	} {
		_, _ = c.newChannel().QueueDeclare(queue, flags.durable, flags.autoDelete, flags.exclusive, false, arguments)
		c.expectRefusal(preconditionFailed(queueDeclare, "invalid property '"+property+"' for "+theQueue(queue)))
	}
	_ = c.tryDeclare("", quorum)
	c.expectRefusal(preconditionFailed(queueDeclare, "Cannot declare a server-named queue for type rabbit_quorum_queue"))
}

func TestRedeclaringAQuorumQueueWithoutItsType(t *testing.T) {
	t.Parallel()
	c := connect(t)
	queue := c.declareQueueOf(quorum)
	_, _ = c.QueueDeclare(queue, true, false, false, false, nil)
	c.expectRefusal(inequivalent(queueDeclare, "x-queue-type", theQueue(queue), "'classic'", "'quorum'"))
}

func TestClusterArgumentsAreAcceptedOnOneNode(t *testing.T) {
	t.Parallel()
	c := connect(t)
	queue := c.declareQueueOf(quorum, amqp.Table{
		"x-quorum-initial-group-size": 3, "x-queue-leader-locator": "balanced", "x-max-in-memory-length": 0,
	})
	c.offer(queue, "x")
	c.expectDrained(queue, "x")
}

func TestEveryKindOfReturnRaisesTheDeliveryCount(t *testing.T) {
	t.Parallel()
	c := connect(t)
	queue := c.declareQueueOf(quorum)
	c.enqueue(queue, "x")
	var want any
	for count, giveBack := range []func(holder *client) error{
		func(holder *client) error { return holder.Nack(1, false, true) },
		func(holder *client) error { return holder.Reject(1, true) },
		func(holder *client) error { return holder.recoverAll() },
		func(holder *client) error { return holder.Close() },
		func(holder *client) error { return holder.connection.Close() },
	} {
		holder := connect(t)
		delivery := receive(t, holder.consume(queue, "tag"))
		assertEqual(t, "x-delivery-count", delivery.Headers["x-delivery-count"], want)
		assertEqual(t, "redelivered", delivery.Redelivered, count > 0)
		must(t, holder.Cancel("tag", false))
		must(t, giveBack(holder))
		want = int64(count + 1)
	}
	assertEqual(t, "x-delivery-count", c.awaitGet(queue).Headers["x-delivery-count"], want)
}

func TestGetFromAQuorumQueue(t *testing.T) {
	t.Parallel()
	c := connect(t)
	queue := c.declareQueueOf(quorum)
	c.expectDrained(queue)
	c.offer(queue, "1", "2", "3")
	first := c.get(queue)
	assertEqual(t, "remaining", first.MessageCount, 2)
	assertEqual(t, "headers", first.Headers, nil)
	must(t, first.Nack(false, true))
	c.awaitReady(queue, 3)
	c.expectDrained(queue, "1*", "2", "3")
}

func TestClassicQueueDoesNotCountDeliveries(t *testing.T) {
	t.Parallel()
	c := connect(t)
	deliveries := c.consume(c.filledQueue(1), "")
	for range 30 {
		must(t, receive(t, deliveries).Nack(false, true))
	}
	assertEqual(t, "headers", receive(t, deliveries).Headers, nil)
}

func TestDeliveryLimitAllowsThatManyRedeliveries(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		arguments  amqp.Table
		deliveries int
	}{"zero": {deliveryLimit(0), 1}, "two": {deliveryLimit(2), 3}, "default": {nil, 21}} {
		runParallel(t, name, func(t *testing.T) {
			c := connect(t)
			toSink, dead := c.deadLetterSink()
			queue := c.declareQueueOf(quorum, toSink, test.arguments)
			deliveries := c.consume(queue, "")
			c.enqueue(queue, "poison")
			for range test.deliveries {
				must(t, receive(t, deliveries).Nack(false, true))
			}
			letter := receive(t, dead)
			assertEqual(t, "deaths", deathsOf(t, letter), []amqp.Table{death(queue, "delivery_limit", 1, "", queue)})
			assertEqual(t, "x-delivery-count", letter.Headers["x-delivery-count"], nil)
			c.enqueue(queue, "next")
			c.expectDeliveries(deliveries, "next")
		})
	}
}

func TestClosedChannelsCountTowardsTheDeliveryLimit(t *testing.T) {
	t.Parallel()
	c := connect(t)
	toSink, dead := c.deadLetterSink()
	queue := c.declareQueueOf(quorum, toSink, deliveryLimit(1))
	c.enqueue(queue, "poison")
	for range 2 {
		crashing := c.newChannel()
		receive(t, crashing.consume(queue, ""))
		must(t, crashing.Close())
	}
	c.expectDeliveries(dead, "poison")
}

func TestNegativeDeliveryLimitMeansNone(t *testing.T) {
	t.Parallel()
	c := connect(t)
	queue := c.declareQueueOf(quorum, deliveryLimit(-1))
	deliveries := c.consume(queue, "")
	c.enqueue(queue, "x")
	for range 25 {
		must(t, receive(t, deliveries).Nack(false, true))
	}
	assertEqual(t, "x-delivery-count", receive(t, deliveries).Headers["x-delivery-count"], any(int64(25)))
}

func TestQuorumQueueServesTwoHighPrioritiesForEachNormalOne(t *testing.T) {
	t.Parallel()
	c := connect(t)
	queue := c.declareQueueOf(quorum)
	c.enqueueAt(queue, 0, "n1")
	c.enqueueAt(queue, 4, "n2", "n3")
	c.enqueueAt(queue, 5, "h1", "h2")
	c.enqueueAt(queue, 255, "h3", "h4", "h5")
	c.awaitReady(queue, 8)
	c.expectDrained(queue, "h1", "h2", "n1", "h3", "h4", "n2", "h5", "n3")
}

func TestQuorumQueueRefusesGlobalPrefetch(t *testing.T) {
	t.Parallel()
	c := connect(t)
	queue := c.declareQueueOf(quorum)
	must(t, c.Qos(1, 0, true))
	_, _ = c.Consume(queue, "", false, false, false, false, nil)
	c.expectRefusal(notImplemented(basicConsume, theQueue(queue)+" does not support global qos"))
}

func TestQuorumQueueIgnoresTheExclusiveFlagOfConsumers(t *testing.T) {
	t.Parallel()
	c := connect(t)
	queue := c.declareQueueOf(quorum)
	for range 2 {
		must(t, errorOf(c.Consume(queue, "", false, true, false, false, nil)))
	}
	eventually(t, "consumers", func() int { return c.inspect(queue).Consumers }, 2)
}

func TestPurgeAndDeleteOfAQuorumQueue(t *testing.T) {
	t.Parallel()
	c := connect(t)
	queue := c.declareQueueOf(quorum)
	c.offer(queue, "1", "2")
	assertEqual(t, "purged", c.purge(queue), 2)
	cancels := c.NotifyCancel(make(chan string, 1))
	c.consume(queue, "tag")
	must(t, errorOf(connect(t).QueueDelete(queue, false, false, false)))
	assertEqual(t, "cancelled", receive(t, cancels), "tag")
}
