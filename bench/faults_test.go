package bench_test

import (
	"crypto/tls"
	"crypto/x509"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"leveret.example/leveret/bench"
	"leveret.example/leveret/frame"
)

func drop([]byte) []byte { return nil }

// flip changes the byte that far from the body's end.
func flip(distance int) func([]byte) []byte {
	return func(message []byte) []byte {
		message[len(message)-1-distance] ^= 0x10
		return message
	}
}

func swapWithNext(target int) tamper {
	var held []byte
	return func(n int, message []byte) []byte {
		switch n {
		case target:
			held = message
			return nil
		case target + 1:
			return slices.Concat(message, held)
		}
		return message
	}
}

func TestEachCheckFires(t *testing.T) {
	t.Parallel()
	const size = 64
	for name, c := range map[string]struct {
		tamper tamper
		fault  string
	}{
		"drop the first": {only(1, drop), "1 lost"},
		"drop one":       {only(500, drop), "1 lost"},
		"drop the last":  {only(1000, drop), "1 lost"},
		"repeat":         {only(500, func(m []byte) []byte { return slices.Concat(m, m) }), "1 duplicated"},
		"reorder":        {swapWithNext(500), "1 reordered"},
		"corrupt a body": {only(500, flip(1)), "1 corrupted"},
		"corrupt an id":  {only(500, flip(size-3)), "1 corrupted"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			config := configFor(startProxy(t, startBroker(t).address, nil, frame.IDBasicDeliver, c.tamper).address())
			config.Size, config.AutoAck = bench.Bytes(size), true
			result := mustRun(t, config)
			if err := result.Fault(); err == nil || !strings.HasSuffix(err.Error(), ": "+c.fault) {
				t.Errorf("got %v, want %s", err, c.fault)
			}
		})
	}
}

func TestLossIsFoundAmongCompetingConsumers(t *testing.T) {
	t.Parallel()
	config := configFor(startProxy(t, startBroker(t).address, nil, frame.IDBasicDeliver, only(77, drop)).address())
	config.Producers, config.Consumers, config.QueueCount, config.AutoAck = 2, 3, 1, true
	expect(t, "lost", mustRun(t, config).Lost, 1)
}

func TestWrongBindingIsMisrouting(t *testing.T) {
	t.Parallel()
	broker := startBroker(t)
	config := configFor(broker.address)
	config.Workload, config.Producers, config.Consumers = bench.Lanes, 2, 2
	config.Exchange, config.Queues = "amq.direct", []string{"a", "b"}
	// Nothing is published until the producers' first turn, which the proxy holds up.
	proxy := startProxy(t, broker.address, nil, frame.IDBasicPublish, only(1, func(message []byte) []byte {
		check(t, broker.channel(t).QueueBind("a", "b", "amq.direct", false, nil))
		return message
	}))
	config.URIs = configFor(proxy.address()).URIs
	expect(t, "misrouted", mustRun(t, config).Misrouted, 1000)
}

// With one message unconfirmed, a stall delays a single send. Only latency from the schedule
// shows the hundreds that were due meanwhile.
func TestStallShowsInThePercentiles(t *testing.T) {
	t.Parallel()
	const stall = 400 * time.Millisecond
	proxy := startProxy(t, startBroker(t).address, nil, frame.IDBasicPublish, only(50, func(message []byte) []byte {
		time.Sleep(stall)
		return message
	}))
	config := configFor(proxy.address())
	config.Rate, config.Confirm, config.Messages = 1000, 1, 500
	result := mustPass(t, config)
	for name, latency := range map[string]bench.Latency{"delivery": result.Latency, "confirm": result.ConfirmLatency} {
		if latency.P50 < float64(stall.Microseconds())/4 || latency.Max < float64(stall.Microseconds()) {
			t.Errorf("%s: p50 %v µs and max %v µs hide a stall of %v", name, latency.P50, latency.Max, stall)
		}
	}
}

func TestMissingConfirmEndsTheRun(t *testing.T) {
	t.Parallel()
	config := configFor(startProxy(t, startBroker(t).address, nil, frame.IDBasicPublish, only(1, drop)).address())
	config.Confirm, config.Timeout = 1, 1500*millisecond
	result, err := bench.Run(t.Context(), config)
	if err == nil || !strings.Contains(err.Error(), "no confirm") {
		t.Fatalf("got %v", err)
	}
	expect(t, "counts", result.Counts, bench.Counts{Sent: 1, Unconfirmed: 1})
	expect(t, "lost", result.Lost, 0)
}

func TestBrokerThatHangsFailsTheRun(t *testing.T) {
	t.Parallel()
	config := configFor(startProxy(t, startBroker(t).address, nil, frame.IDBasicDeliver, only(10, func([]byte) []byte {
		<-t.Context().Done()
		return nil
	})).address())
	config.Duration, config.Drain = 500*millisecond, 100*millisecond
	result, err := bench.Run(t.Context(), config)
	if err == nil || !strings.Contains(err.Error(), "stopped answering") {
		t.Fatalf("got %v", err)
	}
	expect(t, "lost", result.Lost, 0)
	expect(t, "unread", result.Unread, result.Sent-result.Received)
}

func TestReturnedMessagesAreNotLost(t *testing.T) {
	t.Parallel()
	config := configFor(startBroker(t).address)
	config.SkipBinding, config.Mandatory = true, true
	expect(t, "counts", mustPass(t, config).Counts, bench.Counts{Sent: 1000, Returned: 1000})
}

func durableConfig(addresses ...string) bench.Config {
	config := configFor(addresses...)
	config.Persistent, config.AutoDelete, config.Queues = true, false, []string{"kept"}
	config.Confirm, config.Prefetch, config.InFlight = 20, 20, 50
	return config
}

func expectAllConfirmedArrived(t *testing.T, result *bench.Result) {
	t.Helper()
	expect(t, "reconnected", result.Reconnects > 0, true)
	expect(t, "answered for", result.Confirmed+result.Nacked+result.Unconfirmed, 1000)
	expect(t, "every confirmed message arrived", result.Received-result.Redelivered >= result.Confirmed, true)
}

func TestCountingGoesOnAcrossAFailover(t *testing.T) {
	t.Parallel()
	broker := startBroker(t)
	failing := make(chan *proxy, 1)
	first := startProxy(t, broker.address, nil, frame.IDBasicDeliver, only(300, func([]byte) []byte {
		(<-failing).stop()
		return nil
	}))
	failing <- first
	// The connection for declaring, the consumer and the producer all start on the proxy.
	result := mustPass(t, durableConfig(first.address(), first.address(), first.address(), broker.address))
	expectAllConfirmedArrived(t, result)
	expect(t, "depth", broker.depth(t, "kept"), -1)
}

func TestCountingGoesOnAcrossARestart(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	broker := startBrokerIn(t, dir)
	proxy := startProxy(t, broker.address, nil, 0, nil)
	config := durableConfig(proxy.address())
	config.Rate, config.Interval = 2000, 10*millisecond
	restarted := false
	config.Hooks.Progress = func(sample bench.Sample) {
		if sample.Received > 0 && !restarted {
			restarted = true
			broker.stop()
			proxy.redirect(startBrokerIn(t, dir).address)
		}
	}
	expectAllConfirmedArrived(t, mustPass(t, config))
}

func TestBreakEndsARunThatMayNotReconnect(t *testing.T) {
	t.Parallel()
	broker := startBroker(t)
	config := configFor(broker.address)
	config.Reconnect, config.Messages, config.Rate = false, 0, 100
	config.Hooks.WindowStarted = broker.stop
	if result, err := bench.Run(t.Context(), config); result == nil || err == nil {
		t.Errorf("got result %v and error %v, want both", result, err)
	}
}

func TestTLS(t *testing.T) {
	t.Parallel()
	certified := httptest.NewTLSServer(nil) // for its certificate, which names 127.0.0.1
	defer certified.Close()
	proxy := startProxy(t, startBroker(t).address, &tls.Config{Certificates: certified.TLS.Certificates}, 0, nil)
	config := configFor()
	config.URIs, config.Size, config.Messages = []string{"amqps://" + proxy.address()}, bench.Bytes(20_000), 100
	if _, err := bench.Run(t.Context(), config); err == nil || !strings.Contains(err.Error(), "certificate") {
		t.Errorf("an unknown certificate gave %v", err)
	}
	config.TLS = &tls.Config{RootCAs: x509.NewCertPool()}
	config.TLS.RootCAs.AddCert(certified.Certificate())
	expect(t, "received", mustPass(t, config).Received, 100)
}

func TestRefusalIsOneLineWithoutThePassword(t *testing.T) {
	t.Parallel()
	broker := startBroker(t)
	closed := startProxy(t, broker.address, nil, 0, nil)
	closed.stop()
	for uri, cause := range map[string]string{
		"amqp://guest:hunter2@" + broker.address:         "ACCESS_REFUSED",
		"amqp://guest:hunter2@" + closed.address():       "cannot reach",
		"amqp://guest:hunter2%@" + broker.address:        "malformed URI",
		"amqp://" + broker.address + "/nowhere":          "NOT_ALLOWED",
		"amqp://" + broker.address + "?password=hunter2": `"password" is not supported`,
	} {
		config := configFor()
		config.URIs = []string{uri}
		_, err := bench.Run(t.Context(), config)
		if err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "hunter2") || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s: got %v, want %s", uri, err, cause)
		}
	}
}
