package conformance

import (
	"strconv"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

func expiring(body string, lifetime int) amqp.Publishing {
	return amqp.Publishing{Body: []byte(body), Expiration: strconv.Itoa(lifetime)}
}

func messageTTL(lifetime int64) amqp.Table { return amqp.Table{"x-message-ttl": lifetime} }

func TestQueueTTLExpiresMessagesUnprompted(t *testing.T) {
	onBothQueueTypes(t, func(t *testing.T, c *client, queueType string) {
		toSink, dead := c.deadLetterSink()
		queue := c.declareQueueOf(queueType, toSink, messageTTL(moment))
		// The second round needs a timer that was rearmed after the queue ran empty.
		for range 2 {
			start := time.Now()
			c.enqueue(queue, "1", "2", "3")
			c.expectDeliveries(dead, "1", "2", "3")
			assertNotBefore(t, start, milliseconds(moment))
		}
		c.expectDrained(queue)
	})
}

func TestExpiredMessagesVanishWithoutADeadLetterExchange(t *testing.T) {
	onBothQueueTypes(t, func(_ *testing.T, c *client, queueType string) {
		queue := c.declareQueueOf(queueType)
		c.publishMessage("", queue, expiring("brief", moment))
		c.offer(queue, "lasting")
		c.awaitReady(queue, 1)
		c.expectDrained(queue, "lasting")
	})
}

func TestTheShorterOfBothTTLsApplies(t *testing.T) {
	onBothQueueTypes(t, func(_ *testing.T, c *client, queueType string) {
		toSink, dead := c.deadLetterSink()
		c.publishMessage("", c.declareQueueOf(queueType, toSink, messageTTL(anHour)), expiring("message's", moment))
		c.expectDeliveries(dead, "message's")
		c.publishMessage("", c.declareQueueOf(queueType, toSink, messageTTL(moment)), expiring("queue's", anHour))
		c.expectDeliveries(dead, "queue's")
	})
}

func TestZeroTTLReachesOnlyAWaitingConsumer(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		arguments  amqp.Table
		expiration string
	}{
		"queue":   {messageTTL(0), ""},
		"message": {nil, "0"},
	} {
		runParallel(t, name, func(t *testing.T) {
			c := connect(t)
			toSink, dead := c.deadLetterSink()
			queue := c.declareQueueOf(classic, toSink, test.arguments)
			publish := func(body string) {
				c.publishMessage("", queue, amqp.Publishing{Body: []byte(body), Expiration: test.expiration})
			}
			publish("no consumer")
			c.expectDeliveries(dead, "no consumer")

			must(t, c.Qos(1, 0, false))
			deliveries := c.consume(queue, "")
			publish("delivered")
			publish("busy consumer")
			c.expectDeliveries(dead, "busy consumer")
			delivered := receive(t, deliveries)
			assertEqual(t, "delivery", label(delivered), "delivered")
			must(t, delivered.Nack(false, true))
			c.expectDeliveries(dead, "delivered")
		})
	}
}

func TestZeroTTLIsConfirmedAndNotReturned(t *testing.T) {
	t.Parallel()
	queue, r := connect(t).declareQueueOf(classic, messageTTL(0)), connectRawConfirming(t)
	r.write(mandatoryFrames("", queue, "1"))
	assertEqual(t, "returns", r.awaitConfirms(1), nil)
}

func TestMessagesExpireOnlyAtTheHead(t *testing.T) {
	onBothQueueTypes(t, func(t *testing.T, c *client, queueType string) {
		toSink, dead := c.deadLetterSink()
		queue := c.declareQueueOf(queueType, toSink)
		c.enqueue(queue, "head")
		c.publishMessage("", queue, expiring("hidden", 1))
		c.offer(queue, "tail")
		time.Sleep(milliseconds(moment))
		c.awaitReady(queue, 3)

		assertEqual(t, "first", label(c.get(queue)), "head")
		c.expectDeliveries(dead, "hidden")
		c.expectDrained(queue, "tail")
	})
}

func TestExpiredMessageBehindTheHeadIsNotDelivered(t *testing.T) {
	onBothQueueTypes(t, func(_ *testing.T, c *client, queueType string) {
		queue := c.declareQueueOf(queueType)
		c.enqueue(queue, "head")
		c.publishMessage("", queue, expiring("hidden", 1))
		c.offer(queue, "tail")
		time.Sleep(milliseconds(moment))
		c.expectDeliveries(c.consume(queue, ""), "head", "tail")
	})
}

func TestExpiryTimerFollowsTheHead(t *testing.T) {
	t.Parallel()
	for name, removeHead := range map[string]func(c *client, queue string){
		"get":   func(c *client, queue string) { c.get(queue) },
		"purge": func(c *client, queue string) { c.purge(queue) },
		"consume": func(c *client, queue string) {
			must(c.t, c.Qos(1, 0, false))
			receive(c.t, c.consume(queue, ""))
		},
	} {
		runParallel(t, name, func(t *testing.T) {
			c := connect(t)
			toSink, dead := c.deadLetterSink()
			queue := c.declareQueueOf(classic, toSink)
			c.publishConfirmed("", queue, expiring("late", anHour))
			removeHead(c, queue)
			c.publishMessage("", queue, expiring("soon", moment))
			c.publishMessage("", queue, expiring("next", 2*moment))
			c.expectDeliveries(dead, "soon", "next")
		})
	}
}

func TestUnackedMessageExpiresOnlyOnceRequeued(t *testing.T) {
	t.Parallel()
	c := connect(t)
	toSink, dead := c.deadLetterSink()
	queue := c.declareQueueOf(classic, toSink, messageTTL(moment))
	must(t, c.Qos(1, 0, false))
	deliveries := c.consume(queue, "")
	c.enqueue(queue, "held", "waiting")
	held := receive(t, deliveries)
	c.expectDeliveries(dead, "waiting")

	// A requeue that restarted the clock would hand it to the idle consumer again.
	must(t, held.Nack(false, true))
	c.expectDeliveries(dead, "held")
}

func TestEachQueueExpiresItsOwnCopy(t *testing.T) {
	t.Parallel()
	c := connect(t)
	toSink, dead := c.deadLetterSink()
	exchange := c.declareExchange("fanout")
	c.bind(c.declareQueueOf(classic, toSink, messageTTL(1)), exchange, "", nil)
	lasting := c.boundQueue(exchange, "")
	c.publishMessage(exchange, "", expiring("x", anHour))
	c.expectDeliveries(dead, "x")
	delivery := c.get(lasting)
	assertEqual(t, "headers", delivery.Headers, nil)
	assertEqual(t, "expiration", delivery.Expiration, strconv.Itoa(anHour))
}

func TestLongTTLsDoNotWrapAround(t *testing.T) {
	const celerysLongest, tenYears = 1 << 27 * 1000, 315_360_000_000
	onBothQueueTypes(t, func(_ *testing.T, c *client, queueType string) {
		for _, lifetime := range []int64{1 << 31, 1<<32 + 1, celerysLongest, tenYears} {
			queue := c.declareQueueOf(queueType, messageTTL(lifetime), amqp.Table{"x-expires": lifetime})
			c.publishMessage("", queue, amqp.Publishing{Body: []byte("own"), Expiration: strconv.FormatInt(lifetime, 10)})
			c.offer(queue, "queue's")
			time.Sleep(milliseconds(10))
			c.expectDrained(queue, "own", "queue's")
		}
	})
}

func TestInvalidExpiration(t *testing.T) {
	t.Parallel()
	c := connect(t)
	for expiration, reason := range map[string]string{
		"soon":                    "no_integer",
		"1.5":                     `{leftover_string,".5"}`,
		"10ms":                    `{leftover_string,"ms"}`,
		"-1":                      "{value_negative,-1}",
		"315360000001":            "{value_too_large,315360000001}",
		"99999999999999999999999": "{value_too_large," + anyEnding,
	} {
		// It is checked even when no queue would take the message.
		c.newChannel().publishMessage("", uniqueName(), amqp.Publishing{Expiration: expiration})
		c.expectRefusal(preconditionFailed(basicPublish, "invalid expiration '"+expiration+"': "+reason))
	}
}

func TestEmptyExpirationIsInvalid(t *testing.T) {
	t.Parallel()
	r := connectRaw(t)
	r.write(messageFrames(1, uniqueName(), encode(uint16(1<<8), ""), "x"))
	r.expectRefusal(preconditionFailed(basicPublish, "invalid expiration '': no_integer"))
}

func TestExpirationMayHaveASignAndLeadingZeros(t *testing.T) {
	t.Parallel()
	c := connect(t)
	toSink, dead := c.deadLetterSink()
	c.publishMessage("", c.declareQueueOf(classic, toSink), amqp.Publishing{Expiration: "+007"})
	assertEqual(t, "original expiration", deathsOf(t, receive(t, dead))[0]["original-expiration"], "7")
}
