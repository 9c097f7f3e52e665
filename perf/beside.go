package perf

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"sync"

	"golang.org/x/sync/errgroup"

	"leveret.example/leveret/bench"
	"leveret.example/leveret/frame"
	"leveret.example/leveret/perf/process"
)

// Disturbance is what a scenario's background does while the latency of its load is measured.
type Disturbance string

// The disturbances.
const (
	// Flood runs the background from before the load begins until it has ended.
	Flood Disturbance = "flood"
	// Drain queues the background's messages, and reads them once the load has warmed up.
	Drain Disturbance = "drain"
	// Purge queues them, and purges them once the load has warmed up.
	Purge Disturbance = "purge"
)

var disturbances = []Disturbance{Flood, Drain, Purge}

func (d Disturbance) needsBacklog() bool { return d == Drain || d == Purge }

// quietLoad runs a scenario's load, and calls warmedUp as its measured window begins.
type quietLoad func(ctx context.Context, warmedUp func()) error

// measureBeside gives no CPU per message, since most of it is the background's.
func (r *running) measureBeside(ctx context.Context, s Scenario, trial *Trial) error {
	quiet := func(ctx context.Context, warmedUp func()) error {
		s.Load.Hooks = bench.Hooks{WindowStarted: warmedUp, WindowEnded: func() { r.noteMemory(trial.Figures) }}
		result, err := r.runLoad(ctx, s.Load)
		if err != nil {
			return err
		}
		if result.Latency.Count == 0 {
			return errors.New("no message arrived in the measured time")
		}
		trial.Sent, trial.Notices = result.Sent, result.Notices
		trial.Figures[P50], trial.Figures[P99], trial.Figures[Worst] = result.Latency.P50, result.Latency.P99, result.Latency.Max
		return nil
	}
	switch s.Beside {
	case Drain:
		return r.besideDrain(ctx, s, quiet)
	case Purge:
		return r.besidePurge(ctx, s.Background, quiet)
	}
	_, err := r.loaded(ctx, s.Background, func(ctx context.Context) error { return quiet(ctx, nil) })
	return err
}

// besideDrain ends a timed load with the backlog, so that no calm time dilutes its figures.
func (r *running) besideDrain(ctx context.Context, s Scenario, quiet quietLoad) error {
	whileDraining, drained := context.WithCancel(ctx)
	defer drained()
	var measuring errgroup.Group
	var evictErr error
	backlog := s.Background
	backlog.Backlog = true
	backlog.Hooks.BacklogFilled = func() {
		if s.Cold {
			evictErr = process.Evict(r.DataDir)
		}
		ready := make(chan struct{})
		begin := sync.OnceFunc(func() { close(ready) })
		measuring.Go(func() error {
			defer begin()
			return quiet(whileDraining, begin)
		})
		<-ready
	}
	if s.Load.Messages == 0 {
		backlog.Hooks.WindowEnded = drained
	}
	_, err := r.runLoad(ctx, backlog)
	return cmp.Or(err, measuring.Wait(), evictErr)
}

func (r *running) besidePurge(ctx context.Context, backlog bench.Config, quiet quietLoad) (err error) {
	queue := "leveret-perf-" + rand.Text()
	defer func() { err = cmp.Or(err, r.eachQueue(context.WithoutCancel(ctx), []string{queue}, deleteQueue)) }()
	sent, err := r.fill(ctx, backlog, queue)
	if err != nil {
		return err
	}
	if err := r.checkDepth(ctx, queue, sent); err != nil {
		return err
	}
	// The window lasts at least until its hook returns, and so covers the whole purge.
	var purgeErr error
	err = quiet(ctx, func() { purgeErr = r.eachQueue(ctx, []string{queue}, purgeQueue) })
	return cmp.Or(err, purgeErr)
}

func purgeQueue(queue string, noWait bool) (frame.Method, frame.MethodID) {
	return frame.QueuePurge{Queue: queue, NoWait: noWait}, frame.IDQueuePurgeOK
}
