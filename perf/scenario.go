// Package perf measures brokers on scenario files. [Run] sets Leveret beside its peers,
// [Compare] sets two builds against each other, and [Profile] shows where one spends its time.
package perf

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"leveret.example/leveret/bench"
)

// Measure is the kind of figure that a scenario is for.
type Measure string

// The measures.
const (
	// MeasureRate and MeasureLatency run the load.
	MeasureRate    Measure = "rate"
	MeasureLatency Measure = "latency"
	// MeasureIdle and MeasureStart first queue the load's messages, if it has a count of them.
	MeasureIdle  Measure = "idle"
	MeasureStart Measure = "start"
)

var measures = []Measure{MeasureRate, MeasureLatency, MeasureIdle, MeasureStart}

func (m Measure) runsLoad() bool { return m == MeasureRate || m == MeasureLatency }

// Scenario is one file. docs/perf.md describes its keys.
type Scenario struct {
	Name        string       `toml:"-"`
	Description string       `toml:"description"`
	Measure     Measure      `toml:"measure"`
	Runs        int          `toml:"runs"`
	Heavy       bool         `toml:"heavy"`
	Relay       bool         `toml:"relay"`
	Cold        bool         `toml:"cold"`
	TLS         bool         `toml:"tls"`
	Nodes       int          `toml:"nodes"`
	Pace        float64      `toml:"pace"`
	Load        bench.Config `toml:"load"`
	Beside      Disturbance  `toml:"beside"`
	Background  bench.Config `toml:"background"`
	Idle        Idle         `toml:"idle"`
}

// Idle is what a broker holds while it is left alone, and for how long.
type Idle struct {
	Connections int            `toml:"connections"`
	Queues      int            `toml:"queues"`
	Settle      bench.Duration `toml:"settle"`
	Duration    bench.Duration `toml:"duration"`
}

// parseScenario's errors are one line that starts with the path.
func parseScenario(path, name string, text []byte) (Scenario, error) {
	s := Scenario{Name: name, Measure: MeasureRate, Runs: 3, Load: bench.DefaultConfig()}
	s.Load.URIs, s.Load.Reconnect, s.Load.AutoDelete = nil, false, false
	s.Background = s.Load

	const byteOrderMark = "\ufeff"
	text = bytes.TrimPrefix(text, []byte(byteOrderMark))
	err := toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(&s)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := unknown.Errors[0].Position()
		return s, fmt.Errorf("%s:%d: unknown key %q", path, line, strings.Join(unknown.Errors[0].Key(), "."))
	}
	if malformed, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := malformed.Position()
		return s, fmt.Errorf("%s:%d: %s", path, line, strings.TrimPrefix(malformed.Error(), "toml: "))
	}
	var written map[string]any
	if err = cmp.Or(err, toml.Unmarshal(text, &written)); err == nil {
		err = cmp.Or(rereadDurations(reflect.ValueOf(&s).Elem(), written), s.validate())
	}
	if err != nil {
		return s, fmt.Errorf("%s: %s", path, strings.TrimPrefix(err.Error(), "toml: "))
	}
	return s, nil
}

// rereadDurations makes a bare integer seconds, as on the command line. The decoder takes it for nanoseconds.
func rereadDurations(section reflect.Value, written map[string]any) (err error) {
	for key, value := range written {
		for field, target := range section.Fields() {
			if !strings.EqualFold(field.Tag.Get("toml"), key) {
				continue
			}
			if duration, ok := target.Addr().Interface().(*bench.Duration); ok {
				err = cmp.Or(err, duration.UnmarshalText(fmt.Append(nil, value)))
			} else if inner, ok := value.(map[string]any); ok && target.Kind() == reflect.Struct {
				err = cmp.Or(err, rereadDurations(target, inner))
			}
		}
	}
	return err
}

func (s Scenario) validate() error {
	const maxRuns, maxIdle = 1000, 1_000_000
	load, idle := s.Load, s.Idle
	for _, rule := range []struct {
		broken  bool
		message string
	}{
		{s.Description == "", "description: it is missing"},
		{!slices.Contains(measures, s.Measure), fmt.Sprintf("measure: %q is not one of %q", s.Measure, measures)},
		{s.Runs < 1 || s.Runs > maxRuns, fmt.Sprintf("runs: %d is not between 1 and %d", s.Runs, maxRuns)},
		{s.Measure.runsLoad() && load.Duration == 0 && load.Messages == 0, "load: needs a duration or a count of messages"},
		{s.Relay && (!s.Measure.runsLoad() || load.Backlog), "relay: it keeps no messages, so it serves only rate and latency without a backlog"},
		{s.Nodes < 0 || s.Nodes > maxNodes, fmt.Sprintf("nodes: %d is not between 1 and %d", s.Nodes, maxNodes)},
		{s.Nodes > 1 && (s.Relay || s.Measure == MeasureStart), `nodes: goes with neither relay nor measure = "start"`},
		{s.Relay && s.TLS, "relay: it does not speak TLS"},
		{s.Cold && !load.Backlog && s.Measure != MeasureStart && s.Beside != Drain, `cold: needs load.backlog, measure = "start" or beside = "drain"`},
		{s.Beside != "" && !slices.Contains(disturbances, s.Beside), fmt.Sprintf("beside: %q is not one of %q", s.Beside, disturbances)},
		{s.Beside != "" && (s.Measure != MeasureLatency || s.Pace > 0), `beside: needs measure = "latency", and no pace`},
		{s.Beside.needsBacklog() != (s.Background.Messages > 0), `background.messages: goes with beside = "drain" or "purge", which need it`},
		{s.Beside.needsBacklog() && s.Relay, "relay: it keeps no messages to drain or purge"},
		{!(s.Pace >= 0 && s.Pace <= 1), fmt.Sprintf("pace: %v is not between 0 and 1", s.Pace)},
		{s.Pace > 0 && (s.Measure != MeasureLatency || load.Rate > 0 || load.Producers == 0), `pace: needs measure = "latency", producers and no load.rate`},
		{s.Measure != MeasureIdle && idle != Idle{}, `idle: needs measure = "idle"`},
		{s.Measure == MeasureIdle && (idle.Duration <= 0 || idle.Settle < 0), "idle: needs a duration above zero, and a settle that is not below"},
		{min(idle.Connections, idle.Queues) < 0 || max(idle.Connections, idle.Queues) > maxIdle, fmt.Sprintf("idle: counts are between 0 and %d", maxIdle)},
	} {
		if rule.broken {
			return errors.New(rule.message)
		}
	}
	return cmp.Or(validateLoad("load", load), validateLoad("background", s.Background))
}

func validateLoad(table string, load bench.Config) error {
	if load.URIs != nil {
		return fmt.Errorf("%s.uris: brokers are named on the command line", table)
	}
	load.URIs = bench.DefaultConfig().URIs
	if err := load.Validate(); err != nil {
		return fmt.Errorf("%s.%w", table, err)
	}
	return nil
}

// Overrides replace what scenarios say, where they are not zero.
type Overrides struct {
	Runs     int
	Warmup   bench.Duration
	Duration bench.Duration
	// Count replaces the counts of messages, idle connections and idle queues.
	Count int
}

// apply changes only what the scenario uses: a backlog gets no warm-up, and a timed load no count.
func (o Overrides) apply(s Scenario) (Scenario, error) {
	s.Runs = cmp.Or(o.Runs, s.Runs)
	replace(&s.Load.Warmup, o.Warmup)
	replace(&s.Load.Duration, o.Duration)
	replace(&s.Load.Messages, int64(o.Count))
	replace(&s.Background.Messages, int64(o.Count))
	replace(&s.Idle.Settle, o.Warmup)
	replace(&s.Idle.Duration, o.Duration)
	replace(&s.Idle.Connections, o.Count)
	replace(&s.Idle.Queues, o.Count)
	return s, s.validate()
}

func replace[T comparable](value *T, with T) {
	var unused T
	if *value != unused {
		*value = cmp.Or(with, *value)
	}
}
