package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"leveret.example/leveret/bench"
)

type outputFlags struct {
	ID          string         `perftest:"d" placeholder:"NAME" help:"The run's name in results and reports."`
	Interval    bench.Duration `perftest:"i" default:"1" help:"Seconds between lines of progress."`
	Quiet       bool           `help:"Print only the summary."`
	JSON        string         `placeholder:"FILE" help:"Write the result as JSON."`
	Hgrm        string         `placeholder:"FILE" help:"Write the percentiles of delivery latency in .hgrm form."`
	ConfirmHgrm string         `placeholder:"FILE" help:"The same for confirm latency."`
	HdrLog      string         `placeholder:"FILE" help:"Write an HdrHistogram interval log."`
	HTML        string         `placeholder:"FILE" help:"Write a self-contained report."`
	Overlay     []string       `many:"" sep:"none" placeholder:"FILE" help:"Draw these earlier JSON results in the report too."`
	ReportOnly  bool           `help:"Make the report from --overlay alone, without a run."`
}

// prepare reads the earlier results, and finds a mistyped path before the run rather than after.
func (f *outputFlags) prepare() (earlier []*bench.Result, err error) {
	switch {
	case f.HTML == "" && len(f.Overlay) > 0:
		return nil, errors.New("--overlay needs --html")
	case f.ReportOnly && len(f.Overlay) == 0:
		return nil, errors.New("--report-only needs --overlay")
	case len(f.Overlay) > bench.MaxReportRuns || len(f.Overlay) == bench.MaxReportRuns && !f.ReportOnly:
		return nil, fmt.Errorf("--overlay: a report holds at most %d runs", bench.MaxReportRuns)
	}
	for _, path := range []string{f.JSON, f.Hgrm, f.ConfirmHgrm, f.HdrLog, f.HTML} {
		if _, err := os.Stat(filepath.Dir(path)); err != nil {
			return nil, fmt.Errorf("cannot write %s: %w", path, err)
		}
	}
	for _, path := range f.Overlay {
		result, err := readResult(path)
		if err != nil {
			return nil, fmt.Errorf("--overlay %s: %w", path, err)
		}
		earlier = append(earlier, result)
	}
	return earlier, nil
}

func readResult(path string) (*bench.Result, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return bench.ReadResult(file)
}

func (f *outputFlags) write(result *bench.Result, reported []*bench.Result) error {
	return cmp.Or(
		writeIfNamed(f.JSON, result.WriteJSON),
		writeIfNamed(f.Hgrm, result.Latency.WriteHGRM),
		writeIfNamed(f.ConfirmHgrm, result.ConfirmLatency.WriteHGRM),
		writeIfNamed(f.HdrLog, result.WriteIntervalLog),
		f.writeReport(reported),
	)
}

func (f *outputFlags) writeReport(results []*bench.Result) error {
	return writeIfNamed(f.HTML, func(w io.Writer) error { return bench.WriteReport(w, results...) })
}

func writeIfNamed(path string, write func(io.Writer) error) error {
	if path == "" {
		return nil
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return cmp.Or(write(file), file.Close())
}
