package conformance

import (
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

func invalidArgument(cause methodID, name, queue, reason string) refusal {
	return preconditionFailed(cause, "invalid arg '"+name+"' for "+theQueue(queue)+": "+reason)
}

func foreignArgument(cause methodID, name, queue, queueType string) refusal {
	return preconditionFailed(cause, "invalid arg '"+name+"' for "+theQueue(queue)+" of queue type rabbit_"+queueType+"_queue")
}

func (c *client) tryDeclare(queue, queueType string, arguments ...amqp.Table) error {
	typed := merged(amqp.Table{"x-queue-type": queueType}, merged(arguments...))
	return errorOf(c.newChannel().QueueDeclare(queue, true, false, false, false, typed))
}

func TestInvalidQueueArguments(t *testing.T) {
	onBothQueueTypes(t, func(t *testing.T, c *client, queueType string) {
		queue := queueName(t)
		for _, test := range []struct {
			onlyFor, name string
			value         any
			reason        string
		}{
			{"", "x-message-ttl", -1, "{value_negative,-1}"},
			{"", "x-message-ttl", int64(315_360_000_001), "{value_too_large,315360000001}"},
			{"", "x-message-ttl", "1000", `"expected integer, got longstr"`},
			{"", "x-message-ttl", 1000.0, `"expected integer, got double"`},
			{"", "x-message-ttl", nil, `"expected integer, got void"`},
			{"", "x-expires", 0, "{value_zero,0}"},
			{"", "x-expires", -1, "{value_negative,-1}"},
			{"", "x-expires", int64(315_360_000_001), "{value_too_large,315360000001}"},
			{"", "x-expires", true, `"expected integer, got bool"`},
			{"", "x-max-length", -1, "{value_negative,-1}"},
			{"", "x-max-length", float32(1), `"expected integer, got float"`},
			{"", "x-max-length-bytes", -1, "{value_negative,-1}"},
			{"", "x-overflow", "drop-tail", "invalid_overflow"},
			{"", "x-overflow", int32(1), "{unacceptable_type,signedint}"},
			{"", "x-dead-letter-routing-key", "key", "routing_key_but_no_dlx_defined"},
			{"", "x-dead-letter-routing-key", int64(1), "{unacceptable_type,long}"},
			{"", "x-single-active-consumer", "true", "{unacceptable_type,longstr}"},
			{"", "x-queue-leader-locator", "nearest", "invalid_queue_locator_arg"},
			{classic, "x-max-priority", 256, "{max_value_exceeded,256}"},
			{classic, "x-max-priority", -1, "{value_negative,-1}"},
			{classic, "x-max-priority", "5", `"expected integer, got longstr"`},
			{classic, "x-queue-mode", "eager", `"unsupported queue mode 'eager'"`},
			{classic, "x-queue-version", 3, `"unsupported queue version '3'"`},
			{classic, "x-queue-type", "ring", `"unsupported queue type 'ring'"`},
			{classic, "x-queue-type", int32(1), "{unacceptable_type,signedint}"},
			{quorum, "x-dead-letter-strategy", "exactly-once", "invalid_dlx_strategy"},
			{quorum, "x-quorum-initial-group-size", 0, "{value_zero,0}"},
			{quorum, "x-max-in-memory-length", -1, "{value_negative,-1}"},
		} {
			if test.onlyFor != "" && test.onlyFor != queueType {
				continue
			}
			if c.tryDeclare(queue, queueType, amqp.Table{test.name: test.value}) == nil {
				t.Fatalf("%s of %#v was accepted", test.name, test.value)
			}
			c.expectRefusal(invalidArgument(queueDeclare, test.name, queue, test.reason))
		}
		_ = c.tryDeclare(queue, queueType, amqp.Table{"x-dead-letter-exchange": int32(1)})
		c.expectRefusal(preconditionFailed(queueDeclare, "invalid type 'signedint' for arg 'x-dead-letter-exchange' in "+theQueue(queue)))
		assertEqual(t, "queue exists", c.queueExists(queue), false)
	})
}

func TestArgumentsOfAnotherQueueType(t *testing.T) {
	foreign := map[string]amqp.Table{
		classic: {
			"x-delivery-limit": 1, "x-dead-letter-strategy": "at-least-once", "x-quorum-initial-group-size": 1,
			"x-max-age": "1D", "x-stream-max-segment-size-bytes": 1000, "x-initial-cluster-size": 1,
		},
		quorum: {"x-max-priority": 5, "x-queue-mode": "lazy", "x-queue-version": 2, "x-max-age": "1D"},
	}
	onBothQueueTypes(t, func(t *testing.T, c *client, queueType string) {
		queue := queueName(t)
		for name, value := range foreign[queueType] {
			if c.tryDeclare(queue, queueType, amqp.Table{name: value}) == nil {
				t.Fatalf("%s was accepted", name)
			}
			c.expectRefusal(foreignArgument(queueDeclare, name, queue, queueType))
		}
		c.declareNamedQueue(queue, queueType)
		_, _ = c.Consume(queue, "", false, false, false, false, amqp.Table{"x-stream-offset": "first"})
		c.expectRefusal(foreignArgument(basicConsume, "x-stream-offset", queue, queueType))
	})
}

func TestIntegerArgumentsOfEveryWidthApply(t *testing.T) {
	t.Parallel()
	c := connect(t)
	for _, one := range []any{int8(1), uint8(1), int16(1), uint16(1), int32(1), uint32(1), int64(1)} {
		queue := c.declareQueueOf(classic, amqp.Table{"x-max-length": one})
		c.enqueue(queue, "1", "2")
		c.expectDrained(queue, "2")
	}
}

func TestRedeclareComparesEachFeaturesArgument(t *testing.T) {
	t.Parallel()
	c := connect(t)
	for _, test := range []struct {
		queueType, name      string
		current, received    any
		currentText, newText string
	}{
		{classic, "x-message-ttl", 1, 2, "'1'", "'2'"},
		{classic, "x-expires", anHour, anHour + 1, "'3600000'", "'3600001'"},
		{classic, "x-max-length-bytes", 1, 2, "'1'", "'2'"},
		{classic, "x-max-priority", 1, 2, "'1'", "'2'"},
		{classic, "x-overflow", "drop-head", "reject-publish", "'drop-head'", "'reject-publish'"},
		{classic, "x-dead-letter-exchange", "a", "b", "'a'", "'b'"},
		{classic, "x-dead-letter-routing-key", "a", "b", "'a'", "'b'"},
		{classic, "x-single-active-consumer", true, false, "'true'", "'false'"},
		{classic, "x-queue-type", classic, quorum, "'classic'", "'quorum'"},
		{quorum, "x-delivery-limit", 1, 2, "'1'", "'2'"},
		{quorum, "x-dead-letter-strategy", "at-most-once", "at-least-once", "'at-most-once'", "'at-least-once'"},
	} {
		queue, common := queueName(t), amqp.Table{"x-dead-letter-exchange": ""}
		for range 2 {
			must(t, c.tryDeclare(queue, test.queueType, common, amqp.Table{test.name: test.current}))
		}
		if c.tryDeclare(queue, test.queueType, common, amqp.Table{test.name: test.received}) == nil {
			t.Fatalf("another %s was accepted", test.name)
		}
		c.expectRefusal(inequivalent(queueDeclare, test.name, theQueue(queue), test.newText, test.currentText))
	}
}

func TestUnknownConsumerArgumentsAreIgnored(t *testing.T) {
	t.Parallel()
	c := connect(t)
	c.expectDeliveries(c.consumeWith(c.filledQueue(1), "", amqp.Table{"x-unknown": 1, "x-cancel-on-ha-failover": true}), "1")
}

func TestStreamQueuesAreRefusedClearly(t *testing.T) {
	t.Parallel()
	skipUnlessLeveret(t, "RabbitMQ has streams")
	c, queue := connect(t), queueName(t)
	_ = c.tryDeclare(queue, "stream")
	refused := receive(t, c.tap.refusals)
	assertRefusal(t, refused, preconditionFailed(queueDeclare, anyEnding))
	assertEqual(t, refused.text+" names the type", strings.Contains(refused.text, "stream"), true)
	assertEqual(t, "queue exists", c.queueExists(queue), false)
}
