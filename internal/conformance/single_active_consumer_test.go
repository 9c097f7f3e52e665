package conformance

import (
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

var singleActive = amqp.Table{"x-single-active-consumer": true}

func TestSingleActiveConsumersSucceedEachOtherInOrder(t *testing.T) {
	onBothQueueTypes(t, func(t *testing.T, c *client, queueType string) {
		queue := c.declareQueueOf(queueType, singleActive)
		active := c.consume(queue, "active")
		c.consume(queue, "leaves early")
		next, last := c.consume(queue, "next"), c.consume(queue, "last")
		must(t, c.Cancel("leaves early", false))
		if queueType == classic { // RabbitMQ's quorum queues count only the active one.
			assertEqual(t, "consumers", c.inspect(queue).Consumers, 3)
		}
		for _, turn := range []struct {
			tag        string
			deliveries <-chan amqp.Delivery
		}{{"active", active}, {"next", next}, {"last", last}} {
			c.enqueue(queue, "1", "2", "3")
			c.expectDeliveries(turn.deliveries, "1", "2", "3")
			must(t, c.Ack(0, true))
			must(t, c.Cancel(turn.tag, false))
		}
	})
}

func TestBusyActiveConsumerKeepsItsPlaceUntilItsChannelCloses(t *testing.T) {
	onBothQueueTypes(t, func(t *testing.T, c *client, queueType string) {
		queue, active := c.declareQueueOf(queueType, singleActive), connect(t)
		must(t, active.Qos(1, 0, false))
		held := active.consume(queue, "")
		standby := c.consume(queue, "")
		c.offer(queue, "1", "2", "3")
		active.expectDeliveries(held, "1")
		c.awaitReady(queue, 2)
		must(t, active.Close())
		c.expectDeliveries(standby, "1*", "2", "3")
	})
}

func TestPriorityDoesNotUnseatAClassicQueuesActiveConsumer(t *testing.T) {
	t.Parallel()
	c := connect(t)
	queue := c.declareQueueOf(classic, singleActive)
	active := c.consume(queue, "")
	c.consumeWith(queue, "", consumerPriority(9))
	c.enqueue(queue, "1", "2")
	c.expectDeliveries(active, "1", "2")
}

func TestPriorityUnseatsAQuorumQueuesActiveConsumerOnceItHasSettled(t *testing.T) {
	t.Parallel()
	c := connect(t)
	queue := c.declareQueueOf(quorum, singleActive)
	first := c.consume(queue, "")
	c.enqueue(queue, "1")
	held := receive(t, first)
	higher := c.consumeWith(queue, "", consumerPriority(9))
	c.offer(queue, "2")
	c.awaitReady(queue, 1)
	must(t, held.Ack(false))
	c.expectDeliveries(higher, "2")
}

func TestSingleActiveQueueRefusesExclusiveConsumers(t *testing.T) {
	t.Parallel()
	c := connect(t)
	queue := c.declareQueueOf(classic, singleActive)
	_, _ = c.Consume(queue, "", false, true, false, false, nil)
	c.expectRefusal(accessRefused(basicConsume, theQueue(queue)+" in exclusive use"))
}

func TestGetFromASingleActiveQueue(t *testing.T) {
	t.Parallel()
	c := connect(t)
	queue := c.declareQueueOf(classic, singleActive)
	c.enqueue(queue, "x")
	c.expectDrained(queue, "x")

	queue = c.declareQueueOf(quorum, singleActive)
	_, _, _ = c.Get(queue, true)
	c.expectRefusal(resourceLocked(basicGet, "cannot obtain access to locked "+theQueue(queue)+
		". basic.get operations are not supported by "+anyEnding))
}
