package conformance

import (
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

// floodCount bodies of floodBodySize are far more than a socket's buffers hold.
const floodCount, floodBodySize = 1500, 16 << 10

func (c *client) flood(exchange, key string) {
	c.t.Helper()
	body := make([]byte, floodBodySize)
	for _, id := range numbered(floodCount) {
		c.publishMessage(exchange, key, amqp.Publishing{MessageId: id, Body: body})
	}
}

func TestConsumerThatStopsReadingHarmsNobody(t *testing.T) {
	t.Parallel()
	publisher, healthy, stalled := connect(t), connect(t), connectRaw(t)
	exchange, stalledQueue := publisher.declareExchange("fanout"), publisher.declareQueue()
	publisher.bind(stalledQueue, exchange, "", nil)
	stalled.consume(stalledQueue, "stalled")
	deliveries := healthy.consumeNoAck(healthy.boundQueue(exchange, ""))

	publisher.flood(exchange, "")
	for _, id := range numbered(floodCount) {
		assertEqual(t, "message id", receive(t, deliveries).MessageId, id)
	}
	publisher.expectWorking()
	if publisher.inspect(stalledQueue).Messages == 0 {
		t.Error("the whole backlog left the queue for a consumer that is not reading")
	}

	// Once it reads again, it gets everything.
	for tag := range uint64(floodCount) {
		deliver := stalled.expect(1, basicDeliver)
		deliver.shortString()
		assertEqual(t, "delivery tag", deliver.longLong(), tag+1)
		assertEqual(t, "body size", len(stalled.expectContent().body), floodBodySize)
	}
}

func TestStalledConsumersBacklogReturnsWhenItVanishes(t *testing.T) {
	t.Parallel()
	c, stalled := connect(t), connectRaw(t)
	queue := c.declareQueue()
	stalled.consume(queue, "stalled")
	c.flood("", queue)
	stalled.vanish()
	c.awaitReady(queue, floodCount)
	deliveries := c.consumeNoAck(queue)
	for _, id := range numbered(floodCount) {
		assertEqual(t, "message id", receive(t, deliveries).MessageId, id)
	}
}

func TestConsumerThatNeverAcksLeavesTheRestToOthers(t *testing.T) {
	t.Parallel()
	stuck, healthy := connect(t), connect(t)
	queue := stuck.declareQueue()
	must(t, stuck.Qos(1, 0, false))
	stuck.consume(queue, "")
	deliveries := healthy.consumeNoAck(queue)
	healthy.enqueue(queue, numbered(100)...)
	healthy.expectDeliveries(deliveries, numbered(100)[1:]...)
}
