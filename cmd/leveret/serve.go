package main

import (
	"cmp"
	"context"
	"log/slog"
	"os"
	"runtime"

	"leveret.example/leveret/internal/node"
	"leveret.example/leveret/shard"
)

type serveCommand struct {
	AMQP      string          `name:"amqp" default:"127.0.0.1:5672" placeholder:"HOST:PORT" help:"Address for AMQP clients (${default})."`
	HTTP      string          `name:"http" default:"127.0.0.1:15672" placeholder:"HOST:PORT" help:"Address for HTTP (${default})."`
	Data      string          `default:"data" placeholder:"DIR" help:"Folder for definitions and messages (${default})."`
	Shards    int             `placeholder:"N" help:"Event loops (one for each available core)."`
	Placement shard.Placement `default:"near" enum:"near,apart" help:"For benchmarks, 'apart' keeps queues off the shards of connections."`
}

func (c *serveCommand) Run(ctx context.Context) error {
	logger := slog.New(slog.NewTextHandler(os.Stderr, nil))
	shards := cmp.Or(c.Shards, min(runtime.GOMAXPROCS(0), node.MaxShards))
	node.TuneRuntime(shards)
	n, err := node.Start(node.Config{
		AMQPAddress: c.AMQP, HTTPAddress: c.HTTP, DataDir: c.Data, Shards: shards, Placement: c.Placement, Logger: logger,
	})
	if err != nil {
		return err
	}
	logger.Info("Leveret is ready", "amqp", n.AMQPAddress(), "http", n.HTTPAddress(), "shards", shards, "data", c.Data)
	<-ctx.Done()
	if err := n.Stop(); err != nil {
		return err
	}
	logger.Info("Leveret has stopped")
	return nil
}
