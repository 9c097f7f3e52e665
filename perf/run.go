package perf

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"leveret.example/leveret/perf/process"
)

// Setup is what [Run], [Compare] and [Profile] have in common.
type Setup struct {
	// Binary is the leveret to measure. Empty means the one that is running.
	Binary string
	// DataDir is where fresh brokers get a folder. Empty means the system's temporary one.
	DataDir string
	Pinning Pinning
	Overrides
	// Output gets the results, and Progress a line for each step.
	Output, Progress io.Writer
}

func (s Setup) binary() (string, error) {
	if s.Binary != "" {
		return s.Binary, nil
	}
	return os.Executable()
}

// RunConfig describes a [Run].
type RunConfig struct {
	Setup
	// Scenarios are names and paths. None means all that are built in and not heavy.
	Scenarios []string
	// Peers are measured in turn with Leveret. One named "leveret" takes the fresh broker's place.
	Peers []Peer
	// Apart adds Leveret with publisher, queue and consumer on different shards.
	Apart bool
	// Shards measures a fresh Leveret with each of these counts, in place of the default.
	Shards []int
	// JSONPath, if set, gets the [Report] after each scenario.
	JSONPath string
}

// Run measures each scenario on each broker, and prints the tables. A broker that fails one
// scenario still runs the others, and the first failure is returned at the end.
func Run(ctx context.Context, config RunConfig) error {
	scenarios, err := selectScenarios(config.Scenarios, config.Overrides, func(s Scenario) bool { return !s.Heavy })
	if err != nil {
		return err
	}
	stages, err := stagesFor(config.Pinning, config.DataDir)
	if err != nil {
		return err
	}
	report := &Report{Started: time.Now().UTC().Truncate(time.Second), Machine: process.ThisMachine()}
	brokers, err := config.brokers(ctx, report)
	if err != nil {
		return err
	}
	if process.InMemory(stages[0].dataDir) {
		report.Notes = append(report.Notes, "Leveret's data folder was in memory, so its syncs cost nothing. Choose another with --data.")
	}
	if err := writeJSON(config.JSONPath, report); err != nil {
		return err
	}
	for step := 0; step < len(scenarios)*len(stages) && ctx.Err() == nil; step++ {
		scenario, stage := scenarios[step/len(stages)], stages[step%len(stages)]
		fmt.Fprintf(config.Progress, "[%d/%d] %s, %s\n", step+1, len(scenarios)*len(stages), scenario.Name, stage.pinning)
		report.Rows = append(report.Rows, stage.measureRow(ctx, scenario, brokers, config.Progress))
		if err := writeJSON(config.JSONPath, report); err != nil {
			return err
		}
	}
	fmt.Fprintln(config.Progress)
	printMarkdown(config.Output, report)
	return cmp.Or(context.Cause(ctx), report.firstFailure())
}

// brokers returns all that may take part, and records what they are. It logs in to each peer.
func (c RunConfig) brokers(ctx context.Context, report *Report) ([]broker, error) {
	binary, err := c.binary()
	if err != nil {
		return nil, err
	}
	if report.Commit, err = commitOf(binary); err != nil {
		return nil, err
	}
	ours := []broker{freshBroker(RoleLeveret, binary)}
	if len(c.Shards) > 0 {
		ours = shardedBrokers(binary, c.Shards)
	}
	if c.Apart {
		ours = append(ours, freshBroker(RoleApart, binary))
	}
	others := []broker{freshBroker(RoleRelay, binary)}
	report.Peers = map[string]string{}
	for _, peer := range c.Peers {
		if report.Peers[peer.Name], err = peer.identify(ctx); err != nil {
			return nil, fmt.Errorf("peer %s: %w", peer.Name, err)
		}
		if Role(peer.Name) == RoleLeveret {
			ours = []broker{{Peer: peer, role: RoleLeveret}}
		} else {
			others = append(others, broker{Peer: peer, role: RolePeer})
		}
	}
	return append(ours, others...), nil
}

func (s stage) measureRow(ctx context.Context, scenario Scenario, all []broker, progress io.Writer) Row {
	row := Row{Scenario: scenario.Name, Description: scenario.Description, Measure: scenario.Measure,
		Pinning: s.pinning, Length: scenario.length()}
	var brokers []broker
	for _, b := range all {
		switch reason := b.cannotRun(scenario); {
		case b.role == RoleRelay && !scenario.Relay, b.role == RoleApart && !scenario.Measure.runsLoad():
		case reason != "":
			row.Notes = append(row.Notes, fmt.Sprintf("%s was left out: %s", b.Name, reason))
		default:
			brokers = append(brokers, b)
			if s.pinning == Pinned && !b.isFresh() && b.PID == 0 {
				row.Notes = append(row.Notes, b.Name+" kept its own cores: its process id was not given")
			}
		}
	}
	if scenario.Pace > 0 {
		note, err := s.setPace(ctx, &scenario, brokers, progress)
		if err != nil {
			row.Failure = err.Error()
			return row
		}
		row.Notes = append(row.Notes, note)
	}
	row.Entries = s.alternate(ctx, scenario, brokers, progress)
	return row
}

// alternate gives each broker the scenario's runs, with a different one going first each round.
func (s stage) alternate(ctx context.Context, scenario Scenario, brokers []broker, progress io.Writer) []Entry {
	entries := make([]Entry, len(brokers))
	for i, b := range brokers {
		entries[i] = Entry{Name: b.Name, Role: b.role}
	}
	for round := range scenario.Runs {
		for turn := range brokers {
			i := (round + turn) % len(brokers)
			entry := &entries[i]
			if entry.Failure != "" {
				continue
			}
			trial, err := s.measure(ctx, brokers[i], scenario)
			if ctx.Err() != nil {
				return entries
			}
			entry.record(trial, err)
			outcome := trial.Figures.describe(append(scenario.Measure.headline(), CPUPerMessage)...)
			fmt.Fprintf(progress, "  run %d/%d  %-10s %s\n", round+1, scenario.Runs, entry.Name, cmp.Or(entry.Failure, outcome))
		}
	}
	return entries
}

// setPace gives the scenario its share of the faster peer's top rate, or without peers of the first broker's.
func (s stage) setPace(ctx context.Context, scenario *Scenario, brokers []broker, progress io.Writer) (note string, err error) {
	setters := slices.DeleteFunc(slices.Clone(brokers), func(b broker) bool { return b.role != RolePeer })
	if len(setters) == 0 {
		setters = brokers[:1]
	}
	flatOut := *scenario
	flatOut.Measure = MeasureRate
	entries := s.alternate(ctx, flatOut, setters, progress)
	fastest := best(entries, setters[0].role, Rate)
	if fastest == nil {
		return "", fmt.Errorf("no top rate to take the pace from: %s", cmp.Or(entries[0].Failure, "interrupted"))
	}
	rate := scenario.Pace * fastest.Median[Rate]
	scenario.Load.Rate = rate / float64(scenario.Load.Producers)
	return fmt.Sprintf("sent at %s messages/s, %.0f%% of %s's top rate", Rate.format(rate), 100*scenario.Pace, fastest.Name), nil
}

// length says how much one run does, which flags may have made less than the description says.
func (s Scenario) length() string {
	if count := s.Load.Messages*int64(s.Load.Producers) + s.Background.Messages*int64(s.Background.Producers) +
		int64(s.Idle.Connections+s.Idle.Queues); count > 0 {
		return Rate.format(float64(count))
	}
	if duration := cmp.Or(s.Load.Duration, s.Idle.Duration); duration > 0 {
		return duration.String()
	}
	return ""
}
