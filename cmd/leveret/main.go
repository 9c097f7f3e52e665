// Command leveret is the broker, its load generator and its performance tools.
package main

import (
	"context"
	"os"
	"os/signal"
	"regexp"
	"syscall"

	"github.com/alecthomas/kong"
)

type commands struct {
	Serve serveCommand `cmd:"" help:"Run the broker."`
	Bench benchCommand `cmd:"" help:"Put load on any AMQP 0-9-1 broker and report rate and latency."`
	Perf  perfCommand  `cmd:"" help:"Run scenarios, compare builds and capture profiles."`
	Ctl   ctlCommand   `cmd:"" help:"Inspect and change a running broker, with rabbitmqctl's verbs."`

	Salvage salvageCommand `cmd:"" help:"Go on from one node's data, when a cluster has lost its majority for good."`
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal kills

	parser := kong.Must(&commands{},
		kong.Name("leveret"),
		kong.Description("A fast AMQP 0-9-1 broker."),
		kong.ConfigureHelp(kong.HelpOptions{NoExpandSubcommands: true}),
		kong.BindTo(ctx, (*context.Context)(nil)),
	)
	command, err := parser.Parse(os.Args[1:])
	if err != nil {
		parser.Errorf("%s", withoutPasswords(err.Error()))
		parser.Exit(usageStatus)
	}
	parser.FatalIfErrorf(command.Run())
}

const usageStatus = 2

// withoutPasswords hides the credentials of any URI. The parser quotes a misplaced argument whole.
func withoutPasswords(text string) string {
	return regexp.MustCompile(`://.*@`).ReplaceAllString(text, "://...@")
}
