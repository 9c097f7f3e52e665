package perf

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"leveret.example/leveret/perf/process"
)

// CompareConfig describes a [Compare]. Its Binary is the head, and its Runs the number of pairs.
type CompareConfig struct {
	Setup
	// Scenarios are names and paths. None means the built-in ones that run a load for a time.
	Scenarios  []string
	BaseBinary string
	// ThresholdPercent is the smallest change that counts.
	ThresholdPercent float64
	// JSONPath, if set, gets the [Comparison].
	JSONPath string
}

// Comparison is the result of a [Compare].
type Comparison struct {
	Started    time.Time       `json:"started"`
	BaseCommit string          `json:"base_commit"`
	HeadCommit string          `json:"head_commit"`
	Machine    process.Machine `json:"machine"`
	Pinning    Pinning         `json:"pinning"`
	Changes    []Change        `json:"changes"`
}

// Compare runs two builds in pairs and prints each change. Its error names the regressions, if any.
func Compare(ctx context.Context, config CompareConfig) error {
	if config.Runs < minPairs {
		return fmt.Errorf("a confidence interval needs at least %d pairs", minPairs)
	}
	scenarios, err := selectScenarios(config.Scenarios, config.Overrides, func(s Scenario) bool {
		return !s.Heavy && s.Load.Duration > 0
	})
	if err != nil {
		return err
	}
	stages, err := stagesFor(config.Pinning, config.DataDir)
	if err != nil {
		return err
	}
	headBinary, err := config.binary()
	if err != nil {
		return err
	}
	baseCommit, baseErr := commitOf(config.BaseBinary)
	headCommit, headErr := commitOf(headBinary)
	result := &Comparison{Started: time.Now().UTC().Truncate(time.Second), BaseCommit: baseCommit, HeadCommit: headCommit,
		Machine: process.ThisMachine(), Pinning: stages[0].pinning}
	if err := cmp.Or(baseErr, headErr, writeJSON(config.JSONPath, result)); err != nil {
		return err
	}
	builds := [2]broker{freshBroker(RoleLeveret, config.BaseBinary), freshBroker(RoleLeveret, headBinary)}
	builds[0].Name, builds[1].Name = "base", "head"

	var failure error
	for i, scenario := range scenarios {
		fmt.Fprintf(config.Progress, "[%d/%d] %s\n", i+1, len(scenarios), scenario.Name)
		changes, err := config.compareOn(ctx, stages[0], scenario, builds)
		if ctx.Err() != nil {
			break
		}
		if err != nil {
			fmt.Fprintf(config.Progress, "  %v\n", err)
			failure = cmp.Or(failure, fmt.Errorf("%s: %w", scenario.Name, err))
		}
		result.Changes = append(result.Changes, changes...)
	}
	result.print(config.Output)
	return cmp.Or(writeJSON(config.JSONPath, result), result.regressions(), context.Cause(ctx), failure)
}

// compareOn starts a new process for every run: one process's luck with its memory layout would
// otherwise pass for a property of its build.
func (c CompareConfig) compareOn(ctx context.Context, s stage, scenario Scenario, builds [2]broker) ([]Change, error) {
	if scenario.Pace > 0 {
		calibration := scenario
		calibration.Runs = 3
		if _, err := s.setPace(ctx, &calibration, builds[:1], c.Progress); err != nil {
			return nil, err
		}
		scenario.Load.Rate = calibration.Load.Rate
	}
	var entries [2]Entry
	var changes []Change
	for pair := 1; pair <= c.Runs; pair++ {
		for turn := range builds {
			side := (pair + turn) % 2 // each goes first in every other pair
			trial, err := s.measure(ctx, builds[side], scenario)
			if err != nil {
				return nil, fmt.Errorf("%s failed: %w", builds[side].Name, err)
			}
			entries[side].Trials = append(entries[side].Trials, trial)
		}
		if pair%minPairs == 0 || pair == c.Runs {
			changes = changesOf(scenario, entries, c.ThresholdPercent)
			fmt.Fprintf(c.Progress, "  pair %d/%d", pair, c.Runs)
			for _, change := range changes {
				fmt.Fprintf(c.Progress, "  %s %+.1f%%", change.Metric.label(), change.Percent)
			}
			fmt.Fprintln(c.Progress)
		}
	}
	return changes, nil
}

func changesOf(scenario Scenario, entries [2]Entry, thresholdPercent float64) (changes []Change) {
	for _, metric := range scenario.Measure.judged() {
		change := Change{Scenario: scenario.Name, Metric: metric, Base: entries[0].values(metric), Head: entries[1].values(metric)}
		if len(change.Base) >= minPairs && len(change.Head) == len(change.Base) {
			change.judge(thresholdPercent)
			changes = append(changes, change)
		}
	}
	return changes
}

func (c *Comparison) print(out io.Writer) {
	t := table{textColumns: 3, header: []string{"Scenario", "Figure", "Verdict", "Base", "Head", "Change", "99% interval", "Pairs"}}
	for _, change := range c.Changes {
		t.rows = append(t.rows, []string{
			change.Scenario, change.Metric.label(), string(change.Verdict),
			change.Metric.format(median(change.Base)), change.Metric.format(median(change.Head)),
			fmt.Sprintf("%+.1f%%", change.Percent), change.interval(), fmt.Sprint(len(change.Base)),
		})
	}
	printTable(out, fmt.Sprintf("From %s to %s, %s, on %s", c.BaseCommit, c.HeadCommit, c.Pinning, c.Machine), t)
}

func (c *Comparison) regressions() error {
	var worse []string
	for _, change := range c.Changes {
		if change.Verdict == Worse {
			worse = append(worse, fmt.Sprintf("%s %s %+.1f%%", change.Scenario, change.Metric.label(), change.Percent))
		}
	}
	if worse == nil {
		return nil
	}
	return fmt.Errorf("regression: %s", strings.Join(worse, ", "))
}
