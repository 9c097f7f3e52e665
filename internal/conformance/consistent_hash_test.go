package conformance

import (
	"slices"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

const consistentHash = "x-consistent-hash"

// spread publishes the keys as routing keys and bodies, and returns what each queue got.
func (c *client) spread(exchange string, keys []string, queues ...string) (shares [][]string) {
	c.t.Helper()
	for _, key := range keys {
		c.publish(exchange, key, key)
	}
	for _, queue := range queues {
		shares = append(shares, c.drain(queue))
	}
	return shares
}

func TestHashSendsEachKeyToOneQueueByWeight(t *testing.T) {
	t.Parallel()
	c, keys := connect(t), numbered(300)
	exchange := c.declareExchange(consistentHash)
	light, heavy := c.boundQueue(exchange, "1"), c.boundQueue(exchange, "4")
	shares := c.spread(exchange, keys, light, heavy)
	assertEqual(t, "all keys", slices.Sorted(slices.Values(slices.Concat(shares...))), slices.Sorted(slices.Values(keys)))
	if got := len(shares[0]); got < 25 || got > 100 {
		t.Fatalf("a fifth of the weight got %d of %d keys", got, len(keys))
	}
	assertEqual(t, "second round", c.spread(exchange, keys, light, heavy), shares)
}

func TestNewQueueOnlyTakesKeysFromTheOthers(t *testing.T) {
	t.Parallel()
	c, keys := connect(t), numbered(100)
	exchange := c.declareExchange(consistentHash)
	first, second := c.boundQueue(exchange, "2"), c.boundQueue(exchange, "2")
	before := c.spread(exchange, keys, first, second)
	third := c.boundQueue(exchange, "2")
	after := c.spread(exchange, keys, first, second, third)
	assertEqual(t, "the new queue has keys", len(after[2]) > 0, true)
	for i, share := range before {
		kept := slices.DeleteFunc(slices.Clone(share), func(key string) bool { return slices.Contains(after[2], key) })
		assertEqual(t, "keys kept", after[i], kept)
	}
	must(t, c.QueueUnbind(third, "2", exchange, nil))
	assertEqual(t, "after unbinding", c.spread(exchange, keys, first, second), before)
	must(t, errorOf(c.QueueDelete(first, false, false, false)))
	c.spread(exchange, keys)
	c.expectDrained(second, keys...)
}

func TestHashOfAHeaderOrProperty(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		argument string
		message  func(value string) amqp.Publishing
	}{
		"tenant":         {"hash-header", func(value string) amqp.Publishing { return withHeaders("", amqp.Table{"tenant": value}) }},
		"message_id":     {"hash-property", func(value string) amqp.Publishing { return amqp.Publishing{MessageId: value} }},
		"correlation_id": {"hash-property", func(value string) amqp.Publishing { return amqp.Publishing{CorrelationId: value} }},
		"timestamp": {"hash-property", func(value string) amqp.Publishing {
			return amqp.Publishing{Timestamp: time.Unix(int64(len(value))<<8+int64(value[0]), 0)}
		}},
	} {
		runParallel(t, name, func(t *testing.T) {
			c := connect(t)
			exchange := c.declareExchangeWith(consistentHash, amqp.Table{test.argument: name})
			first, second := c.boundQueue(exchange, "1"), c.boundQueue(exchange, "1")
			const count = 40
			expectQueuesUsed := func(want int, publish func(value string)) {
				t.Helper()
				for _, value := range numbered(count) {
					publish(value)
				}
				one, other := len(c.drain(first)), len(c.drain(second))
				assertEqual(t, "messages", one+other, count)
				assertEqual(t, "queues used", min(one, 1)+min(other, 1), want)
			}
			expectQueuesUsed(2, func(value string) { c.publishMessage(exchange, "same", test.message(value)) })
			expectQueuesUsed(1, func(value string) { c.publishMessage(exchange, value, test.message("same")) })
			expectQueuesUsed(1, func(value string) { c.publish(exchange, value, "nothing to hash") })
		})
	}
}

func TestHashWithoutBindingsRoutesNowhereAndMayLeadToAnExchange(t *testing.T) {
	t.Parallel()
	c, r := connect(t), connectRawConfirming(t)
	exchange, behind := c.declareExchange(consistentHash), c.declareExchange("fanout")
	r.write(mandatoryFrames(exchange, "key", "1"))
	assertEqual(t, "returns", r.awaitConfirms(1), []string{"1"})
	must(t, c.ExchangeBind(behind, "1", exchange, false, nil))
	queue := c.boundQueue(behind, "")
	c.publish(exchange, "key", "x")
	c.expectDrained(queue, "x")
}

func TestInvalidHashSettings(t *testing.T) {
	t.Parallel()
	c := connect(t)
	exchange, queue := c.declareExchange(consistentHash), c.declareQueue()
	for weight, reason := range map[string]string{
		"0":     "The binding key must be greater than 0",
		"-1":    "The binding key must be greater than 0",
		"heavy": `The binding key must be an integer: <<"heavy">>`,
	} {
		_ = c.newChannel().QueueBind(queue, weight, exchange, false, nil)
		c.expectRefusal(preconditionFailed(queueBind, reason))
	}
	for reason, arguments := range map[string]amqp.Table{
		"Unsupported property: app_id":                         {"hash-property": "app_id"},
		"hash-header and hash-property are mutually exclusive": {"hash-property": "message_id", "hash-header": "tenant"},
	} {
		_ = c.newChannel().ExchangeDeclare(exchangeName(t), consistentHash, false, false, false, false, arguments)
		c.expectRefusal(preconditionFailed(exchangeDeclare, reason))
	}
}
