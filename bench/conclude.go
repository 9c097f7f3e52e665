package bench

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"
)

// saturated is the share of the time from which something counts as always busy.
const saturated = 0.9

// window is the measured part of a run. A backlog's has a hole from filled to resumed.
type window struct {
	start, filled, resumed, end reading
}

func (w *window) seconds() float64 {
	return max(0, w.end.at-w.start.at-(w.resumed.at-w.filled.at)).seconds()
}

func (w *window) cpu() time.Duration { return w.end.cpu - w.start.cpu - (w.resumed.cpu - w.filled.cpu) }

func perSecond(amount, seconds float64) float64 {
	if seconds <= 0 {
		return 0
	}
	return amount / seconds
}

func (r *Result) notice(format string, args ...any) {
	r.Notices = append(r.Notices, fmt.Sprintf(format, args...))
}

// result is for when the connections have ended.
func (r *run) result() *Result {
	result := &Result{
		Name: r.config.Name, Shape: r.topology.shape(), Broker: r.broker,
		Started: time.UnixMicro(int64(r.startedAt)), Seconds: r.window.seconds(),
		Counts: r.recorder.read().Counts, Samples: r.recorder.samples,
	}
	result.Latency, result.ConfirmLatency, result.ChurnLatency = r.recorder.windowLatencies()
	r.concludeRates(result)
	r.concludeLosses(result)
	r.concludeCPU(result)
	if reason := r.blocked.Load(); reason != nil {
		result.notice("The broker blocked publishers: %q.", *reason)
	}
	if r.config.Warmup > 0 && r.window.start.at < r.startedAt+r.config.Warmup.micros() {
		result.notice("The run ended during its warm-up, so nothing was measured.")
	}
	return result
}

func (r *run) concludeRates(result *Result) {
	w := &r.window
	counts := w.end.since(w.start.Counts)
	switch {
	case r.config.Consumers > 0:
		result.Measured = counts.Received
	case r.config.Producers > 0:
		result.Measured = counts.Sent
	default:
		result.Measured = counts.Churned
	}
	rate := func(count int64) float64 { return perSecond(float64(count), result.Seconds) }
	result.PerSecond, result.SentPerSecond = rate(result.Measured), rate(counts.Sent)
	result.BytesPerSecond, result.ChurnPerSecond = rate(counts.ReceivedBytes), rate(counts.Churned)
	if w.filled.at != 0 {
		result.FillPerSecond = perSecond(float64(counts.Sent), (w.filled.at - w.start.at).seconds())
		result.DrainPerSecond = perSecond(float64(counts.Received), (w.end.at - w.resumed.at).seconds())
	}
}

func (r *run) concludeLosses(result *Result) {
	contested := false
	for _, q := range r.topology.checked() {
		skipped, trailing := q.outstanding()
		switch {
		case q.contested && len(q.readers) > 0:
			contested = true
		case !r.silenced:
			result.Unread += skipped + trailing // another consumer's socket may hold any of them
		case q.emptied:
			result.Lost += skipped + trailing
		default:
			result.Lost, result.Unread = result.Lost+skipped, result.Unread+trailing
		}
	}
	for _, c := range r.consumers {
		result.Unread += c.surplus
	}
	for _, c := range r.sending {
		result.Unsent += c.producer.unsent()
	}
	if result.Reconnects == 0 && !contested && result.Foreign == 0 {
		// Nothing gave the broker a reason to deliver a message again.
		result.Duplicated, result.Redelivered = result.Duplicated+result.Redelivered, 0
	}

	if contested {
		result.notice("Other consumers shared a queue, so its losses could not be counted.")
	}
	if result.Unread > 0 {
		result.notice("Left unread, and not checked: %s.", counted(result.Unread, "message"))
	}
	if r.config.Consumers == 0 && result.Unread > 0 && slices.ContainsFunc(r.topology.queues, r.topology.removes) {
		result.notice("The queue was removed: the keep option leaves it for a later run.")
	}
	if result.Unsent > 0 && r.config.ConsumerMessages == 0 {
		result.notice("Scheduled but never sent: %s. Latency at this rate is worse than shown.", counted(result.Unsent, "message"))
	}
}

func (r *run) concludeCPU(result *Result) {
	config := r.config
	cpu := CPU{Cores: perSecond(r.window.cpu().Seconds(), result.Seconds), Available: runtime.GOMAXPROCS(0)}
	workers := config.Producers + config.Consumers
	if config.Churn != "" {
		workers += config.Churners
	}
	// One consumer can hold the broker back while other cores are idle.
	swamped := slices.ContainsFunc(r.consumers, func(c *consumer) bool {
		return !c.slow && float64(c.readsBehind) > saturated*float64(c.reads)
	})
	cpu.Bottleneck = swamped || cpu.Cores > saturated*float64(min(cpu.Available, workers))
	if cpu.Bottleneck {
		result.notice("The load generator was the bottleneck: the broker may be faster than shown.")
	}
	result.CPU = cpu
}

// shape describes the workload in a line.
func (p *plan) shape() string {
	c := p.config
	parts := []string{string(c.Workload)}
	add := func(applies bool, format string, args ...any) {
		if applies {
			parts = append(parts, fmt.Sprintf(format, args...))
		}
	}
	add(true, "%s, %s, %s", counted(c.Producers, "producer"), counted(c.Consumers, "consumer"), counted(len(p.queues), "queue"))
	add(c.Workload == Topic || c.Workload == Headers, "%s", counted(c.Bindings, "binding"))
	add(c.Workload == Topic, "%s", counted(c.Keys, "key"))
	add(c.Producers > 0, "%v B", c.Size)
	add(c.Quorum, "quorum")
	add(c.Persistent, "persistent")
	add(c.Rate > 0, "%s each", groupedRate(c.Rate))
	add(c.Confirm > 0, "confirm %d", c.Confirm)
	add(c.ProducerTx > 0, "%d publishes a commit", c.ProducerTx)
	add(c.ConsumerTx > 0, "%d acks a commit", c.ConsumerTx)
	add(c.Priorities > 0, "%d priorities", c.Priorities)
	add(c.DeadLetterAfter > 0, "dead-lettered after %v", c.DeadLetterAfter)
	add(c.DirectReplyTo, "direct reply-to")
	add(c.InFlight > 0, "%d in flight", c.InFlight)
	add(c.WriteEach, "a write each")
	add(c.Poll, "polling")
	add(c.AutoAck, "auto-ack")
	add(c.RequeueOnce, "each requeued once")
	add(c.Prefetch > 0, "prefetch %d", c.Prefetch)
	add(c.AckEvery > 1, "ack every %d", c.AckEvery)
	add(c.ConsumerRate > 0 || c.ConsumerLatency > 0, "%d slow", cmp.Or(c.SlowConsumers, c.Consumers))
	add(c.Backlog, "backlog")
	add(c.Churn != "", "churn of %s", c.Churn)
	return strings.Join(parts, ", ")
}
