package bench

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
)

// maxResultBytes holds the most samples that a result keeps, each with its histograms.
const maxResultBytes = 1 << 30

// WriteJSON writes the result in the form that [ReadResult] reads.
func (r *Result) WriteJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(r)
}

// ReadResult reads what [Result.WriteJSON] wrote.
func ReadResult(r io.Reader) (*Result, error) {
	result := new(Result)
	if err := json.NewDecoder(io.LimitReader(r, maxResultBytes)).Decode(result); err != nil {
		return nil, fmt.Errorf("not a result: %w", err)
	}
	if result.Started.IsZero() {
		return nil, errors.New("not a result: it has no start time")
	}
	return result, nil
}

// Histogram returns the whole distribution, in nanoseconds.
func (l Latency) Histogram() (*hdrhistogram.Histogram, error) {
	if l.Count == 0 {
		return newHistogram(), nil
	}
	if l.HDR == "" {
		return nil, errors.New("the whole histogram was not kept")
	}
	return hdrhistogram.Decode([]byte(l.HDR))
}

// WriteHGRM writes the percentile table that HdrHistogram's plotters read, in milliseconds.
func (l Latency) WriteHGRM(w io.Writer) error {
	histogram, err := l.Histogram()
	if err != nil {
		return err
	}
	const linesPerHalving = 5
	_, err = histogram.PercentilesPrint(w, linesPerHalving, float64(time.Millisecond))
	return err
}

// WriteIntervalLog writes the samples as an HdrHistogram interval log, in nanoseconds. Delivery
// latency is untagged; the tags are confirm, churn, and warmup- before any of the three names.
// The run must have had [Config.IntervalHistograms] set.
func (r *Result) WriteIntervalLog(w io.Writer) error {
	buffered := bufio.NewWriter(w)
	log := hdrhistogram.NewHistogramLogWriter(buffered)
	base := r.Started.Truncate(time.Second).UnixMilli() // the header has whole seconds
	log.SetBaseTime(base)
	if err := cmp.Or(log.OutputLogFormatVersion(), log.OutputStartTime(base), log.OutputBaseTime(base), log.OutputLegend()); err != nil {
		return err
	}
	for _, sample := range r.Samples {
		for _, l := range namedLatencies(sample.Latency, sample.ConfirmLatency, sample.ChurnLatency) {
			histogram, err := l.Histogram()
			if err != nil {
				return err
			}
			if sample.Phase == WarmingUp {
				histogram.SetTag("warmup-" + l.name)
			} else if l.name != "delivery" {
				histogram.SetTag(l.name)
			}
			end := r.Started.UnixMilli() + int64(sample.Elapsed*1000)
			histogram.SetStartTimeMs(end - int64(sample.Seconds*1000))
			histogram.SetEndTimeMs(end)
			if err := log.OutputIntervalHistogram(histogram); err != nil {
				return err
			}
		}
	}
	return buffered.Flush()
}
