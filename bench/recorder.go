package bench

import (
	"runtime"
	"syscall"
	"time"
)

const (
	maxMeters = 8
	// maxSamples bounds an endless run's memory. The oldest go first.
	maxSamples = 100_000
)

// reading is the state of the run's counters at one moment.
type reading struct {
	Counts
	at           micros
	lastDelivery micros
	cpu          time.Duration
}

// recorder turns the meters' figures into samples. Only the goroutine that called Run uses it.
type recorder struct {
	config     *Config
	meters     []*meter
	spare, sum histograms
	phase      Phase
	origin     micros
	last       reading
	samples    []Sample
}

func newRecorder(config *Config) *recorder {
	r := &recorder{config: config, spare: newHistograms(), sum: newHistograms()}
	for range min(runtime.GOMAXPROCS(0), maxMeters) {
		r.meters = append(r.meters, &meter{interval: newHistograms(), window: newHistograms()})
	}
	return r
}

func (r *recorder) start(at micros) {
	r.origin, r.last.at, r.last.cpu = at, at, processorTime()
	if r.config.Warmup == 0 {
		return
	}
	for _, m := range r.meters {
		m.mu.Lock()
		m.measureFrom = at + r.config.Warmup.micros()
		m.mu.Unlock()
	}
}

func (r *recorder) read() reading {
	total := reading{cpu: processorTime(), at: now()}
	for _, m := range r.meters {
		m.mu.Lock()
		total.add(&m.counts, 1)
		total.lastDelivery = max(total.lastDelivery, m.lastDelivery)
		m.mu.Unlock()
	}
	return total
}

func (r *recorder) nextSampleAt() micros { return r.last.at + r.config.Interval.micros() }

// sample ends the current interval.
func (r *recorder) sample() reading {
	current := r.read()
	for _, m := range r.meters {
		// Swapping keeps the slow merge out of the lock that the connections need.
		m.mu.Lock()
		m.interval, r.spare = r.spare, m.interval
		m.mu.Unlock()
		r.spare.moveTo(r.sum)
	}
	sample := Sample{
		Phase:   r.phase,
		Elapsed: (current.at - r.origin).seconds(),
		Seconds: (current.at - r.last.at).seconds(),
		Counts:  current.since(r.last.Counts),
	}
	sample.Latency, sample.ConfirmLatency, sample.ChurnLatency = r.takeSum(r.config.IntervalHistograms)
	r.last = current
	if len(r.samples) == maxSamples {
		r.samples = r.samples[1:]
	}
	r.samples = append(r.samples, sample)
	if progress := r.config.Hooks.Progress; progress != nil {
		progress(sample)
	}
	return current
}

// windowLatencies is for when the connections have ended.
func (r *recorder) windowLatencies() (delivery, confirm, churn Latency) {
	for _, m := range r.meters {
		m.window.moveTo(r.sum)
	}
	return r.takeSum(true)
}

func (r *recorder) takeSum(whole bool) (delivery, confirm, churn Latency) {
	take := func(kind latencyKind) Latency {
		defer r.sum[kind].Reset()
		return describe(r.sum[kind], whole)
	}
	return take(deliveryLatency), take(confirmLatency), take(churnLatency)
}

func processorTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only for bad arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
