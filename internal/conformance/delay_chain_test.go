package conformance

import (
	"cmp"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// Celery 5.5 and NServiceBus delay a message by routing it down a chain of topic exchanges, one
// for each bit of the delay in seconds. A set bit parks it in a quorum queue with that bit's TTL.
func TestChainOfDelayLevels(t *testing.T) {
	t.Parallel()
	const levels = 28
	c := connect(t)
	next := c.declareExchange("topic")
	deliveries := c.consume(c.boundQueue(next, "#.tasks"), "")
	var lowestQueue string
	for level := range levels {
		exchange, higherBits := c.declareExchange("topic"), strings.Repeat("*.", levels-1-level)
		queue := c.declareQueueOf(quorum, atLeastOnce, messageTTL(1000<<level), amqp.Table{"x-dead-letter-exchange": next})
		c.bind(queue, exchange, higherBits+"1.#", nil)
		must(t, c.ExchangeBind(next, higherBits+"0.#", exchange, false, nil))
		next, lowestQueue = exchange, cmp.Or(lowestQueue, queue)
	}

	start := time.Now()
	c.publish(next, "1."+strings.Repeat("0.", levels-1)+"tasks", "in four years")
	c.publish(next, strings.Repeat("0.", levels-2)+"1.1.tasks", "in three seconds")
	c.publish(next, strings.Repeat("0.", levels)+"tasks", "now")
	assertEqual(t, "first", label(receive(t, deliveries)), "now")
	late := receive(t, deliveries)
	assertEqual(t, "second", string(late.Body), "in three seconds")
	assertNotBefore(t, start, 3*time.Second)
	assertEqual(t, "queues passed", len(deathsOf(t, late)), 2)
	assertEqual(t, "last queue", late.Headers["x-last-death-queue"], any(lowestQueue))
}
