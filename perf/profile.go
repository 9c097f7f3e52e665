package perf

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"leveret.example/leveret/bench"
	"leveret.example/leveret/perf/profiles"
)

// ProfileConfig describes a [Profile].
type ProfileConfig struct {
	Setup
	// Scenario is the load. A running broker may go without, and show the load that it has.
	Scenario string
	// HTTPAddress is a running broker's. Empty means a fresh broker.
	HTTPAddress string
	// URI is where a running broker takes the scenario's load.
	URI string
	// Apart puts a fresh broker's publisher, queue and consumer on different shards.
	Apart bool
	// Seconds is the length of each profile, and Top the number of its entries to print.
	Seconds, Top int
	// Dir gets a new folder, named for the scenario and the time.
	Dir string
}

// Profile captures a broker's profiles in steady state, and prints their top entries.
func Profile(ctx context.Context, config ProfileConfig) error {
	switch {
	case config.Seconds < 1 || config.Top < 1:
		return errors.New("--seconds and --top are at least 1")
	case config.Scenario == "" && config.HTTPAddress == "":
		return errors.New("name a scenario, or give a running broker's --http address")
	case (config.URI != "") != (config.Scenario != "" && config.HTTPAddress != ""):
		return errors.New("loading a running broker takes all of a scenario, --http and --uri")
	}
	var dir string
	capture := func(ctx context.Context, name, address string) error {
		source, err := profiles.NewSource(address)
		if err != nil {
			return err
		}
		dir = filepath.Join(config.Dir, name+time.Now().Format("-20060102-150405"))
		return source.Capture(ctx, config.Seconds, dir, config.Progress)
	}
	var err error
	if config.Scenario == "" {
		err = capture(ctx, "running", config.HTTPAddress)
	} else {
		err = config.underLoad(ctx, capture)
	}
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	fmt.Fprintln(config.Progress)
	return profiles.Summarise(config.Output, dir, config.Top)
}

func (c ProfileConfig) underLoad(ctx context.Context, capture func(ctx context.Context, name, address string) error) error {
	scenarios, err := selectScenarios([]string{c.Scenario}, c.Overrides, nil)
	if err != nil {
		return err
	}
	scenario := scenarios[0]
	if scenario.Measure == MeasureStart || scenario.Beside != "" {
		return fmt.Errorf("%s has no single steady load to profile", scenario.Name)
	}
	stages, err := stagesFor(c.Pinning, c.DataDir)
	if err != nil {
		return err
	}
	subject, err := c.subject()
	if err != nil {
		return err
	}
	if scenario.Pace > 0 {
		if _, err := stages[0].setPace(ctx, &scenario, []broker{subject}, c.Progress); err != nil {
			return err
		}
	}
	return stages[0].with(ctx, subject, scenario, func(r *running) error {
		address := c.HTTPAddress
		if r.isFresh() {
			address = r.child.HTTP
		}
		use := func(ctx context.Context) error { return capture(ctx, scenario.Name, address) }
		if scenario.Measure == MeasureIdle {
			return r.holding(ctx, scenario, &Trial{}, func() error { return use(ctx) })
		}
		result, err := r.loaded(ctx, scenario.Load, use)
		if err == nil {
			fmt.Fprintf(c.Progress, "%s: %s messages/s while profiled\n", scenario.Name, Rate.format(result.PerSecond))
		}
		return err
	})
}

func (c ProfileConfig) subject() (broker, error) {
	if c.URI != "" {
		return broker{Peer: Peer{Name: string(RoleLeveret), URI: c.URI, TLSURI: c.URI}, role: RoleLeveret}, nil
	}
	binary, err := c.binary()
	if c.Apart {
		return freshBroker(RoleApart, binary), err
	}
	return freshBroker(RoleLeveret, binary), err
}

// loaded calls use once the load has warmed up, and keeps the load going until use returns.
// A load with a count of messages is repeated; the result is that of its first run.
func (r *running) loaded(ctx context.Context, load bench.Config, use func(context.Context) error) (first *bench.Result, err error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var user errgroup.Group
	load.Duration = 0
	load.Hooks.WindowStarted = sync.OnceFunc(func() {
		user.Go(func() error {
			defer stop()
			return use(ctx)
		})
	})
	for ctx.Err() == nil {
		result, err := r.runLoad(ctx, load)
		if err != nil && !errors.Is(err, context.Canceled) {
			stop()
			_ = user.Wait()
			return nil, err
		}
		first = cmp.Or(first, result)
	}
	if err := user.Wait(); err != nil || first != nil {
		return first, err
	}
	return nil, context.Canceled
}
