package bench_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"leveret.example/leveret/bench"
)

func TestWorkloadsDeliverEveryCopy(t *testing.T) {
	t.Parallel()
	type config = bench.Config
	for name, c := range map[string]struct {
		adjust   func(*config)
		received int64
	}{
		"defaults":              {func(*config) {}, 1000},
		"a queue each":          {func(c *config) { c.Producers, c.Consumers = 2, 3 }, 6000},
		"shared queues":         {func(c *config) { c.Consumers, c.Queues, c.Prefetch = 3, []string{"a", "b"}, 7 }, 2000},
		"default exchange":      {func(c *config) { c.Exchange, c.Queues, c.RoutingKey = bench.DefaultExchange, []string{"a", "b"}, "b" }, 1000},
		"lanes":                 {func(c *config) { c.Workload, c.Producers, c.Consumers, c.Confirm = bench.Lanes, 5, 5, 10 }, 5000},
		"lanes on amq.fanout":   {func(c *config) { c.Workload, c.Producers, c.Consumers, c.Exchange = bench.Lanes, 2, 2, "amq.fanout" }, 4000},
		"fanout":                {func(c *config) { c.Workload, c.QueueCount, c.Consumers = bench.Fanout, 12, 1 }, 12000},
		"topic":                 {func(c *config) { c.Workload, c.Bindings, c.Keys, c.QueueCount = bench.Topic, 60, 200, 7 }, 1000},
		"headers":               {func(c *config) { c.Workload, c.Bindings, c.QueueCount, c.Consumers = bench.Headers, 60, 5, 2 }, 1000},
		"rpc":                   {func(c *config) { c.Workload, c.Producers, c.Consumers, c.InFlight = bench.RPC, 2, 2, 4 }, 2000},
		"rpc of several frames": {func(c *config) { c.Workload, c.Messages, c.Size = bench.RPC, 5, bench.Bytes(300_000) }, 5},
		"direct reply-to":       {func(c *config) { c.Workload, c.Producers, c.DirectReplyTo = bench.RPC, 2, true }, 2000},
		"priorities":            {func(c *config) { c.Priorities, c.Consumers, c.Prefetch = 7, 2, 3 }, 2000},
		"rpc with priorities":   {func(c *config) { c.Workload, c.Priorities, c.InFlight = bench.RPC, 3, 50 }, 1000},
		"dead letters":          {func(c *config) { c.DeadLetterAfter, c.Consumers, c.InFlight = millisecond, 2, 300 }, 2000},
		"transactions":          {func(c *config) { c.ProducerTx, c.ConsumerTx, c.Prefetch, c.AckEvery = 30, 7, 7, 3 }, 1000},
		"ping-pong":             {func(c *config) { c.InFlight, c.AutoAck, c.Messages = 1, true, 200 }, 200},
		"durable":               {func(c *config) { c.Persistent, c.Confirm, c.Prefetch, c.AckEvery = true, 100, 100, 30 }, 1000},
		"a write each":          {func(c *config) { c.WriteEach, c.GlobalPrefetch = true, 5 }, 1000},
		"polling":               {func(c *config) { c.Poll, c.QueueCount, c.Messages = true, 2, 200 }, 400},
		"small frames":          {func(c *config) { c.FrameMax, c.Size, c.Messages = 8192, bench.Bytes(50_000), 20 }, 20},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			config := configFor(startBroker(t).address)
			c.adjust(&config)
			result := mustPass(t, config)
			expect(t, "sent", result.Sent, config.Messages*int64(config.Producers))
			expect(t, "received", result.Received, c.received)
			expect(t, "measured", result.Measured, c.received)
			expect(t, "latencies", result.Latency.Count, c.received)
			if config.Confirm+config.ProducerTx > 0 {
				expect(t, "confirmed", result.Confirmed, result.Sent)
				expect(t, "confirm latencies", result.ConfirmLatency.Count, result.Sent)
			}
		})
	}
}

func TestSizeMixKeepsItsWeights(t *testing.T) {
	t.Parallel()
	config := configFor(startBroker(t).address)
	config.Messages = 100
	check(t, config.Size.UnmarshalText([]byte("0:6, 1KiB:3, 200KiB")))
	expect(t, "bytes", mustPass(t, config).ReceivedBytes, 60*bench.MinSize+30<<10+10*200<<10)
}

func TestBacklogIsWhollyInBeforeItDrains(t *testing.T) {
	t.Parallel()
	broker := startBroker(t)
	config := configFor(broker.address)
	config.Backlog, config.Queues = true, []string{"deep"}
	var events []string
	config.Hooks = bench.Hooks{
		WindowStarted: func() { events = append(events, "start") },
		WindowEnded:   func() { events = append(events, "end") },
		BacklogFilled: func() {
			events = append(events, "filled")
			expect(t, "depth", broker.depth(t, "deep"), 1000)
		},
	}
	result := mustPass(t, config)
	expect(t, "events", strings.Join(events, " "), "start filled end")
	expect(t, "the whole is slower than either half", result.PerSecond < min(result.FillPerSecond, result.DrainPerSecond), true)
}

func TestSlowConsumerIsDrainedWhenTimeIsUp(t *testing.T) {
	t.Parallel()
	config := configFor(startBroker(t).address)
	config.Duration, config.ConsumerLatency, config.Prefetch = 200*millisecond, 60_000*millisecond, 10
	result := mustPass(t, config)
	expect(t, "received", result.Received, result.Sent)
	expect(t, "the drain is not measured", result.Samples[len(result.Samples)-1].Phase, bench.Draining)
	expect(t, "most came in the drain", result.Measured < result.Sent/2, true)
}

func TestConsumerRateIsALimit(t *testing.T) {
	t.Parallel()
	config := configFor(startBroker(t).address)
	config.Messages, config.ConsumerRate = 51, 500
	if result := mustPass(t, config); result.Seconds < 0.1 {
		t.Errorf("50 gaps of 2 ms took %v s", result.Seconds)
	}
}

func TestWarmUpIsNotMeasured(t *testing.T) {
	t.Parallel()
	config := configFor(startBroker(t).address)
	config.Rate, config.Messages, config.Warmup = 1000, 300, 100*millisecond
	result := mustPass(t, config)
	expect(t, "received", result.Received, 300)
	expect(t, "latencies", result.Latency.Count, 200)
	expect(t, "first phase", result.Samples[0].Phase, bench.WarmingUp)
	expect(t, "measured", result.Measured, 300-result.Samples[0].Received)
}

// runUntil interrupts a run once a sample satisfies enough.
func runUntil(t *testing.T, config bench.Config, enough func(bench.Sample) bool) *bench.Result {
	t.Helper()
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	config.Messages, config.Interval = 0, 10*millisecond
	config.Hooks.Progress = func(sample bench.Sample) {
		if enough(sample) {
			interrupt()
		}
	}
	result, err := bench.Run(ctx, config)
	check(t, err)
	check(t, result.Fault())
	return result
}

func TestRunWhoseSamplesAreSlowCanBeInterrupted(t *testing.T) {
	t.Parallel()
	config := configFor(startBroker(t).address)
	config.Rate = 100
	measured := 0
	runUntil(t, config, func(s bench.Sample) bool {
		if s.Phase == bench.Measuring {
			if measured++; measured > 2 { // the one that interrupts, and the one that ends the window
				t.Fatal("the run went on")
			}
			time.Sleep(20 * time.Millisecond) // two intervals
		}
		return true
	})
}

func TestInterruptedRunAddsUpAndCleansUp(t *testing.T) {
	t.Parallel()
	broker := startBroker(t)
	config := configFor(broker.address)
	config.Queues, config.AutoDelete, config.InFlight = []string{"q"}, false, 500
	result := runUntil(t, config, func(s bench.Sample) bool { return s.Received > 0 })
	expect(t, "received and unread", result.Received+result.Unread, result.Sent)
	var sampled int64
	for _, sample := range result.Samples {
		sampled += sample.Received
	}
	expect(t, "sampled", sampled, result.Received)
	expect(t, "depth", broker.depth(t, "q"), -1)
}

func TestChurnRunsBesideMessages(t *testing.T) {
	t.Parallel()
	for _, kind := range []bench.Churn{bench.ChurnConnections, bench.ChurnChannels, bench.ChurnQueues, bench.ChurnBindings} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			config := configFor(startBroker(t).address)
			config.Workload, config.Bindings, config.Keys, config.Rate = bench.Topic, 10, 10, 1000
			config.Churn, config.Churners = kind, 2
			var churned, received int64
			result := runUntil(t, config, func(s bench.Sample) bool {
				churned, received = churned+s.Churned, received+s.Received
				return min(churned, received) >= 5
			})
			expect(t, "latencies", result.ChurnLatency.Count, result.Churned)
		})
	}
}

func TestSweepStopsAtTheFirstRateThatHolds(t *testing.T) {
	t.Parallel()
	config := configFor(startBroker(t).address)
	config.Messages, config.Duration, config.Rate = 0, 100*millisecond, 4000

	generous, err := bench.Sweep(t.Context(), config, 60_000*millisecond, nil)
	check(t, err)
	expect(t, "steps", len(generous.Steps), 1)
	expect(t, "best", generous.Best.Rate, 4000)

	var rates []float64
	impossible, err := bench.Sweep(t.Context(), config, millisecond/1000, func(s bench.SweepStep) { rates = append(rates, s.Rate) })
	check(t, err)
	if impossible.Best != nil || !slices.Equal(rates, []float64{4000, 2000, 1000}) {
		t.Errorf("tried %v and found %v", rates, impossible.Best)
	}
}
