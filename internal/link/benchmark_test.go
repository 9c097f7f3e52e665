package link_test

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/internal/amqpclient"
)

// fill publishes persistent messages of 100 bytes, faster than a client library would.
func (s *site) fill(exchange, key string, count int) {
	uri, err := amqpclient.ParseURI(s.remote())
	must(s.t, err)
	conn, err := amqpclient.Dial(s.t.Context(), uri, amqpclient.Options{})
	must(s.t, err)
	must(s.t, conn.OpenChannel(1))
	one := frame.BasicPublish{Exchange: []byte(exchange), RoutingKey: []byte(key)}.Append(nil, 1)
	one = frame.AppendContentHeader(one, 1, frame.NoProperties.With(frame.DeliveryMode, []byte{frame.Persistent}), 100)
	one = frame.AppendBody(one, 1, make([]byte, 100), conn.FrameMax())
	for ; count > 0; count -= 1000 {
		must(s.t, conn.Write(bytes.Repeat(one, min(count, 1000))))
	}
	must(s.t, conn.CloseChannel(1))
	must(s.t, conn.Close())
}

// timeArrival leaves out the time that the link takes to connect.
func timeArrival(b *testing.B, s *site, count int) {
	var first int
	eventually(b, "the first has come", func() bool { first = s.depth("out"); return first > 0 })
	b.ResetTimer()
	eventually(b, "all have come", func() bool { return s.depth("out") >= count })
	b.StopTimer()
	b.ReportMetric(float64(count-first)/b.Elapsed().Seconds(), "msg/s")
}

// eachBroker has a link move a backlog of b.N messages, so it wants -benchtime with a count.
func eachBroker(b *testing.B, measure func(b *testing.B, near, far *site, farURI string)) {
	for _, c := range []struct {
		name      string
		near, far func(testing.TB) *site
	}{{"Leveret", leveret, leveret}, {"RabbitMQ", rabbitMQ("RABBITMQ"), rabbitMQ("RABBITMQ2")}} {
		b.Run(c.name+"/direct", func(b *testing.B) {
			near, far := c.near(b), c.far(b)
			measure(b, near, far, far.remote())
		})
		b.Run(c.name+"/50ms", func(b *testing.B) {
			near, far := c.near(b), c.far(b)
			measure(b, near, far, far.via(startProxy(b, far.address(), 50*time.Millisecond).address))
		})
	}
}

func BenchmarkShovel(b *testing.B) {
	eachBroker(b, func(b *testing.B, near, far *site, farURI string) {
		near.queue("in", nil)
		far.queue("out", nil)
		near.fill("", "in", b.N)
		near.awaitDepth("in", b.N)
		near.set("shovel", "s", shovel(near.local(), farURI, nil))
		timeArrival(b, far, b.N)
	})
}

func BenchmarkFederation(b *testing.B) {
	eachBroker(b, func(b *testing.B, down, up *site, upURI string) {
		keep := object{"resource-cleanup-mode": "never"}
		down.queue("out", nil, "k")
		down.federate(topic, upURI, keep)
		up.awaitRouting("k", true)
		down.next("out")
		down.set("federation-upstream", down.upstream(), nil)
		eventually(b, "the link is gone", func() bool { return len(down.links("federation-links")) == 0 })
		time.Sleep(200 * time.Millisecond) // for its goodbye to cross the delay
		up.fill("amq.topic", "k", b.N)
		down.federate(topic, upURI, keep)
		timeArrival(b, down, b.N)
	})
}

// BenchmarkLocalConfirm publishes one persistent message at a time, to a queue that has no
// consumer or a shovel to a site 50 ms away.
func BenchmarkLocalConfirm(b *testing.B) {
	for _, name := range []string{"alone", "shovelled"} {
		b.Run(name, func(b *testing.B) {
			near, far := leveret(b), leveret(b)
			near.queue("in", nil)
			if name == "shovelled" {
				near.set("shovel", "s", shovel(near.local(), far.via(startProxy(b, far.address(), 50*time.Millisecond).address), nil))
				near.await("shovels", "state", "running")
			}
			var times []time.Duration
			for b.Loop() {
				began := time.Now()
				near.send("", "in", text("message"))
				times = append(times, time.Since(began))
			}
			slices.Sort(times)
			b.ReportMetric(float64(times[len(times)/2].Microseconds()), "p50-µs")
			b.ReportMetric(float64(times[len(times)*99/100].Microseconds()), "p99-µs")
		})
	}
}
