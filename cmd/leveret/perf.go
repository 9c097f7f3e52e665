package main

import (
	"context"
	"log/slog"
	"os"

	"leveret.example/leveret/perf/relay"
)

type perfCommand struct {
	Relay perfRelayCommand `cmd:"" help:"Run the bare relay, which only rewrites publishes as deliveries."`
}

type perfRelayCommand struct {
	AMQP string `name:"amqp" default:"127.0.0.1:0" help:"Address to listen on."`
}

func (c *perfRelayCommand) Run(ctx context.Context) error {
	return relay.ListenAndServe(ctx, c.AMQP, slog.New(slog.NewTextHandler(os.Stderr, nil)))
}
