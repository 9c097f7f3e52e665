package tally

import (
	"sync"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
)

const (
	// longestTime is where longer times are counted.
	longestTime = 365 * 24 * time.Hour
	// significantDigits keeps a histogram to 40 KiB, and a percentile within 1%.
	significantDigits = 2
)

// Times is a histogram of durations, in microseconds. The zero value is empty.
type Times struct {
	histogram *hdrhistogram.Histogram
	// Seconds is the sum of all.
	Seconds float64
}

func (t *Times) ready() *hdrhistogram.Histogram {
	if t.histogram == nil {
		t.histogram = hdrhistogram.New(1, longestTime.Microseconds(), significantDigits)
	}
	return t.histogram
}

// Record adds count equal durations.
func (t *Times) Record(d time.Duration, count uint64) {
	d = min(max(d, 0), longestTime)
	_ = t.ready().RecordValues(d.Microseconds(), int64(count)) // it is in range
	t.Seconds += d.Seconds() * float64(count)
}

// Clone returns an independent copy.
func (t *Times) Clone() Times {
	if t.histogram == nil {
		return Times{}
	}
	return Times{hdrhistogram.Import(t.histogram.Export()), t.Seconds}
}

// Add adds other to t.
func (t *Times) Add(other *Times) {
	if other.histogram != nil {
		t.ready().Merge(other.histogram)
		t.Seconds += other.Seconds
	}
}

// Since returns what t has gained since it was equal to earlier.
func (t *Times) Since(earlier *Times) Times {
	if earlier.histogram == nil || t.histogram == nil {
		return *t
	}
	gained := t.histogram.Export()
	for i, count := range earlier.histogram.Export().Counts {
		gained.Counts[i] -= count
	}
	return Times{hdrhistogram.Import(gained), t.Seconds - earlier.Seconds}
}

// Count returns the number of durations.
func (t *Times) Count() int64 {
	if t.histogram == nil {
		return 0
	}
	return t.histogram.TotalCount()
}

// Percentile returns the duration that this many in a hundred do not exceed. Count must not be zero.
func (t *Times) Percentile(percent float64) time.Duration {
	return time.Duration(t.histogram.ValueAtPercentile(percent)) * time.Microsecond
}

// AtMost returns how many durations are within each of some rising bounds.
func (t *Times) AtMost(bounds []time.Duration) []int64 {
	counts := make([]int64, len(bounds))
	if t.histogram == nil {
		return counts
	}
	for _, bar := range t.histogram.Distribution() {
		for i := len(bounds) - 1; bar.Count > 0 && i >= 0 && bar.From <= bounds[i].Microseconds(); i-- {
			counts[i] += bar.Count
		}
	}
	return counts
}

// SharedTimes is Times for events rare enough to afford a lock.
type SharedTimes struct {
	lock  sync.Mutex
	times Times
}

// Record adds one duration.
func (s *SharedTimes) Record(d time.Duration) {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.times.Record(d, 1)
}

// Clone returns the durations so far.
func (s *SharedTimes) Clone() Times {
	s.lock.Lock()
	defer s.lock.Unlock()
	return s.times.Clone()
}
