package conformance

import (
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// idleLimit is long enough for a loaded machine to use a queue before it expires.
const idleLimit = 2000

var expiresWhenIdle = amqp.Table{"x-expires": idleLimit}

// awaitUnroutable watches a queue without using it: a passive declare would renew its lease.
func (c *client) awaitUnroutable(queue string) {
	c.t.Helper()
	r := connectRawConfirming(c.t)
	eventually(c.t, "publish returned", func() bool {
		r.write(mandatoryFrames("", queue, "probe"))
		if r.next().method() == basicAck {
			time.Sleep(milliseconds(20))
			return false
		}
		return true
	}, true)
}

func TestUnusedQueueExpiresDespitePublishesAndDeadLettersNothing(t *testing.T) {
	onBothQueueTypes(t, func(t *testing.T, c *client, queueType string) {
		sink, start := c.declareQueue(), time.Now()
		queue := c.declareQueueOf(queueType, expiresWhenIdle, deadLetterTo(sink))
		c.offer(queue, "lost")
		c.awaitUnroutable(queue)
		assertNotBefore(t, start, milliseconds(idleLimit))
		assertEqual(t, "queue exists", c.queueExists(queue), false)
		c.expectDrained(sink)
	})
}

func TestUseRenewsAQueuesLease(t *testing.T) {
	t.Parallel()
	for name, use := range map[string]func(c *client, queue string){
		"get":             func(c *client, queue string) { c.drain(queue) },
		"declare":         func(c *client, queue string) { c.declareNamedQueue(queue, classic, expiresWhenIdle) },
		"passive declare": func(c *client, queue string) { c.inspect(queue) },
	} {
		runParallel(t, name, func(t *testing.T) {
			c := connect(t)
			queue := c.declareQueueOf(classic, expiresWhenIdle)
			time.Sleep(milliseconds(idleLimit / 8))
			lastUse := time.Now()
			use(c, queue)
			c.awaitUnroutable(queue)
			assertNotBefore(t, lastUse, milliseconds(idleLimit))
		})
	}
}

func TestQueueExpiresOnlyAfterItsLastConsumer(t *testing.T) {
	onBothQueueTypes(t, func(t *testing.T, c *client, queueType string) {
		queue := c.declareQueueOf(queueType, expiresWhenIdle)
		deliveries := c.consumeNoAck(queue)
		time.Sleep(milliseconds(idleLimit + 2*moment))
		c.enqueue(queue, "still there")
		c.expectDeliveries(deliveries, "still there")
		lastUse := time.Now()
		must(t, c.Close())
		c.awaitUnroutable(queue)
		assertNotBefore(t, lastUse, milliseconds(idleLimit))
	})
}

func TestExpiredQueueTakesItsAutoDeleteExchangeAlong(t *testing.T) {
	t.Parallel()
	c, exchange := connect(t), exchangeName(t)
	must(t, c.ExchangeDeclare(exchange, "fanout", false, true, false, false, nil))
	queue, err := c.QueueDeclare("", false, true, true, false, expiresWhenIdle)
	must(t, err)
	c.bind(queue.Name, exchange, "", nil)
	c.awaitUnroutable(queue.Name)
	eventually(t, "exchange exists", func() bool { return c.exchangeExists(exchange) }, false)
}
