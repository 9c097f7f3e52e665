package main

import (
	"context"
	"log/slog"
	"os"

	"leveret.example/leveret/bench"
	"leveret.example/leveret/perf"
	"leveret.example/leveret/perf/profiles"
	"leveret.example/leveret/perf/relay"
)

type perfCommand struct {
	Run     perfRunCommand     `cmd:"" help:"Measure scenarios on a fresh broker, beside any peers."`
	List    perfListCommand    `cmd:"" help:"List the built-in scenarios."`
	Report  perfReportCommand  `cmd:"" help:"Print the JSON results of earlier runs as one set of Markdown tables."`
	Compare perfCompareCommand `cmd:"" help:"Compare two builds, and fail on a regression."`
	Profile perfProfileCommand `cmd:"" help:"Capture profiles and a trace in steady state."`
	Diff    perfDiffCommand    `cmd:"" help:"Show what changed between two profiles."`
	Relay   perfRelayCommand   `cmd:"" help:"Run the bare relay, which only rewrites publishes as deliveries."`
}

type perfSetupFlags struct {
	Binary string `placeholder:"FILE" type:"existingfile" help:"The leveret binary to measure (default: this one)."`
	Data   string `placeholder:"DIR" help:"Where fresh brokers keep their data (default: the temporary folder)."`
	Count  int    `placeholder:"N" help:"Replace the scenarios' counts of messages, idle connections and idle queues."`
}

func (f perfSetupFlags) setup(pinning perf.Pinning, overrides perf.Overrides) perf.Setup {
	overrides.Count = f.Count
	return perf.Setup{Binary: f.Binary, DataDir: f.Data, Pinning: pinning, Overrides: overrides, Output: os.Stdout, Progress: os.Stderr}
}

type perfRunCommand struct {
	Scenarios []string          `arg:"" optional:"" name:"scenario" help:"Built-in names or paths (default: all but the heavy ones)."`
	Peer      []string          `sep:"none" placeholder:"NAME=URI" help:"A running broker to measure in turn. May be repeated."`
	PeerPID   map[string]int    `name:"peer-pid" placeholder:"NAME=PID" help:"A peer's process, to pin it and read its CPU time and memory."`
	PeerData  map[string]string `placeholder:"NAME=DIR" help:"A peer's data folder, for scenarios with a cold page cache."`
	PeerTLS   []string          `name:"peer-tls" sep:"none" placeholder:"NAME=URI" help:"A peer's amqps URI, for scenarios with TLS."`
	PeerCA    map[string]string `name:"peer-ca" placeholder:"NAME=FILE" help:"PEM certificates that vouch for a peer, instead of the system's."`
	Pinning   perf.Pinning      `default:"both" enum:"both,pinned,unpinned" help:"Whether broker and generator get a core each: ${enum}."`
	Apart     bool              `default:"true" negatable:"" help:"Also measure with publisher, queue and consumer on different shards."`
	Shards    []int             `placeholder:"N" help:"Measure with each of these counts of shards, such as 1,2,8."`
	Runs      int               `placeholder:"N" help:"Runs for each broker (default: the scenario's)."`
	Warmup    bench.Duration    `placeholder:"TIME" help:"Replace the scenarios' warm-up."`
	Duration  bench.Duration    `placeholder:"TIME" help:"Replace the scenarios' measured time."`
	JSON      string            `name:"json" placeholder:"FILE" help:"Write every run's figures here."`
	Flags     perfSetupFlags    `embed:""`
}

func (c *perfRunCommand) Run(ctx context.Context) error {
	peers, err := perf.ParsePeers(c.Peer, perf.PeerDetails{PIDs: c.PeerPID, DataDirs: c.PeerData, TLSURIs: c.PeerTLS, CAFiles: c.PeerCA})
	if err != nil {
		return err
	}
	return perf.Run(ctx, perf.RunConfig{
		Setup:     c.Flags.setup(c.Pinning, perf.Overrides{Runs: c.Runs, Warmup: c.Warmup, Duration: c.Duration}),
		Scenarios: c.Scenarios, Peers: peers, Apart: c.Apart, Shards: c.Shards, JSONPath: c.JSON,
	})
}

type perfListCommand struct{}

func (*perfListCommand) Run() error { return perf.List(os.Stdout) }

type perfReportCommand struct {
	Files []string `arg:"" name:"file" help:"What run's --json wrote."`
}

func (c *perfReportCommand) Run() error { return perf.PrintReports(os.Stdout, c.Files) }

type perfCompareCommand struct {
	Scenarios []string       `arg:"" optional:"" name:"scenario" help:"Built-in names or paths (default: those that run a load for a time)."`
	Base      string         `required:"" placeholder:"FILE" type:"existingfile" help:"The leveret binary to compare with."`
	Pairs     int            `default:"32" help:"Pairs of runs for each scenario."`
	Threshold float64        `default:"5" help:"The smallest change that counts, in percent."`
	Pinning   perf.Pinning   `default:"auto" enum:"auto,pinned,unpinned" help:"Whether broker and generator get a core each: ${enum}."`
	Warmup    bench.Duration `default:"50ms" help:"Each run's warm-up."`
	Duration  bench.Duration `default:"200ms" help:"Each run's measured time."`
	JSON      string         `name:"json" placeholder:"FILE" help:"Write every pair's figures here."`
	Flags     perfSetupFlags `embed:""`
}

func (c *perfCompareCommand) Run(ctx context.Context) error {
	return perf.Compare(ctx, perf.CompareConfig{
		Setup:     c.Flags.setup(c.Pinning, perf.Overrides{Runs: c.Pairs, Warmup: c.Warmup, Duration: c.Duration}),
		Scenarios: c.Scenarios, BaseBinary: c.Base, ThresholdPercent: c.Threshold, JSONPath: c.JSON,
	})
}

type perfProfileCommand struct {
	Scenario string         `arg:"" optional:"" help:"The load: a built-in name or a path. Optional with --http."`
	HTTP     string         `name:"http" placeholder:"URL" help:"Profile the running broker at http://USER:PASSWORD@HOST:PORT."`
	URI      string         `name:"uri" placeholder:"URI" help:"Where that broker takes the scenario's load."`
	Seconds  int            `default:"5" help:"The length of each profile."`
	Top      int            `default:"12" help:"How many entries of each profile to print."`
	Out      string         `default:"profiles" placeholder:"DIR" help:"Where the capture's folder goes (default: ${default})."`
	Pinning  perf.Pinning   `default:"auto" enum:"auto,pinned,unpinned" help:"Whether broker and generator get a core each: ${enum}."`
	Apart    bool           `help:"Put publisher, queue and consumer on different shards."`
	Flags    perfSetupFlags `embed:""`
}

func (c *perfProfileCommand) Run(ctx context.Context) error {
	return perf.Profile(ctx, perf.ProfileConfig{
		Setup:    c.Flags.setup(c.Pinning, perf.Overrides{}),
		Scenario: c.Scenario, HTTPAddress: c.HTTP, URI: c.URI, Apart: c.Apart, Seconds: c.Seconds, Top: c.Top, Dir: c.Out,
	})
}

type perfDiffCommand struct {
	Before string `arg:"" help:"A profile, or a capture's folder."`
	After  string `arg:"" help:"Another of the same kind."`
	Top    uint   `default:"12" help:"How many entries of each profile to print."`
}

func (c *perfDiffCommand) Run() error { return profiles.Diff(os.Stdout, c.Before, c.After, int(c.Top)) }

type perfRelayCommand struct {
	AMQP string `name:"amqp" default:"127.0.0.1:0" help:"Address to listen on."`
}

func (c *perfRelayCommand) Run(ctx context.Context) error {
	return relay.ListenAndServe(ctx, c.AMQP, newLogger(os.Stderr, false, slog.LevelInfo))
}
