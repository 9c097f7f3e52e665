package conformance

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestDefaultExchangeRoutesByQueueName(t *testing.T) {
	t.Parallel()
	c := connect(t)
	queue, other := c.declareQueue(), c.declareQueue()
	c.enqueue(queue, "x")
	got := c.get(queue)
	assertEqual(t, "exchange and key", []string{got.Exchange, got.RoutingKey}, []string{"", queue})
	c.expectDrained(other)
}

func TestDirectMatchesWholeKeys(t *testing.T) {
	t.Parallel()
	c := connect(t)
	exchange := c.declareExchange("direct")
	red, both := c.boundQueue(exchange, "red"), c.boundQueue(exchange, "red", "blue")
	empty, literal := c.boundQueue(exchange, ""), c.boundQueue(exchange, "#")
	for _, key := range []string{"red", "Red", "red.", "blue", "", "#"} {
		c.publish(exchange, key, key)
	}
	c.expectDrained(red, "red")
	c.expectDrained(both, "red", "blue")
	c.expectDrained(empty, "")
	c.expectDrained(literal, "#")
}

func TestFanoutIgnoresKeys(t *testing.T) {
	t.Parallel()
	c := connect(t)
	exchange := c.declareExchange("fanout")
	queues := []string{c.boundQueue(exchange, ""), c.boundQueue(exchange, "a"), c.boundQueue(exchange, "a", "b")}
	c.publish(exchange, "z", "x")
	for _, queue := range queues {
		c.expectDrained(queue, "x")
	}
}

func TestTopicPatterns(t *testing.T) {
	t.Parallel()
	keys := []string{"", ".", "a", "b", "ab", "a.", ".a", "a.b", "a..b", "a.x.b", "a.x.y.b", "*", "#", "a*"}
	allButEmpty := keys[1:]
	matches := map[string][]string{
		"":        {""},
		"#":       keys,
		"#.#.#":   keys,
		"*":       {"a", "b", "ab", "*", "#", "a*"},
		"*.#":     allButEmpty,
		"#.*":     allButEmpty,
		"#.*.#":   allButEmpty,
		".":       {"."},
		"*.*":     {".", "a.", ".a", "a.b"},
		"a":       {"a"},
		"A":       nil,
		"a*":      {"a*"},
		"a#":      nil,
		"a.":      {"a."},
		"a.*":     {"a.", "a.b"},
		"a.#":     {"a", "a.", "a.b", "a..b", "a.x.b", "a.x.y.b"},
		"#.a":     {"a", ".a"},
		"#.":      {".", "a."},
		"a..b":    {"a..b"},
		"a.*.b":   {"a..b", "a.x.b"},
		"a.#.b":   {"a.b", "a..b", "a.x.b", "a.x.y.b"},
		"a.#.#.b": {"a.b", "a..b", "a.x.b", "a.x.y.b"},
		"#.x.#":   {"a.x.b", "a.x.y.b"},
		"*.*.*.#": {"a..b", "a.x.b", "a.x.y.b"},
	}
	c := connect(t)
	exchange := c.declareExchange("topic")
	queues := map[string]string{}
	for pattern := range matches {
		queues[pattern] = c.boundQueue(exchange, pattern)
	}
	for _, key := range keys {
		c.publish(exchange, key, key)
	}
	for pattern, want := range matches {
		if got := c.drain(queues[pattern]); !slices.Equal(got, want) {
			t.Errorf("pattern %q matched %q, want %q", pattern, got, want)
		}
	}
}

func TestTopicKeyOfTheMostWords(t *testing.T) {
	t.Parallel()
	c := connect(t)
	exchange := c.declareExchange("topic")
	stars, dots := c.boundQueue(exchange, strings.Repeat("*.", 127)+"*"), c.boundQueue(exchange, strings.Repeat(".", 255))
	c.publish(exchange, strings.Repeat("w.", 127)+"w", "128 words")
	c.publish(exchange, strings.Repeat(".", 255), "256 empty words")
	c.expectDrained(stars, "128 words")
	c.expectDrained(dots, "256 empty words")
}

func TestOneCopyHoweverManyBindingsMatch(t *testing.T) {
	t.Parallel()
	c := connect(t)
	exchange, detour := c.declareExchange("topic"), c.declareExchange("fanout")
	queue := c.boundQueue(exchange, "#", "a.*", "*.b", "a.b")
	must(t, c.ExchangeBind(detour, "#", exchange, false, nil))
	c.bind(queue, detour, "", nil)
	c.publish(exchange, "a.b", "x")
	c.expectDrained(queue, "x")
}

func TestExchangeToExchangeKeepsTheOriginalNames(t *testing.T) {
	t.Parallel()
	c := connect(t)
	source, destination := c.declareExchange("topic"), c.declareExchange("direct")
	must(t, c.ExchangeBind(destination, "a.*", source, false, nil))
	queue := c.boundQueue(destination, "a.b", "z")
	for _, key := range []string{"a.c", "z", "a.b"} {
		c.publish(source, key, "x")
	}
	got := c.get(queue)
	assertEqual(t, "exchange and key", []string{got.Exchange, got.RoutingKey}, []string{source, "a.b"})

	must(t, c.ExchangeUnbind(destination, "a.*", source, false, nil))
	c.publish(source, "a.b", "x")
	c.expectDrained(queue)
}

func TestExchangeCycles(t *testing.T) {
	t.Parallel()
	for _, length := range []int{1, 2, 30} {
		runParallel(t, fmt.Sprint(length), func(t *testing.T) {
			c := connect(t)
			ring := make([]string, length)
			for i := range ring {
				ring[i] = c.declareExchange("fanout")
			}
			for i, source := range ring {
				must(t, c.ExchangeBind(ring[(i+1)%length], "", source, false, nil))
			}
			queue := c.boundQueue(ring[length-1], "")
			c.publish(ring[0], "", "x")
			c.expectDrained(queue, "x")
		})
	}
}
