package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"
)

const (
	maxSweepSteps = 20
	// sweepPrecision is how close the highest rate that held must come to the lowest that did not.
	sweepPrecision = 1.05
	// minSweepMessages is the fewest for which a p99 means anything.
	minSweepMessages = 100
	sweepStepTime    = Duration(3 * time.Second)
)

// SweepStep is one run of a sweep.
type SweepStep struct {
	// Rate is each producer's. It is zero for the unthrottled run that finds the ceiling.
	Rate   float64 `json:"rate"`
	Held   bool    `json:"held"`
	Result *Result `json:"result"`
}

// SweepResult is a sweep's runs, in order. Best is the fastest that held, or nil.
type SweepResult struct {
	Steps []SweepStep
	Best  *SweepStep
}

// Sweep finds the highest rate at which the p99 of delivery latency stays within a target, to
// within 5%. It searches downwards from config.Rate, or else from the unthrottled rate. Each run
// lasts config.Duration, or three seconds, and is passed to progress unless that is nil. A fault
// ends the sweep with an error; ending the context ends it with the best so far.
func Sweep(ctx context.Context, config Config, p99 Duration, progress func(SweepStep)) (*SweepResult, error) {
	if config.Producers == 0 || config.Consumers == 0 || config.Messages+config.ConsumerMessages > 0 {
		return nil, errors.New("a sweep needs producers and consumers, and no count of messages")
	}
	if err := within("target p99", p99, Duration(time.Microsecond), Duration(maxLatency)); err != nil {
		return nil, err
	}
	config.Duration = cmp.Or(config.Duration, sweepStepTime)
	lowest := minSweepMessages / time.Duration(config.Duration).Seconds() / float64(config.Producers)

	sweep := new(SweepResult)
	var search rateSearch
	for range maxSweepSteps {
		result, err := Run(ctx, config)
		if ctx.Err() != nil {
			break // a run that was cut short proves nothing
		}
		if err != nil {
			return sweep, err
		}
		step := SweepStep{Rate: config.Rate, Held: config.Rate > 0 && result.holds(p99), Result: result}
		sweep.Steps = append(sweep.Steps, step)
		if step.Held {
			sweep.Best = &step
		}
		if progress != nil {
			progress(step)
		}
		if err := result.Fault(); err != nil {
			return sweep, err
		}
		if step.Rate == 0 {
			config.Rate = max(math.Ceil(result.SentPerSecond/float64(config.Producers)), lowest)
		} else if config.Rate = search.after(step); config.Rate < lowest {
			break
		}
	}
	return sweep, nil
}

func (r *Result) holds(p99 Duration) bool {
	return r.Latency.Count > 0 && r.Latency.P99 <= float64(p99.micros()) && r.Unsent+r.Unread == 0 && r.Fault() == nil
}

// rateSearch halves the rate until one holds, and then bisects.
type rateSearch struct{ held, failed float64 }

// after returns the rate to try next, or zero when the search is over.
func (s *rateSearch) after(step SweepStep) float64 {
	if step.Held {
		s.held = step.Rate
	} else {
		s.failed = step.Rate
	}
	switch {
	case s.held == 0:
		return s.failed / 2
	case s.failed <= s.held*sweepPrecision:
		return 0
	}
	return math.Sqrt(s.held * s.failed)
}

// String returns the step as a line of progress.
func (s SweepStep) String() string {
	asked, verdict := groupedRate(s.Rate), "misses"
	if s.Rate == 0 {
		asked, verdict = "no limit", ""
	} else if s.Held {
		verdict = "holds"
	}
	return fmt.Sprintf("rate %11s  received %11s  p99 %7s  %s", asked, groupedRate(s.Result.PerSecond), span(s.Result.Latency.P99), verdict)
}
