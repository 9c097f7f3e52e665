// Package node assembles a broker from its parts, starts it and stops it.
package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"leveret.example/leveret/internal/alarm"
	"leveret.example/leveret/internal/catalog"
	"leveret.example/leveret/internal/cluster"
	"leveret.example/leveret/internal/link"
	"leveret.example/leveret/shard"
	"leveret.example/leveret/shard/client"
	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/message"
	"leveret.example/leveret/shard/store/disk"
	"leveret.example/leveret/shard/tally"
)

// Node is a running broker.
type Node struct {
	config    Config
	env       client.Environment
	shards    *shard.Group
	cluster   *cluster.Cluster // nil for a single node
	tenure    *disk.Tenure
	addresses map[Protocol][]string
	closers   []func() error // in the order of starting
	door      door
	links     *link.Manager
	alarms    *alarm.Watcher
	syncTimes tally.SharedTimes

	deliveredBelow map[mail.QueueID]uint64 // once the shards have stopped
}

// Start returns once the node has recovered its data and is accepting clients.
func Start(config Config) (*Node, error) { return StartContext(context.Background(), config) }

// StartContext is Start, but gives up waiting for a cluster when ctx ends.
func StartContext(ctx context.Context, config Config) (*Node, error) {
	if config.Shards < 1 || config.Shards > MaxShards {
		return nil, fmt.Errorf("the number of shards must be from 1 to %d, not %d", MaxShards, config.Shards)
	}
	config.Watermarks = cmp.Or(config.Watermarks, alarm.DefaultWatermarks)
	config.Seed = cmp.Or(config.Seed, new(catalog.DefaultSeed()))
	if config.Gauges == nil {
		config.Gauges = alarm.System{Dir: config.DataDir}
	}
	n := &Node{config: config}
	n.env = client.Environment{
		Limits: cmp.Or(config.Limits, client.DefaultLimits), Pool: new(message.Pool), Logger: config.Logger,
		ServerProperties: serverProperties(config.ownClusterName()), Mechanisms: config.Mechanisms,
	}
	startBroker := n.startAlone
	if config.Cluster != nil {
		startBroker = func() error { return n.startInCluster(ctx) }
	}
	for _, step := range []func() error{
		n.lockData, startBroker, n.adoptClusterName, n.prepareLinks, n.loadDefinitions, n.setQueueTypes, n.setClusterID, n.listen, n.startLinks,
	} {
		if err := step(); err != nil {
			return nil, errors.Join(err, n.Stop())
		}
	}
	return n, nil
}

// Stop tells clients 320, finishes what they sent, and closes the data folder.
func (n *Node) Stop() (err error) {
	for _, closer := range slices.Backward(n.closers) {
		err = errors.Join(err, closer())
	}
	n.closers = nil
	return err
}

func (n *Node) onStop(closer func() error) { n.closers = append(n.closers, closer) }
