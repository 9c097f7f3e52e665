package conformance

import (
	"context"
	"maps"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

const (
	classic = "classic"
	quorum  = "quorum"

	// Times in milliseconds: one that a test waits for, and one that it never sees pass.
	moment = 50
	anHour = 3_600_000
)

func milliseconds(count int) time.Duration { return time.Duration(count) * time.Millisecond }

func merged(tables ...amqp.Table) amqp.Table {
	all := amqp.Table{}
	for _, table := range tables {
		maps.Copy(all, table)
	}
	return all
}

// onBothQueueTypes runs a test of behaviour that classic and quorum queues share.
func onBothQueueTypes(t *testing.T, test func(t *testing.T, c *client, queueType string)) {
	t.Helper()
	t.Parallel()
	for _, queueType := range []string{classic, quorum} {
		runParallel(t, queueType, func(t *testing.T) { test(t, connect(t), queueType) })
	}
}

func (c *client) declareNamedQueue(name, queueType string, arguments ...amqp.Table) {
	c.t.Helper()
	typed := merged(append(arguments, amqp.Table{"x-queue-type": queueType})...)
	must(c.t, errorOf(c.QueueDeclare(name, queueType == quorum, false, false, false, typed)))
}

func (c *client) declareQueueOf(queueType string, arguments ...amqp.Table) string {
	c.t.Helper()
	name := queueName(c.t)
	c.declareNamedQueue(name, queueType, arguments...)
	return name
}

func (c *client) declareExchangeWith(kind string, arguments amqp.Table) string {
	c.t.Helper()
	name := exchangeName(c.t)
	must(c.t, c.ExchangeDeclare(name, kind, false, false, false, false, arguments))
	return name
}

func deadLetterTo(queue string) amqp.Table {
	return amqp.Table{"x-dead-letter-exchange": "", "x-dead-letter-routing-key": queue}
}

// deadLetterSink returns queue arguments, and the dead letters of the queues declared with them.
func (c *client) deadLetterSink() (amqp.Table, <-chan amqp.Delivery) {
	c.t.Helper()
	exchange := c.declareExchange("fanout")
	return amqp.Table{"x-dead-letter-exchange": exchange}, c.consumeNoAck(c.boundQueue(exchange, ""))
}

func (c *client) consumeWith(queue, tag string, arguments amqp.Table) <-chan amqp.Delivery {
	c.t.Helper()
	deliveries, err := c.Consume(queue, tag, false, false, false, false, arguments)
	must(c.t, err)
	return deliveries
}

// awaitGet polls for a message that reaches the queue by a detour, and leaves it unacknowledged.
func (c *client) awaitGet(queue string) (delivery amqp.Delivery) {
	c.t.Helper()
	eventually(c.t, "a message in the queue", func() (found bool) {
		var err error
		delivery, found, err = c.Get(queue, false)
		must(c.t, err)
		return found
	}, true)
	return delivery
}

// publishConfirmed puts the channel in confirm mode, and tells an ack from a nack.
func (c *client) publishConfirmed(exchange, key string, message amqp.Publishing) (acked bool) {
	c.t.Helper()
	must(c.t, c.Confirm(false))
	confirmation, err := c.PublishWithDeferredConfirm(exchange, key, false, false, message)
	must(c.t, err)
	limit, cancel := context.WithTimeout(c.t.Context(), patience)
	defer cancel()
	acked, err = confirmation.WaitContext(limit)
	must(c.t, err)
	assertEqual(c.t, "channel closed", c.IsClosed(), false)
	return acked
}

// offer enqueues the bodies one confirm at a time, and returns those that were nacked.
func (c *client) offer(queue string, bodies ...string) (nacked []string) {
	c.t.Helper()
	for _, body := range bodies {
		if !c.publishConfirmed("", queue, amqp.Publishing{Body: []byte(body)}) {
			nacked = append(nacked, body)
		}
	}
	return nacked
}

func withHeaders(body string, headers amqp.Table) amqp.Publishing {
	return amqp.Publishing{Body: []byte(body), Headers: headers}
}

// assertNotBefore checks a lower bound only, which no load on the machine can break.
func assertNotBefore(t *testing.T, start time.Time, wait time.Duration) {
	t.Helper()
	const clockRounding = 2 * time.Millisecond
	if elapsed := time.Since(start); elapsed < wait-clockRounding {
		t.Fatalf("happened after %v, want no sooner than %v", elapsed, wait)
	}
}
