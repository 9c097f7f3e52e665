package conformance

import (
	"fmt"
	"slices"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

func TestHeaderMatchModes(t *testing.T) {
	t.Parallel()
	messages := []struct {
		name    string
		headers amqp.Table
	}{
		{"none", nil},
		{"a", amqp.Table{"a": 1}},
		{"ab", amqp.Table{"a": 1, "b": 2}},
		{"other a", amqp.Table{"a": 9, "b": 2, "c": 3}},
		{"x", amqp.Table{"x-tag": "t"}},
		{"ax", amqp.Table{"a": 1, "x-tag": "t"}},
		{"void a", amqp.Table{"a": nil, "x-match": "any-with-x"}},
	}
	everything := []string{"none", "a", "ab", "other a", "x", "ax", "void a"}
	bindings := []struct {
		arguments amqp.Table
		want      []string
	}{
		{amqp.Table{"a": 1, "b": 2}, []string{"ab"}},
		{amqp.Table{"x-match": "all", "a": 1, "b": 2}, []string{"ab"}},
		{amqp.Table{"x-match": "any", "a": 1, "b": 2}, []string{"a", "ab", "other a", "ax"}},
		{nil, everything},
		{amqp.Table{"x-match": "all"}, everything},
		{amqp.Table{"x-match": "all-with-x"}, everything},
		{amqp.Table{"x-match": "any"}, nil},
		{amqp.Table{"x-match": "any-with-x"}, nil},
		{amqp.Table{"x-match": "all", "x-tag": "t"}, everything},
		{amqp.Table{"x-match": "any", "x-tag": "t"}, nil},
		{amqp.Table{"x-match": "all", "a": 1, "x-tag": "t"}, []string{"a", "ab", "ax"}},
		{amqp.Table{"x-match": "all-with-x", "a": 1, "x-tag": "t"}, []string{"ax"}},
		{amqp.Table{"x-match": "any-with-x", "b": 2, "x-tag": "t"}, []string{"ab", "other a", "x", "ax"}},
		// A void value asks only that the header be present.
		{amqp.Table{"a": nil}, []string{"a", "ab", "other a", "ax", "void a"}},
		{amqp.Table{"x-match": "any", "c": nil, "d": nil}, []string{"other a"}},
		{amqp.Table{"A": 1}, nil},
	}
	c := connect(t)
	exchange := c.declareExchange("headers")
	queues := make([]string, len(bindings))
	for i, binding := range bindings {
		queues[i] = c.declareExclusiveQueue()
		c.bind(queues[i], exchange, "ignored", binding.arguments)
	}
	for _, message := range messages {
		c.publishMessage(exchange, "", amqp.Publishing{Headers: message.headers, Body: []byte(message.name)})
	}
	for i, binding := range bindings {
		if got := c.drain(queues[i]); !slices.Equal(got, binding.want) {
			t.Errorf("binding %v matched %q, want %q", binding.arguments, got, binding.want)
		}
	}
}

func TestHeaderValueEquality(t *testing.T) {
	t.Parallel()
	// Each value matches those in its own group, and no other.
	groups := [][]any{
		{int8(1), uint8(1), int16(1), uint16(1), int32(1), uint32(1), int64(1)},
		{int8(-1), int16(-1), int32(-1), int64(-1)},
		{uint8(255), int16(255)},
		{uint32(1<<32 - 1), int64(1<<32 - 1)},
		{int32(0)},
		{float32(1), float64(1)},
		{float32(0.1)},
		{float64(0.1)},
		{"1", []byte("1")},
		{"", []byte{}},
		{"true"},
		{true},
		{false},
		{amqp.Decimal{Scale: 0, Value: 1}},
		{amqp.Decimal{Scale: 1, Value: 10}},
		// Inside a table or an array the wire type counts.
		{amqp.Table{"k": int32(1)}},
		{amqp.Table{"k": int64(1)}},
		{amqp.Table{"k": int32(2)}},
		{[]any{int32(1), "s"}},
		{[]any{int64(1), "s"}},
		{[]any{int32(1), []byte("s")}},
		{[]any{"s", int32(1)}},
		{amqp.Table{}, []any{}},
	}
	c := connect(t)
	exchange := c.declareExchange("headers")
	for _, group := range groups {
		for _, bound := range group {
			queue := c.declareExclusiveQueue()
			c.bind(queue, exchange, "", amqp.Table{"v": bound})
			for _, value := range slices.Concat(groups...) {
				c.publishMessage(exchange, "", amqp.Publishing{Headers: amqp.Table{"v": value}, Body: []byte(describe(value))})
			}
			var want []string
			for _, value := range group {
				want = append(want, describe(value))
			}
			if got := c.drain(queue); !slices.Equal(got, want) {
				t.Errorf("%s matched %q, want %q", describe(bound), got, want)
			}
			must(t, errorOf(c.QueueDelete(queue, false, false, false)))
		}
	}
}

// A message's timestamp is compared in milliseconds and a binding's in seconds, so they miss each other.
func TestTimestampHeaderIsMatchedAsMilliseconds(t *testing.T) {
	t.Parallel()
	c := connect(t)
	exchange := c.declareExchange("headers")
	seconds, milliseconds := c.declareExclusiveQueue(), c.declareExclusiveQueue()
	c.bind(seconds, exchange, "", amqp.Table{"v": time.Unix(7, 0)})
	c.bind(milliseconds, exchange, "", amqp.Table{"v": int32(7000)})
	c.publishMessage(exchange, "", amqp.Publishing{Headers: amqp.Table{"v": time.Unix(7, 0)}, Body: []byte("timestamp")})
	c.publishMessage(exchange, "", amqp.Publishing{Headers: amqp.Table{"v": int32(7)}, Body: []byte("integer")})
	c.expectDrained(seconds, "integer")
	c.expectDrained(milliseconds, "timestamp")
}

func describe(value any) string { return fmt.Sprintf("%T %#v", value, value) }

func TestHeaderMatchingOfEntryOrder(t *testing.T) {
	t.Parallel()
	a, b := entry("a", 'b', int8(1)), entry("b", 'b', int8(2))
	otherA := entry("a", 'b', int8(9))
	for name, test := range map[string]struct {
		bound, sent longString
		want        methodID
	}{
		"top level in another order":  {table(a, b), table(b, a), basicGetOK},
		"nested in the same order":    {table(entry("t", 'F', table(b, a))), table(entry("t", 'F', table(b, a))), basicGetOK},
		"nested in another order":     {table(entry("t", 'F', table(a, b))), table(entry("t", 'F', table(b, a))), basicGetEmpty},
		"repeated name, match first":  {table(a), table(a, otherA), basicGetEmpty},
		"repeated name, match second": {table(a), table(otherA, a), basicGetOK},
		"repeated name counts once":   {table(a, b), table(a, a), basicGetEmpty},
	} {
		runParallel(t, name, func(t *testing.T) {
			c, r := connect(t), connectRaw(t)
			exchange, queue := c.declareExchange("headers"), c.declareQueue()
			r.send(1, queueBind, ticket, queue, exchange, "", noFlags, test.bound)
			r.expect(1, queueBindOK)
			r.write(methodFrame(1, basicPublish, ticket, exchange, "", noFlags), headerFrame(1, 0, headersProperty(test.sent)))
			r.send(1, basicGet, ticket, queue, noFlags)
			r.expect(1, test.want)
		})
	}
}

func TestInvalidXMatch(t *testing.T) {
	t.Parallel()
	c := connect(t)
	exchange, queue := c.declareExchange("headers"), c.declareQueue()
	for mode, explanation := range map[any]string{
		"most":   `Invalid x-match field value <<"most">>; expected all, any, all-with-x, or any-with-x`,
		int32(1): "Invalid x-match field type " + anyEnding,
	} {
		_ = c.newChannel().QueueBind(queue, "", exchange, false, amqp.Table{"x-match": mode})
		c.expectRefusal(preconditionFailed(queueBind, explanation))
	}
}
