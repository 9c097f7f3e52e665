package bench

import (
	"fmt"
	"time"
)

// Result is what a run measured. Counts cover the whole run, warm-up and drain included. Rates,
// latencies and CPU cover the measured window.
type Result struct {
	Name string `json:"name"`
	// Shape describes the workload in a line, and Broker is the product and version it met.
	Shape   string    `json:"shape"`
	Broker  string    `json:"broker"`
	Started time.Time `json:"started"`
	// Seconds is the length of the measured window.
	Seconds float64 `json:"seconds"`

	Counts
	// Lost messages never arrived, although their queue was emptied or later ones did arrive.
	// A message that the broker refused, returned, or left unconfirmed at a break is not lost.
	Lost int64 `json:"lost"`
	// Unread messages were still the broker's when the run ended.
	Unread int64 `json:"unread"`
	// Unsent messages were scheduled, but the producers had fallen too far behind.
	Unsent int64 `json:"unsent"`

	// Measured is the deliveries in the window, and PerSecond their rate. A run without
	// consumers counts publishes instead, and one with churn alone counts its cycles.
	Measured       int64   `json:"measured"`
	PerSecond      float64 `json:"per_second"`
	SentPerSecond  float64 `json:"sent_per_second"`
	BytesPerSecond float64 `json:"bytes_per_second"`
	ChurnPerSecond float64 `json:"churn_per_second,omitzero"`
	// FillPerSecond and DrainPerSecond are the halves of a backlog run. PerSecond spans both.
	FillPerSecond  float64 `json:"fill_per_second,omitzero"`
	DrainPerSecond float64 `json:"drain_per_second,omitzero"`

	// Latency runs from a message's scheduled time, or without a rate its send time, to delivery.
	Latency        Latency `json:"latency_us"`
	ConfirmLatency Latency `json:"confirm_latency_us,omitzero"`
	ChurnLatency   Latency `json:"churn_latency_us,omitzero"`

	CPU CPU `json:"cpu"`
	// Notices say what a reader must know before trusting the figures.
	Notices []string `json:"notices,omitempty"`
	Samples []Sample `json:"samples"`
}

// Counts are the events of a run or of one of its intervals.
type Counts struct {
	Sent int64 `json:"sent"`
	// Received counts deliveries, so a message that reaches three queues counts three times.
	Received      int64 `json:"received"`
	ReceivedBytes int64 `json:"received_bytes"`
	Confirmed     int64 `json:"confirmed"`
	Nacked        int64 `json:"nacked"`
	Returned      int64 `json:"returned"`
	// Unconfirmed messages were waiting for a confirm when their connection ended.
	Unconfirmed int64 `json:"unconfirmed"`
	// Redelivered messages came again, marked as such, after a connection broke. That is no fault.
	Redelivered int64 `json:"redelivered"`
	// Foreign messages came from another publisher.
	Foreign    int64 `json:"foreign"`
	Duplicated int64 `json:"duplicated"`
	Reordered  int64 `json:"reordered"`
	Corrupted  int64 `json:"corrupted"`
	// Misrouted messages reached a queue whose bindings do not match them.
	Misrouted  int64 `json:"misrouted"`
	Reconnects int64 `json:"reconnects"`
	Churned    int64 `json:"churned"`
}

// Phase is a stage of a run.
type Phase string

// The phases, in order.
const (
	WarmingUp Phase = "warmup"
	Measuring Phase = "measure"
	Draining  Phase = "drain"
)

// Sample is one interval of a run.
type Sample struct {
	Phase Phase `json:"phase"`
	// Elapsed is the seconds from the run's start to the interval's end, Seconds its length.
	Elapsed float64 `json:"elapsed"`
	Seconds float64 `json:"seconds"`
	Counts
	Latency        Latency `json:"latency_us"`
	ConfirmLatency Latency `json:"confirm_latency_us,omitzero"`
	ChurnLatency   Latency `json:"churn_latency_us,omitzero"`
}

// Latency is a distribution, in microseconds.
type Latency struct {
	Count int64   `json:"count"`
	Min   float64 `json:"min"`
	Mean  float64 `json:"mean"`
	P50   float64 `json:"p50"`
	P90   float64 `json:"p90"`
	P99   float64 `json:"p99"`
	P999  float64 `json:"p99_9"`
	P9999 float64 `json:"p99_99"`
	Max   float64 `json:"max"`
	// HDR is the whole histogram, in nanoseconds, in HdrHistogram's compressed text form.
	HDR string `json:"hdr,omitempty"`
}

// CPU is the process's own use of the processor.
type CPU struct {
	// Cores is how many it kept busy on average, and Available how many it could have used.
	Cores     float64 `json:"cores"`
	Available int     `json:"available"`
	// Bottleneck is set when the generator was so busy that the broker may be faster than shown.
	Bottleneck bool `json:"bottleneck"`
}

// Fault returns an error that lists what the broker did wrong, or nil.
func (r *Result) Fault() error {
	if faults := listCounts(r.faults(), false); faults != "" {
		return fmt.Errorf("messages were mishandled: %s", faults)
	}
	return nil
}

type namedCount struct {
	name  string
	count int64
}

func (r *Result) faults() []namedCount {
	return append([]namedCount{{"lost", r.Lost}}, r.mishandled()...)
}

func (c *Counts) mishandled() []namedCount {
	return []namedCount{
		{"duplicated", c.Duplicated}, {"reordered", c.Reordered}, {"corrupted", c.Corrupted}, {"misrouted", c.Misrouted},
	}
}
