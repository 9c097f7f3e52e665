package main

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"runtime"
	"strings"

	"leveret.example/leveret/internal/config"
	"leveret.example/leveret/internal/node"
	"leveret.example/leveret/shard"
)

type serveCommand struct {
	Config    string          `placeholder:"FILE" help:"A rabbitmq.conf, or a folder of *.conf files. Flags win over it."`
	AMQP      string          `name:"amqp" placeholder:"HOST:PORT" help:"Address for AMQP clients (127.0.0.1:5672)."`
	HTTP      string          `name:"http" placeholder:"HOST:PORT" help:"Address for HTTP (127.0.0.1:15672)."`
	Data      string          `default:"data" placeholder:"DIR" help:"Folder for definitions and messages (${default})."`
	Standby   bool            `help:"If another broker has the data folder, wait and take over when it ends."`
	Shards    int             `placeholder:"N" help:"Event loops (one for each available core)."`
	Placement shard.Placement `default:"near" enum:"near,apart" help:"For benchmarks, 'apart' keeps queues off the shards of connections."`
}

func (c *serveCommand) Run(ctx context.Context) error {
	settings, err := config.Load(c.Config, os.Getenv)
	if err != nil {
		return err
	}
	// Scripts wait for the ready line, so what is said of the start and the stop ignores the log level.
	announcer := newLogger(settings.LogJSON, slog.LevelInfo)
	for _, notice := range settings.Notices {
		announcer.Warn(notice.Text, "line", notice.Line, "key", notice.Key)
	}

	options := settings.Node
	options.AMQPAddress, options.HTTPAddress, options.DataDir, options.Placement = c.AMQP, c.HTTP, c.Data, c.Placement
	options.Shards = cmp.Or(c.Shards, min(runtime.GOMAXPROCS(0), node.MaxShards))
	options.Logger = newLogger(settings.LogJSON, settings.LogLevel)
	node.TuneRuntime(options.Shards)
	n, err := c.start(ctx, options, announcer)
	if errors.Is(err, context.Canceled) {
		announcer.Info("Leveret has stopped")
		return nil
	} else if err != nil {
		return err
	}
	announcer.Info("Leveret is ready", append(listenerFields(n), "shards", options.Shards, "data", c.Data)...)
	if err := n.WatchLock(ctx); err != nil {
		return err // with no orderly stop, which would serve clients for a while yet
	}
	if err := n.Stop(); err != nil {
		return err
	}
	announcer.Info("Leveret has stopped")
	return nil
}

func (c *serveCommand) start(ctx context.Context, options node.Config, announcer *slog.Logger) (*node.Node, error) {
	if !c.Standby {
		return node.Start(options)
	}
	return node.StandBy(ctx, options, func() {
		announcer.Info("Leveret is standing by until the data folder's lock is free", "data", c.Data)
	})
}

func newLogger(json bool, level slog.Level) *slog.Logger {
	options := &slog.HandlerOptions{Level: level}
	if json {
		return slog.New(slog.NewJSONHandler(os.Stderr, options))
	}
	return slog.New(slog.NewTextHandler(os.Stderr, options))
}

func listenerFields(n *node.Node) (fields []any) {
	for _, protocol := range node.Protocols {
		if addresses := n.Addresses(protocol); len(addresses) > 0 {
			fields = append(fields, string(protocol), strings.Join(addresses, ","))
		}
	}
	return fields
}
