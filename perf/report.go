package perf

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"leveret.example/leveret/perf/process"
)

// Report is the result of a [Run]. It holds no URI, and so no password.
type Report struct {
	Started time.Time       `json:"started"`
	Commit  string          `json:"commit"`
	Machine process.Machine `json:"machine"`
	// Peers gives each peer's product and version by its name.
	Peers map[string]string `json:"peers,omitempty"`
	Notes []string          `json:"notes,omitempty"`
	Rows  []Row             `json:"rows"`
}

// Row is one scenario, pinned or unpinned.
type Row struct {
	Scenario    string  `json:"scenario"`
	Description string  `json:"description"`
	Measure     Measure `json:"measure"`
	Pinning     Pinning `json:"pinning"`
	// Length is the duration of one run, or its count of messages, connections or queues.
	Length  string   `json:"length,omitempty"`
	Entries []Entry  `json:"brokers"`
	Notes   []string `json:"notes,omitempty"`
	Failure string   `json:"failure,omitempty"`
}

// Entry is one broker's part in a row. After a failure it has no medians.
type Entry struct {
	Name    string  `json:"name"`
	Role    Role    `json:"role"`
	Median  Figures `json:"median,omitempty"`
	Trials  []Trial `json:"runs"`
	Failure string  `json:"failure,omitempty"`
}

func (e *Entry) record(trial Trial, err error) {
	if err != nil {
		e.Failure, e.Median = err.Error(), nil
		return
	}
	e.Trials = append(e.Trials, trial)
	e.Median = Figures{}
	for metric := range trial.Figures {
		e.Median[metric] = median(e.values(metric))
	}
}

func (e *Entry) values(metric Metric) (values []float64) {
	for _, trial := range e.Trials {
		if value, measured := trial.Figures[metric]; measured {
			values = append(values, value)
		}
	}
	return values
}

// best returns the entry in a role that did best on a metric, or nil when none has it.
func best(entries []Entry, role Role, metric Metric) (found *Entry) {
	for i, entry := range entries {
		value, measured := entry.Median[metric]
		if measured && entry.Role == role && (found == nil || value > found.Median[metric] == metric.higherIsBetter()) {
			found = &entries[i]
		}
	}
	return found
}

func (r Row) failures() (failures []string) {
	if r.Failure != "" {
		failures = append(failures, r.Failure)
	}
	for _, entry := range r.Entries {
		if entry.Failure != "" {
			failures = append(failures, entry.Name+" failed: "+entry.Failure)
		}
	}
	return failures
}

func (r *Report) firstFailure() error {
	for _, row := range r.Rows {
		if failure := cmp.Or(row.failures()...); failure != "" {
			return fmt.Errorf("%s, %s: %s", row.Scenario, row.Pinning, failure)
		}
	}
	return nil
}

func writeJSON(path string, result any) error {
	if path == "" {
		return nil
	}
	text, err := json.MarshalIndent(result, "", "  ")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, append(text, '\n'), 0o644)
}

func readReport(path string) (*Report, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var report Report
	if err := json.Unmarshal(text, &report); err != nil || len(report.Rows) == 0 {
		return nil, fmt.Errorf("%s holds no results of `leveret perf run`", path)
	}
	return &report, nil
}
