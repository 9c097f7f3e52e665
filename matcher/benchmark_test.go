package matcher

import (
	"fmt"
	"runtime"
	"testing"

	"leveret.example/leveret/frame"
)

// shape makes the i-th binding and the i-th message of a workload.
type shape struct {
	create  func() Matcher[int]
	binding func(i int) message
	message func(i int) message
}

func keyf(format string, args ...any) message { return message{key: fmt.Sprintf(format, args...)} }

func headersOf(entries ...any) message { return message{headers: table(entries...)} }

func always(m message) func(int) message { return func(int) message { return m } }

func queueName(i int) message { return keyf("orders.queue-%d", i) }

func tenantPattern(i int) message {
	return keyf([]string{"app.t%d.*.created", "app.t%d.#", "*.t%d.eu.*", "#.t%d.*.deleted"}[i%4], i)
}

func prefixPattern(i int) message {
	return keyf([]string{"app.t%d.*.created", "app.t%d.#"}[i%2], i)
}

func tenantKey(i int) message { return keyf("app.t%d.%d.created", i*7919%10_000, i) }

func tenantHeaders(i int) message { return headersOf("type", "order", "tenant", fmt.Sprint("t", i)) }

func gridHeaders(i int) message {
	cell := i * 7919 % 1024
	return headersOf("region", fmt.Sprint("r", cell%32), "kind", cell/32)
}

func (s shape) bindings(count int) []*Binding[int] {
	bindings := make([]*Binding[int], count)
	for i := range bindings {
		m := s.binding(i)
		bindings[i] = &Binding[int]{Key: m.key, Arguments: m.headers, Target: new(i)}
	}
	return bindings
}

func BenchmarkMatch(b *testing.B) {
	for _, c := range []struct {
		name               string
		bindings, messages int
		shape
	}{
		{"direct", 10_000, 10_000, shape{NewDirect[int], queueName, queueName}},
		{"fanout", 20, 1, shape{NewFanout[int], queueName, queueName}},
		{"topic/prefixed", 10_000, 50_000, shape{NewTopic[int], prefixPattern, tenantKey}},
		{"topic/mixed", 10_000, 50_000, shape{NewTopic[int], tenantPattern, tenantKey}},
		{"topic/long-words", 10_000, 50_000, shape{NewTopic[int],
			func(i int) message { return keyf("warehouse.customer-%08d.*.shipment.#", i) },
			func(i int) message {
				return keyf("warehouse.customer-%08d.%032x.shipment.dispatched", i*7919%10_000, i)
			}}},
		{"topic/grid", 10_000, 50_000, shape{NewTopic[int],
			func(i int) message { return keyf("r%d.s%d.e%d.*", i%10, i/10%25, i/250) },
			func(i int) message { return keyf("r%d.s%d.e%d.%d", i*7919%10, i*7919/10%25, i*7919/250%40, i) }}},
		{"headers/distinct", 1_000, 1_000, shape{NewHeaders[int], tenantHeaders, tenantHeaders}},
		{"headers/grid", 1_000, 1_000, shape{NewHeaders[int], gridHeaders, gridHeaders}},
		{"headers/100k", 100_000, 1_000, shape{NewHeaders[int], tenantHeaders, func(i int) message { return tenantHeaders(i * 97) }}},
	} {
		b.Run(c.name, func(b *testing.B) {
			m := c.create()
			for _, binding := range c.shape.bindings(c.bindings) {
				m.Bind(binding)
			}
			keys, properties := make([][]byte, c.messages), make([]frame.Properties, c.messages)
			for i := range keys {
				keys[i], properties[i] = []byte(c.message(i).key), c.message(i).properties()
			}
			var scratch Scratch
			var dst []*int
			i, targets := 0, 0
			for b.Loop() {
				dst = m.Match(dst[:0], keys[i], properties[i], &scratch)
				targets += len(dst)
				if i++; i == len(keys) {
					i = 0
				}
			}
			b.ReportMetric(float64(targets)/float64(b.N), "targets/op")
		})
	}
}

// In bindShapes few bindings match a message, so that the results themselves are not quadratic.
var bindShapes = map[string]shape{
	"direct/distinct":  {NewDirect[int], queueName, queueName},
	"direct/shared":    {NewDirect[int], always(queueName(-1)), queueName},
	"topic/distinct":   {NewTopic[int], tenantPattern, tenantKey},
	"topic/shared":     {NewTopic[int], always(keyf("app.#.deleted")), tenantKey},
	"headers/distinct": {NewHeaders[int], tenantHeaders, tenantHeaders},
	"headers/shared":   {NewHeaders[int], always(tenantHeaders(-1)), always(headersOf("tenant", "t-1"))},
}

// cycle returns a function that binds count bindings, then unbinds them, matching after each.
func (s shape) cycle(count int) func() {
	bindings := s.bindings(count)
	key, properties := []byte(s.message(1).key), s.message(1).properties()
	return func() {
		m := s.create()
		var scratch Scratch
		var dst []*int
		for _, change := range []func(*Binding[int]){m.Bind, m.Unbind} {
			for _, b := range bindings {
				change(b)
				dst = m.Match(dst[:0], key, properties, &scratch)
			}
		}
	}
}

func bytesAllocated(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func BenchmarkBindMatchUnbind(b *testing.B) {
	for name, shape := range bindShapes {
		for _, count := range []int{10_000, 100_000} {
			b.Run(fmt.Sprint(name, "/", count), func(b *testing.B) {
				cycle := shape.cycle(count)
				for b.Loop() {
					cycle()
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*count), "ns/binding")
			})
		}
	}
}

func BenchmarkMapGet(b *testing.B) {
	for _, key := range []string{"orders", "amq.gen-JzTY20BRgKO-HjmUJj0wLg"} {
		b.Run(key, func(b *testing.B) {
			var m Map[int]
			m.Set(key, new(int))
			view := []byte(key)
			for b.Loop() {
				m.Get(view)
			}
		})
	}
}
