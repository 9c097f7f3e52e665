package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime"
	"strings"
	"time"

	"leveret.example/leveret/internal/cluster"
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

	Node              string        `group:"Cluster" and:"cluster" placeholder:"NAME" help:"This node's name among the peers."`
	Peers             string        `group:"Cluster" and:"cluster" placeholder:"NAME=HOST:PORT,..." help:"The cluster's nodes. This one listens on its own entry."`
	ClusterSecretFile string        `group:"Cluster" and:"cluster" placeholder:"FILE" help:"At least 16 random characters, the same on every node."`
	PeerTimeout       time.Duration `group:"Cluster" default:"1s" placeholder:"TIME" help:"Silence after which a node counts as down (${default})."`
}

// leastPeerTimeout is below any network's hiccups.
const leastPeerTimeout = 100 * time.Millisecond

func (c *serveCommand) cluster() (*cluster.Config, error) {
	peers, err := cluster.ParsePeers(c.Peers)
	if err != nil {
		return nil, fmt.Errorf("--peers: %w", err)
	}
	secret, err := cluster.ReadSecret(c.ClusterSecretFile)
	if err != nil {
		return nil, fmt.Errorf("--cluster-secret-file: %w", err)
	}
	if c.PeerTimeout < leastPeerTimeout {
		return nil, fmt.Errorf("--peer-timeout must be at least %s", leastPeerTimeout)
	}
	return &cluster.Config{Node: c.Node, Peers: peers, Secret: secret, Silence: c.PeerTimeout}, nil
}

func (c *serveCommand) Run(ctx context.Context) error {
	settings, err := config.Load(c.Config, os.Getenv)
	if err != nil {
		return err
	}
	// Scripts wait for the ready line, so what is said of the start and the stop ignores the log level.
	announcer := newLogger(os.Stderr, settings.LogJSON, slog.LevelInfo)
	log := newLogQueue(os.Stderr, announcer)
	defer log.flush()
	for _, notice := range settings.Notices {
		announcer.Warn(notice.Text, "line", notice.Line, "key", notice.Key)
	}

	options := settings.Node
	options.AMQPAddress, options.HTTPAddress, options.DataDir, options.Placement = c.AMQP, c.HTTP, c.Data, c.Placement
	options.Shards = cmp.Or(c.Shards, min(runtime.GOMAXPROCS(0), node.MaxShards))
	options.Logger = newLogger(log, settings.LogJSON, settings.LogLevel)
	if c.Node+c.Peers+c.ClusterSecretFile != "" {
		if options.Cluster, err = c.cluster(); err != nil {
			return err
		}
	}
	node.TuneRuntime(options.Shards)
	n, err := c.start(ctx, options, announcer)
	if errors.Is(err, cluster.ErrRestored) {
		announcer.Warn("the data folder is an old copy, and will be copied again from the others", "data", c.Data)
		n, err = c.start(ctx, options, announcer)
	}
	log.flush()
	if errors.Is(err, context.Canceled) {
		announcer.Info("Leveret has stopped")
		return nil
	} else if err != nil {
		return err
	}
	announcer.Info("Leveret is ready", append(listenerFields(n), "shards", options.Shards, "data", c.Data)...)
	if err := n.Watch(ctx); err != nil {
		return err // with no orderly stop, which would serve clients for a while yet
	}
	if err := n.Stop(); err != nil {
		return err
	}
	log.flush()
	announcer.Info("Leveret has stopped")
	return nil
}

func (c *serveCommand) start(ctx context.Context, options node.Config, announcer *slog.Logger) (*node.Node, error) {
	if !c.Standby {
		return node.StartContext(ctx, options)
	}
	return node.StandBy(ctx, options, func() {
		announcer.Info("Leveret is standing by until the data folder's lock is free", "data", c.Data)
	})
}

func listenerFields(n *node.Node) (fields []any) {
	for _, protocol := range node.Protocols {
		if addresses := n.Addresses(protocol); len(addresses) > 0 {
			fields = append(fields, string(protocol), strings.Join(addresses, ","))
		}
	}
	return fields
}
