package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"leveret.example/leveret/bench"
)

// benchCommand parses its own arguments, since PerfTest's spellings clash with the usual ones:
// -h is the URI, and -qa is one flag.
type benchCommand struct {
	Arguments []string `arg:"" optional:"" name:"flags" help:"See leveret bench --help."`
}

// Signature gives kong the command's further tags.
func (benchCommand) Signature() string { return `passthrough:""` }

func (c *benchCommand) Run(ctx context.Context) error {
	return hidePasswords(runBench(ctx, c.Arguments, os.Stdout))
}

func runBench(ctx context.Context, arguments []string, out io.Writer) error {
	flags, err := parseBenchFlags(arguments, out)
	if err != nil || flags.Help {
		return err
	}
	config, err := flags.config()
	if err != nil {
		return err
	}
	earlier, err := flags.Output.prepare()
	if err != nil {
		return err
	}
	if flags.Output.ReportOnly {
		return flags.Output.writeReport(earlier)
	}
	if flags.Run.SweepP99 > 0 {
		return sweep(ctx, flags, config, earlier, out)
	}
	config.Hooks.Progress = func(sample bench.Sample) {
		if !flags.Output.Quiet && !sample.Sliver() {
			fmt.Fprintln(out, sample)
		}
	}
	result, err := bench.Run(ctx, config)
	if result == nil {
		return err
	}
	fmt.Fprint(out, "\n", result.Summary())
	return cmp.Or(err, result.Fault(), flags.Output.write(result, append(earlier, result)))
}

func sweep(ctx context.Context, flags *benchFlags, config bench.Config, shown []*bench.Result, out io.Writer) error {
	found, err := bench.Sweep(ctx, config, flags.Run.SweepP99, func(step bench.SweepStep) {
		if !flags.Output.Quiet {
			fmt.Fprintln(out, step)
		}
	})
	if found == nil || found.Best == nil {
		return cmp.Or(err, errors.New("no rate held a p99 of "+flags.Run.SweepP99.String()))
	}
	best := found.Best
	fmt.Fprintf(out, "\nThe highest rate that held a p99 of %v: %.0f messages a second from each producer.\n\n%s",
		flags.Run.SweepP99, best.Rate, best.Result.Summary())
	return cmp.Or(err, flags.Output.write(best.Result, append(shown, best.Result)))
}
