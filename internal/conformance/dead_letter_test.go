package conformance

import (
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// death is an x-death entry without its time.
func death(queue, reason string, count int64, exchange string, keys ...any) amqp.Table {
	return amqp.Table{"queue": queue, "reason": reason, "count": count, "exchange": exchange, "routing-keys": keys}
}

// deathsOf returns the x-death entries, after checking and removing their times.
func deathsOf(t *testing.T, delivery amqp.Delivery) (deaths []amqp.Table) {
	t.Helper()
	entries, _ := delivery.Headers["x-death"].([]any)
	if len(entries) == 0 {
		t.Fatalf("no x-death in %v", delivery.Headers)
	}
	for _, entry := range entries {
		fields, _ := entry.(amqp.Table)
		if when, _ := fields["time"].(time.Time); time.Since(when).Abs() > time.Hour {
			t.Fatalf("no recent time in %#v", entry)
		}
		fields = merged(fields)
		delete(fields, "time")
		deaths = append(deaths, fields)
	}
	return deaths
}

func deathSummary(firstOrLast, queue, reason, exchange string) amqp.Table {
	prefix := "x-" + firstOrLast + "-death-"
	return amqp.Table{prefix + "queue": queue, prefix + "reason": reason, prefix + "exchange": exchange}
}

// headersBesideDeaths leaves out the count too, which only quorum queues add.
func headersBesideDeaths(delivery amqp.Delivery) amqp.Table {
	headers := merged(delivery.Headers)
	delete(headers, "x-death")
	delete(headers, "x-delivery-count")
	return headers
}

func (c *client) rejectNext(queue string) {
	c.t.Helper()
	must(c.t, c.awaitGet(queue).Reject(false))
}

func TestDeadLetterRecordsWhyAndWhere(t *testing.T) {
	onBothQueueTypes(t, func(t *testing.T, c *client, queueType string) {
		toSink, dead := c.deadLetterSink()
		for reason, cause := range map[string]amqp.Table{"rejected": nil, "expired": messageTTL(1), "maxlen": maxLength(0)} {
			exchange, queue := c.declareExchange("fanout"), c.declareQueueOf(queueType, toSink, cause)
			c.bind(queue, exchange, "", nil)
			c.publishMessage(exchange, "key", withHeaders(reason, amqp.Table{"own": int16(1)}))
			if cause == nil {
				c.rejectNext(queue)
			}
			letter := receive(t, dead)
			assertEqual(t, "body", label(letter), reason)
			assertEqual(t, "exchange", any(letter.Exchange), toSink["x-dead-letter-exchange"])
			assertEqual(t, "routing key", letter.RoutingKey, "key")
			assertEqual(t, "deaths", deathsOf(t, letter), []amqp.Table{death(queue, reason, 1, exchange, "key")})
			assertEqual(t, "other headers", headersBesideDeaths(letter), merged(amqp.Table{"own": int16(1)},
				deathSummary("first", queue, reason, exchange), deathSummary("last", queue, reason, exchange)))
		}
	})
}

func TestDeadLetterKeepsEveryPropertyButItsExpiration(t *testing.T) {
	onBothQueueTypes(t, func(t *testing.T, c *client, queueType string) {
		toSink, dead := c.deadLetterSink()
		queue := c.declareQueueOf(queueType, toSink)
		c.publishMessage("", queue, amqp.Publishing{
			ContentType: "a", ContentEncoding: "b", DeliveryMode: 2, Priority: 3, CorrelationId: "c", ReplyTo: "d",
			Expiration: "3600000", MessageId: "e", Timestamp: time.Unix(4, 0), Type: "f", UserId: brokerURI(t).Username,
			AppId: "g", Body: make([]byte, 3*defaultFrameMax),
		})
		want := c.awaitGet(queue)
		must(t, want.Reject(false))
		got := receive(t, dead)
		assertEqual(t, "deaths", deathsOf(t, got),
			[]amqp.Table{merged(death(queue, "rejected", 1, "", queue), amqp.Table{"original-expiration": "3600000"})})
		want.Expiration, want.Headers = "", got.Headers
		want.Exchange, want.ConsumerTag, want.DeliveryTag = got.Exchange, got.ConsumerTag, got.DeliveryTag
		assertEqual(t, "dead letter", got, want)
	})
}

func TestMultipleNackDeadLettersInOrder(t *testing.T) {
	onBothQueueTypes(t, func(t *testing.T, c *client, queueType string) {
		toSink, dead := c.deadLetterSink()
		queue := c.declareQueueOf(queueType, toSink)
		c.enqueue(queue, numbered(50)...)
		c.expectDeliveries(c.consume(queue, ""), numbered(50)...)
		must(t, c.Nack(50, true, false))
		c.expectDeliveries(dead, numbered(50)...)
	})
}

func TestMessagesThatDieTogetherKeepTheirOwnHistories(t *testing.T) {
	onBothQueueTypes(t, func(t *testing.T, c *client, queueType string) {
		toSink, dead := c.deadLetterSink()
		one, other, queue := c.declareExchange("fanout"), c.declareExchange("fanout"), c.declareQueueOf(queueType, toSink)
		c.bind(queue, one, "", nil)
		c.bind(queue, other, "", nil)
		routes := []struct{ exchange, key, expiration string }{
			{one, "a", ""}, {one, "a", ""}, {one, "b", ""}, {other, "b", ""}, {other, "b", "3600000"}, {other, "b", ""},
		}
		var last amqp.Delivery
		for i, route := range routes {
			c.publishMessage(route.exchange, route.key, amqp.Publishing{Expiration: route.expiration, Headers: amqp.Table{"n": int32(i)}})
			last = c.awaitGet(queue)
		}
		must(t, last.Nack(true, false))
		for range routes {
			letter := receive(t, dead)
			route := routes[letter.Headers["n"].(int32)]
			want := death(queue, "rejected", 1, route.exchange, route.key)
			if route.expiration != "" {
				want["original-expiration"] = route.expiration
			}
			assertEqual(t, "deaths", deathsOf(t, letter), []amqp.Table{want})
		}
	})
}

func TestAckPurgeAndDeleteDeadLetterNothing(t *testing.T) {
	t.Parallel()
	c := connect(t)
	toSink, dead := c.deadLetterSink()
	queue := c.declareQueueOf(classic, toSink)
	c.enqueue(queue, "acked", "purged")
	must(t, c.get(queue).Ack(false))
	c.purge(queue)
	c.enqueue(queue, "rejected too late", "deleted")
	held := c.get(queue)
	must(t, errorOf(c.QueueDelete(queue, false, false, false)))
	must(t, held.Reject(false))
	c.enqueue(c.declareQueueOf(classic, toSink, maxLength(0)), "marker")
	c.expectDeliveries(dead, "marker")
}

func TestDeadLetterExchangeIsLookedUpAtEachDeath(t *testing.T) {
	t.Parallel()
	c, exchange := connect(t), exchangeName(t)
	queue := c.declareQueueOf(classic, amqp.Table{"x-dead-letter-exchange": exchange})
	c.enqueue(queue, "lost")
	c.rejectNext(queue)
	c.expectDrained(queue)

	// Being internal keeps out only clients.
	must(t, c.ExchangeDeclare(exchange, "fanout", false, false, true, false, nil))
	dead := c.consumeNoAck(c.boundQueue(exchange, ""))
	c.enqueue(queue, "found")
	c.rejectNext(queue)
	c.expectDeliveries(dead, "found")
}

func TestDeadLetterRoutingKeys(t *testing.T) {
	t.Parallel()
	copies := amqp.Table{"CC": []any{"cc"}, "BCC": []any{"bcc"}}
	for name, test := range map[string]struct {
		arguments amqp.Table
		reached   []string
		missed    []string
	}{
		"original": {nil, []string{"key", "cc", "bcc"}, []string{"new"}},
		"replaced": {amqp.Table{"x-dead-letter-routing-key": "new"}, []string{"new"}, []string{"key", "cc", "bcc"}},
		"emptied":  {amqp.Table{"x-dead-letter-routing-key": ""}, []string{""}, []string{"key", "cc", "bcc"}},
	} {
		runParallel(t, name, func(t *testing.T) {
			c := connect(t)
			front, back := c.declareExchange("direct"), c.declareExchange("direct")
			queue := c.declareQueueOf(classic, amqp.Table{"x-dead-letter-exchange": back}, test.arguments)
			c.bind(queue, front, "key", nil)
			missed := c.boundQueue(back, test.missed...)
			var reached []string
			for _, key := range test.reached {
				reached = append(reached, c.boundQueue(back, key))
			}
			c.publishMessage(front, "key", withHeaders("x", copies))
			c.rejectNext(queue)
			for _, sink := range reached {
				letter := c.awaitGet(sink)
				assertEqual(t, "routing key", letter.RoutingKey, test.reached[0])
				assertEqual(t, "deaths", deathsOf(t, letter), []amqp.Table{death(queue, "rejected", 1, front, "key", "cc")})
				assertEqual(t, "CC", letter.Headers["CC"], copies["CC"])
				assertEqual(t, "BCC", letter.Headers["BCC"], nil)
			}
			c.expectDrained(missed)
		})
	}
}

func TestDeadLettersAreRoutedByTheirDeathHeaders(t *testing.T) {
	t.Parallel()
	c := connect(t)
	exchange, sink := c.declareExchange("headers"), c.declareQueue()
	c.bind(sink, exchange, "", amqp.Table{"x-match": "all-with-x", "x-first-death-reason": "rejected"})
	queue := c.declareQueueOf(classic, amqp.Table{"x-dead-letter-exchange": exchange}, maxLength(1))
	c.enqueue(queue, "pushed out", "rejected")
	c.rejectNext(queue)
	assertEqual(t, "dead letter", label(c.awaitGet(sink)), "rejected")
}

func TestUnroutableDeadLetterTakesTheAlternateExchange(t *testing.T) {
	t.Parallel()
	c := connect(t)
	alternate := c.declareExchange("fanout")
	dead := c.consumeNoAck(c.boundQueue(alternate, ""))
	exchange := c.declareExchangeWith("direct", alternateTo(alternate))
	c.enqueue(c.declareQueueOf(classic, amqp.Table{"x-dead-letter-exchange": exchange}, maxLength(0)), "x")
	assertEqual(t, "exchange", receive(t, dead).Exchange, exchange)
}

func TestRetryLoopCountsDeathsByQueueAndReason(t *testing.T) {
	onBothQueueTypes(t, func(t *testing.T, c *client, queueType string) {
		work, exchange := queueName(t), c.declareExchange("fanout")
		wait := c.declareQueueOf(queueType, deadLetterTo(work), messageTTL(1))
		c.declareNamedQueue(work, queueType, deadLetterTo(wait))
		c.bind(work, exchange, "", nil)
		deliveries := c.consume(work, "")
		c.publish(exchange, "key", "x")
		delivery := receive(t, deliveries)
		for round := range int64(3) {
			must(t, delivery.Reject(false))
			delivery = receive(t, deliveries)
			// The latest comes first, and each keeps the route of its first time.
			assertEqual(t, "deaths", deathsOf(t, delivery), []amqp.Table{
				death(wait, "expired", round+1, "", wait), death(work, "rejected", round+1, exchange, "key"),
			})
			assertEqual(t, "other headers", headersBesideDeaths(delivery),
				merged(deathSummary("first", work, "rejected", exchange), deathSummary("last", wait, "expired", "")))
			if queueType == classic { // RabbitMQ's quorum queues remember the rejection.
				assertEqual(t, "redelivered", delivery.Redelivered, false)
			}
		}
	})
}

func TestOneQueueHasAnEntryForEachReason(t *testing.T) {
	t.Parallel()
	c, first := connect(t), queueName(t)
	second := c.declareQueueOf(classic, deadLetterTo(first))
	c.declareNamedQueue(first, classic, deadLetterTo(second))
	c.publishMessage("", first, expiring("x", 1))
	c.rejectNext(second)
	c.rejectNext(first)
	c.rejectNext(second)
	assertEqual(t, "deaths", deathsOf(t, c.awaitGet(first)), []amqp.Table{
		death(second, "rejected", 2, "", second),
		death(first, "rejected", 1, "", first),
		merged(death(first, "expired", 1, "", first), amqp.Table{"original-expiration": "1"}),
	})
}

func TestRejectedMessageMayReturnToItsOwnQueue(t *testing.T) {
	onBothQueueTypes(t, func(t *testing.T, c *client, queueType string) {
		queue := c.declareQueueOf(queueType, amqp.Table{"x-dead-letter-exchange": ""})
		c.enqueue(queue, "x")
		for range 3 {
			c.rejectNext(queue)
		}
		assertEqual(t, "deaths", deathsOf(t, c.awaitGet(queue)), []amqp.Table{death(queue, "rejected", 3, "", queue)})
	})
}

func TestCycleWithoutARejectionIsCutOnlyForTheQueueThatClosesIt(t *testing.T) {
	t.Parallel()
	for name, cause := range map[string]amqp.Table{"expired": messageTTL(1), "maxlen": maxLength(0)} {
		runParallel(t, name, func(t *testing.T) {
			c := connect(t)
			exchange := c.declareExchange("fanout")
			witness := c.consumeNoAck(c.boundQueue(exchange, ""))
			second := c.declareQueueOf(classic, cause, amqp.Table{"x-dead-letter-exchange": exchange})
			first := c.declareQueueOf(classic, cause, deadLetterTo(second))
			c.bind(first, exchange, "", nil)
			c.bind(second, exchange, "", nil)

			// A rejection before the loop is no licence to go round it.
			entrance := c.declareQueueOf(classic, deadLetterTo(first))
			for _, body := range numbered(5) {
				c.enqueue(entrance, body)
				c.rejectNext(entrance)
				c.expectDeliveries(witness, body)
			}
		})
	}
}

func TestRepublishedDeathHeadersAreNotBelieved(t *testing.T) {
	t.Parallel()
	c := connect(t)
	sink := c.declareQueue()
	queue := c.declareQueueOf(classic, deadLetterTo(sink), maxLength(0))
	apparentCycle := []any{
		merged(death(sink, "expired", 7, "", "old"), amqp.Table{"time": time.Now()}),
		merged(death(queue, "maxlen", 7, "", "old"), amqp.Table{"time": time.Now()}),
	}
	for _, claimed := range []any{apparentCycle, "not an array", []any{int32(1), amqp.Table{"count": "many"}}} {
		headers := merged(amqp.Table{"x-death": claimed}, deathSummary("first", "a", "b", "c"))
		c.publishMessage("", queue, withHeaders("x", headers))
		letter := c.awaitGet(sink)
		assertEqual(t, "deaths", deathsOf(t, letter), []amqp.Table{death(queue, "maxlen", 1, "", queue)})
		assertEqual(t, "other headers", headersBesideDeaths(letter),
			merged(deathSummary("first", queue, "maxlen", ""), deathSummary("last", queue, "maxlen", "")))
	}
}

func TestDeathHeaderOfALivingMessageIsLeftAlone(t *testing.T) {
	t.Parallel()
	c := connect(t)
	queue := c.declareQueueOf(classic, deadLetterTo(uniqueName()))
	headers := amqp.Table{"x-death": []any{death("old", "rejected", 7, "", "old")}}
	c.publishMessage("", queue, withHeaders("x", headers))
	assertEqual(t, "headers", c.get(queue).Headers, headers)
}

var atLeastOnce = amqp.Table{"x-dead-letter-strategy": "at-least-once", "x-overflow": "reject-publish"}

func TestAtLeastOnceDeadLettering(t *testing.T) {
	t.Parallel()
	c := connect(t)
	target := c.declareQueueOf(quorum)
	queue := c.declareQueueOf(quorum, atLeastOnce, deadLetterTo(target), messageTTL(moment))
	c.enqueue(queue, numbered(20)...)
	deliveries := c.consume(target, "")
	assertEqual(t, "deaths", deathsOf(t, receive(t, deliveries)), []amqp.Table{death(queue, "expired", 1, "", queue)})
	c.expectDeliveries(deliveries, numbered(20)[1:]...)
	c.expectDrained(queue)
}

func TestAtLeastOnceKeepsADeadLetterUntilItHasARoute(t *testing.T) {
	t.Parallel()
	skipUnlessLeveret(t, "RabbitMQ tries again only after three minutes")
	c, target := connect(t), queueName(t)
	queue := c.declareQueueOf(quorum, atLeastOnce, deadLetterTo(target))
	c.enqueue(queue, "kept")
	c.rejectNext(queue)
	c.expectDrained(queue)
	c.declareNamedQueue(target, classic)
	c.expectDeliveries(c.consume(target, ""), "kept")
}
