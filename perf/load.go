package perf

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"time"

	"leveret.example/leveret/bench"
	"leveret.example/leveret/perf/process"
)

// Trial is one run of a scenario on one broker.
type Trial struct {
	Figures Figures `json:"figures"`
	// Sent is the messages published, warm-up included.
	Sent int64 `json:"sent,omitzero"`
	// GeneratorBound is set when the load generator was so busy that the broker may be faster.
	GeneratorBound bool     `json:"generator_bound,omitzero"`
	Notices        []string `json:"notices,omitempty"`
}

func (s stage) measure(ctx context.Context, b broker, scenario Scenario) (Trial, error) {
	runtime.GC() // the last run's garbage is not this one's cost
	trial := Trial{Figures: Figures{}}
	err := s.with(ctx, b, scenario, func(r *running) error {
		switch {
		case scenario.Measure == MeasureIdle:
			return r.measureIdle(ctx, scenario, &trial)
		case scenario.Measure == MeasureStart:
			return r.measureStart(ctx, scenario, &trial)
		case scenario.Beside != "":
			return r.measureBeside(ctx, scenario, &trial)
		}
		return r.measureLoad(ctx, scenario, &trial)
	})
	return trial, cmp.Or(ctx.Err(), err)
}

// runLoad fails when the broker mishandled a message: no figure is reported for wrong work.
func (r *running) runLoad(ctx context.Context, load bench.Config) (*bench.Result, error) {
	trust, err := bench.Trusting(r.CAFile)
	if err != nil {
		return nil, err
	}
	load.URIs, load.TLS = []string{r.URI}, trust
	result, err := bench.Run(ctx, load)
	if err != nil {
		return nil, err
	}
	return result, result.Fault()
}

func (r *running) measureLoad(ctx context.Context, s Scenario, trial *Trial) error {
	var used time.Duration
	var cpuErr, evictErr error
	s.Load.Hooks = bench.Hooks{
		WindowStarted: func() { used, cpuErr = process.CPUTime(r.PID) },
		BacklogFilled: func() {
			r.noteMemory(trial.Figures)
			if s.Cold {
				evictErr = process.Evict(r.DataDir)
			}
		},
		WindowEnded: func() {
			total, err := process.CPUTime(r.PID)
			used, cpuErr = total-used, cmp.Or(cpuErr, err)
			r.noteMemory(trial.Figures)
		},
	}
	result, err := r.runLoad(ctx, s.Load)
	if err = cmp.Or(err, evictErr); err != nil {
		return err
	}
	if result.Measured == 0 {
		return errors.New("no message arrived in the measured time")
	}
	trial.Sent, trial.GeneratorBound, trial.Notices = result.Sent, result.CPU.Bottleneck, result.Notices
	figures := trial.Figures
	figures[Rate] = result.PerSecond
	if s.Load.Backlog {
		figures[FillRate], figures[DrainRate] = result.FillPerSecond, result.DrainPerSecond
	}
	if s.Load.Churn != "" {
		figures[ChurnRate] = result.ChurnPerSecond
	}
	if result.Latency.Count > 0 {
		figures[P50], figures[P99] = result.Latency.P50, result.Latency.P99
	}
	if cpuErr == nil {
		figures[CPUPerMessage] = float64(used) / float64(result.Measured)
	}
	return nil
}

// noteMemory keeps the highest reading, for a broker whose memory can be read.
func (r *running) noteMemory(figures Figures) {
	if bytes, err := process.AnonymousMemory(r.PID); err == nil {
		figures[Memory] = max(figures[Memory], float64(bytes))
	}
}
