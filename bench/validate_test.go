package bench_test

import (
	"errors"
	"math"
	"strings"
	"testing"

	"leveret.example/leveret/bench"
)

func TestValidateNamesTheField(t *testing.T) {
	type config = bench.Config
	for field, spoil := range map[string]func(*config){
		"uris":              func(c *config) { c.URIs = []string{"http://localhost"} },
		"producers":         func(c *config) { c.Producers = -1 },
		"rate":              func(c *config) { c.Rate = math.NaN() },
		"size":              func(c *config) { c.Size = bench.Bytes(1 << 30) },
		"workload":          func(c *config) { c.Workload = "stream" },
		"churn":             func(c *config) { c.Churn = "butter" },
		"queues":            func(c *config) { c.Queues = []string{"a", "a"} },
		"routing-key":       func(c *config) { c.RoutingKey = strings.Repeat("k", 256) },
		"queue-args":        func(c *config) { c.QueueArgs = map[string]any{"x": struct{}{}} },
		"properties":        func(c *config) { c.Properties = map[string]any{"priority": 256} },
		"ack-every":         func(c *config) { c.AckEvery, c.Prefetch = 10, 5 },
		"producer-tx":       func(c *config) { c.ProducerTx, c.Confirm = 10, 5 },
		"consumer-tx":       func(c *config) { c.ConsumerTx, c.Prefetch = 10, 5 },
		"priorities":        func(c *config) { c.Priorities = 257 },
		"dead-letter-after": func(c *config) { c.DeadLetterAfter, c.Exchange = millisecond, bench.DefaultExchange },
		"backlog":           func(c *config) { c.Backlog = true },
		"direct-reply-to":   func(c *config) { c.DirectReplyTo = true },
	} {
		config := bench.DefaultConfig()
		check(t, config.Validate())
		spoil(&config)
		if invalid, ok := errors.AsType[*bench.FieldError](config.Validate()); !ok || invalid.Field != field {
			t.Errorf("%s: got %v", field, invalid)
		}
	}
}

func TestUnitsDecodeFromText(t *testing.T) {
	for text, want := range map[string]bench.Duration{"2": 2000 * millisecond, "0.5": 500 * millisecond, "250ms": 250 * millisecond} {
		var got bench.Duration
		check(t, got.UnmarshalText([]byte(text)))
		expect(t, text, got, want)
	}
	for text, want := range map[string]string{"16": "16", "1MiB": "1048576", "100:9,4KiB": "100:9,4096:1"} {
		var got bench.SizeMix
		check(t, got.UnmarshalText([]byte(text)))
		expect(t, text, got.String(), want)
	}
	for _, text := range []string{"", "soon", "1:x", "9223372036854775807MiB"} {
		if new(bench.Duration).UnmarshalText([]byte(text)) == nil || new(bench.SizeMix).UnmarshalText([]byte(text)) == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}
