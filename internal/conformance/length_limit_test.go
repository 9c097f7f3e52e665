package conformance

import (
	"fmt"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

func maxLength(count int) amqp.Table { return amqp.Table{"x-max-length": count} }
func maxBytes(size int) amqp.Table   { return amqp.Table{"x-max-length-bytes": size} }
func overflow(mode string) amqp.Table {
	return amqp.Table{"x-overflow": mode}
}

func TestFullQueueDropsItsHead(t *testing.T) {
	onBothQueueTypes(t, func(t *testing.T, c *client, queueType string) {
		toSink, dead := c.deadLetterSink()
		for _, mode := range []amqp.Table{nil, overflow("drop-head")} {
			queue := c.declareQueueOf(queueType, toSink, maxLength(2), mode)
			assertEqual(t, "nacked", c.offer(queue, numbered(5)...), nil)
			c.expectDeliveries(dead, "1", "2", "3")
			c.expectDrained(queue, "4", "5")
		}
	})
}

func TestByteLimitCountsOnlyBodies(t *testing.T) {
	onBothQueueTypes(t, func(_ *testing.T, c *client, queueType string) {
		queue := c.declareQueueOf(queueType, maxBytes(6))
		for _, body := range []string{"a", "bb", "ccc", ""} {
			c.publishConfirmed("", queue, withHeaders(body, amqp.Table{"padding": "longer than the limit"}))
		}
		c.expectDrained(queue, "a", "bb", "ccc", "")
		c.offer(queue, "a", "bb", "ccc", "ddd")
		c.expectDrained(queue, "ccc", "ddd")
		c.offer(queue, "a", "too large")
		c.expectDrained(queue)
	})
}

func TestWhicheverLimitIsReachedFirstApplies(t *testing.T) {
	t.Parallel()
	c := connect(t)
	queue := c.declareQueueOf(classic, maxLength(2), maxBytes(4))
	c.enqueue(queue, "1", "2", "3")
	c.expectDrained(queue, "2", "3")
	c.enqueue(queue, "111", "222")
	c.expectDrained(queue, "222")
}

func TestLimitOfZeroReachesOnlyAWaitingConsumer(t *testing.T) {
	t.Parallel()
	c := connect(t)
	queue := c.declareQueueOf(classic, maxLength(0))
	c.offer(queue, "dropped")
	deliveries := c.consume(queue, "")
	c.enqueue(queue, "delivered")
	c.expectDeliveries(deliveries, "delivered")
}

func TestRejectingLimitOfZeroRejectsDespiteAWaitingConsumer(t *testing.T) {
	t.Parallel()
	c := connect(t)
	queue := c.declareQueueOf(classic, maxLength(0), overflow("reject-publish"))
	c.consume(queue, "")
	assertEqual(t, "nacked", c.offer(queue, "x"), []string{"x"})
}

func TestUnackedMessagesCountOnlyOnceRequeued(t *testing.T) {
	t.Parallel()
	for name, limit := range map[string]amqp.Table{"length": maxLength(2), "bytes": maxBytes(2)} {
		runParallel(t, name, func(t *testing.T) {
			c := connect(t)
			toSink, dead := c.deadLetterSink()
			queue := c.declareQueueOf(classic, toSink, limit)
			c.enqueue(queue, "1")
			held := c.get(queue)
			c.offer(queue, "2", "3")
			c.awaitReady(queue, 2)
			must(t, held.Nack(false, true))
			c.expectDeliveries(dead, "1")
			c.expectDrained(queue, "2", "3")
		})
	}
}

func TestRejectPublishNacksUntilThereIsRoom(t *testing.T) {
	t.Parallel()
	c := connect(t)
	sink := c.declareQueue()
	queue := c.declareQueueOf(classic, deadLetterTo(sink), maxLength(2), overflow("reject-publish"))
	assertEqual(t, "nacked", c.offer(queue, "1", "2", "3", "4"), []string{"3", "4"})
	held := c.get(queue)
	assertEqual(t, "nacked", c.offer(queue, "5", "6"), []string{"6"})

	// A requeue may exceed the limit.
	must(t, held.Nack(false, true))
	c.expectDrained(queue, "1*", "2", "5")
	c.expectDrained(sink)
}

func TestRejectPublishByBytesLetsSmallerMessagesIn(t *testing.T) {
	t.Parallel()
	c := connect(t)
	queue := c.declareQueueOf(classic, maxBytes(4), overflow("reject-publish"))
	assertEqual(t, "nacked", c.offer(queue, "large", "aaa", "bb", "c", "d", ""), []string{"large", "bb", "d"})
	c.expectDrained(queue, "aaa", "c", "")
}

func TestRejectPublishIsSilentWithoutConfirms(t *testing.T) {
	t.Parallel()
	c, r := connect(t), connectRaw(t)
	queue := c.declareQueueOf(classic, maxLength(1), overflow("reject-publish"))
	r.write(mandatoryFrames("", queue, "1"), mandatoryFrames("", queue, "2"))
	assertEqual(t, "kept", string(r.get(queue).body), "1")
	r.roundTrip(1)
	c.expectDrained(queue)
}

func TestRejectPublishDLXNacksAndDeadLettersTheNewcomer(t *testing.T) {
	t.Parallel()
	c := connect(t)
	toSink, dead := c.deadLetterSink()
	queue := c.declareQueueOf(classic, toSink, maxLength(1), overflow("reject-publish-dlx"))
	assertEqual(t, "nacked", c.offer(queue, "1", "2"), []string{"2"})
	letter := receive(t, dead)
	assertEqual(t, "dead letter", label(letter), "2")
	assertEqual(t, "deaths", deathsOf(t, letter), []amqp.Table{death(queue, "maxlen", 1, "", queue)})
	c.expectDrained(queue, "1")
}

func TestOneFullQueueNacksAMessageThatOthersKeep(t *testing.T) {
	t.Parallel()
	c := connect(t)
	exchange := c.declareExchange("fanout")
	roomy := []string{c.boundQueue(exchange, ""), c.boundQueue(exchange, "")}
	for range 2 {
		c.bind(c.declareQueueOf(classic, maxLength(1), overflow("reject-publish")), exchange, "", nil)
	}
	assertEqual(t, "first acked", c.publishConfirmed(exchange, "", withHeaders("1", nil)), true)
	assertEqual(t, "second acked", c.publishConfirmed(exchange, "", withHeaders("2", nil)), false)
	for _, queue := range roomy {
		c.expectDrained(queue, "1", "2")
	}
}

func TestPipelinedAcksAndNacksDoNotCoverEachOther(t *testing.T) {
	t.Parallel()
	c, r := connect(t), connectRawConfirming(t)
	full, roomy := c.declareQueueOf(classic, maxLength(0), overflow("reject-publish")), c.declareQueue()
	pending := map[uint64]methodID{}
	for tag := uint64(1); tag <= 300; tag += 3 {
		r.write(mandatoryFrames("", full, "x"), mandatoryFrames("", roomy, "x"), mandatoryFrames("", roomy, "x"))
		pending[tag], pending[tag+1], pending[tag+2] = basicNack, basicAck, basicAck
	}
	for len(pending) > 0 {
		frame := r.next()
		fields := frame.fields()
		last, coversEarlier := fields.longLong(), fields.octet()&multiple != 0
		for tag, want := range pending {
			if tag == last || coversEarlier && tag < last {
				assertEqual(t, fmt.Sprint("answer to publish ", tag), frame.method(), want)
				delete(pending, tag)
			}
		}
	}
}

// RabbitMQ's quorum queues may overshoot the limit, so this leaves open which publish is the first nacked.
func TestFullQuorumQueueRejectsPublishes(t *testing.T) {
	t.Parallel()
	c := connect(t)
	queue := c.declareQueueOf(quorum, maxLength(2), overflow("reject-publish"))
	assertEqual(t, "nacked", c.offer(queue, "1", "2"), nil)
	eventually(t, "nacked", func() int { return len(c.offer(queue, "extra")) }, 1)
	assertEqual(t, "oldest", c.drain(queue)[:2], []string{"1", "2"})
	eventually(t, "nacked", func() int { return len(c.offer(queue, "again")) }, 0)
}

func TestQuorumQueueTakesRejectPublishDLXForDropHead(t *testing.T) {
	t.Parallel()
	c := connect(t)
	queue := c.declareQueueOf(quorum, maxLength(1), overflow("reject-publish-dlx"))
	assertEqual(t, "nacked", c.offer(queue, "1", "2", "3"), nil)
	c.expectDrained(queue, "3")
}
