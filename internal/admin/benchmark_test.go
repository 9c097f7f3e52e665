package admin_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"leveret.example/leveret/internal/node"
)

func processorTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkRequests times requests over loopback to a broker with 10,000 queues that have all had a
// message. cpu-ms/op includes the client and the collector, and shard-ms/op is how long the loops were held.
func BenchmarkRequests(b *testing.B) {
	a := start(b, node.Config{})
	var queues, bindings []string
	for i := range 10_000 {
		queues = append(queues, fmt.Sprintf(`{"name": "orders.%d", "durable": false}`, i))
		bindings = append(bindings, fmt.Sprintf(`{"source": "amq.fanout", "destination": "orders.%d", "destination_type": "queue"}`, i))
	}
	a.expect(204, "POST /api/definitions/%2F", `{"queues": [`, strings.Join(queues, ","), `], "bindings": [`, strings.Join(bindings, ","), `]}`)
	a.connect().publish("amq.fanout", "", 1, transient)
	busySeconds := func() float64 {
		shards := a.get("/api/leveret/shards")
		return shards.number("0.busy_seconds") + shards.number("1.busy_seconds")
	}
	for _, test := range [][2]string{
		{"list", "/api/queues"}, {"page", "/api/queues?page=1&sort=messages"}, {"columns", "/api/queues?columns=name,messages"},
		{"one", "/api/queues/%2F/orders.1"}, {"overview", "/api/overview"}, {"metrics", "/metrics"}, {"per-object", "/metrics/per-object"},
	} {
		b.Run(test[0], func(b *testing.B) {
			request, err := http.NewRequest(http.MethodGet, a.base+test[1], nil)
			a.check(err)
			request.SetBasicAuth(a.user, a.user)
			busy, used := busySeconds(), processorTime(b)
			for b.Loop() {
				response, err := a.client.Do(request)
				a.check(err)
				if _, err := io.Copy(io.Discard, response.Body); err != nil || response.StatusCode != http.StatusOK {
					b.Fatal(response.Status, err)
				}
				a.check(response.Body.Close())
			}
			b.ReportMetric((processorTime(b)-used).Seconds()*1000/float64(b.N), "cpu-ms/op")
			b.ReportMetric((busySeconds()-busy)*1000/float64(b.N), "shard-ms/op")
		})
	}
}
