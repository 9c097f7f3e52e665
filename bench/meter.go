package bench

import (
	"sync"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
)

// maxLatency is the most that a histogram holds. Longer waits are recorded as this.
const maxLatency = time.Hour

type latencyKind int

const (
	deliveryLatency latencyKind = iota
	confirmLatency
	churnLatency
	latencyKinds
)

type histograms [latencyKinds]*hdrhistogram.Histogram

func newHistogram() *hdrhistogram.Histogram {
	return hdrhistogram.New(int64(time.Microsecond), int64(maxLatency), 3)
}

func newHistograms() (set histograms) {
	for kind := range set {
		set[kind] = newHistogram()
	}
	return set
}

// moveTo adds the set to sum and empties it.
func (set histograms) moveTo(sum histograms) {
	for kind, histogram := range set {
		if histogram.TotalCount() > 0 {
			sum[kind].Merge(histogram)
			histogram.Reset()
		}
	}
}

// startTimes lists when the things began that ended together. A batch's messages share an entry.
type startTimes []startTime

type startTime struct {
	at    micros
	count int64
}

func (s *startTimes) add(at micros) {
	if last := len(*s) - 1; last >= 0 && (*s)[last].at == at {
		(*s)[last].count++
		return
	}
	*s = append(*s, startTime{at, 1})
}

// meter gathers the figures of some of the connections, a batch at a time.
type meter struct {
	mu           sync.Mutex
	counts       Counts
	lastDelivery micros
	measureFrom  micros // what began earlier is warm-up, however late it ends
	interval     histograms
	window       histograms
}

func (m *meter) count(counts Counts) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.counts.add(&counts, 1)
}

// time records latencies and empties the list.
func (m *meter) time(kind latencyKind, starts *startTimes, end micros) {
	if len(*starts) == 0 {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if kind == deliveryLatency {
		m.lastDelivery = max(m.lastDelivery, end)
	}
	for _, start := range *starts {
		nanoseconds := int64(min(max(end-start.at, 0).duration(), maxLatency))
		_ = m.interval[kind].RecordValues(nanoseconds, start.count) // in range, so it cannot fail
		if start.at >= m.measureFrom {
			_ = m.window[kind].RecordValues(nanoseconds, start.count)
		}
	}
	*starts = (*starts)[:0]
}

func (c *Counts) add(other *Counts, sign int64) {
	theirs := other.fields()
	for i, mine := range c.fields() {
		*mine += sign * *theirs[i]
	}
}

func (c *Counts) fields() [15]*int64 {
	return [...]*int64{
		&c.Sent, &c.Received, &c.ReceivedBytes, &c.Confirmed, &c.Nacked, &c.Returned, &c.Unconfirmed,
		&c.Redelivered, &c.Foreign, &c.Duplicated, &c.Reordered, &c.Corrupted, &c.Misrouted,
		&c.Reconnects, &c.Churned,
	}
}

func (c Counts) since(earlier Counts) Counts {
	c.add(&earlier, -1)
	return c
}

// describe condenses a histogram, and with whole set keeps all of it too.
func describe(histogram *hdrhistogram.Histogram, whole bool) Latency {
	if histogram.TotalCount() == 0 {
		return Latency{}
	}
	// Stamps have whole microseconds: finer digits would only show the histogram's buckets.
	inMicros := func(nanoseconds int64) float64 { return float64(time.Duration(nanoseconds).Microseconds()) }
	at := func(percentile float64) float64 { return inMicros(histogram.ValueAtPercentile(percentile)) }
	latency := Latency{
		Count: histogram.TotalCount(), Mean: inMicros(int64(histogram.Mean())),
		Min: inMicros(histogram.Min() + int64(time.Microsecond) - 1), Max: inMicros(histogram.Max()),
		P50: at(50), P90: at(90), P99: at(99), P999: at(99.9), P9999: at(99.99),
	}
	if whole {
		encoded, _ := histogram.Encode(hdrhistogram.V2CompressedEncodingCookieBase) // fails only for another cookie
		latency.HDR = string(encoded)
	}
	return latency
}
