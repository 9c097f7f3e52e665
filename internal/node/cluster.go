package node

import (
	"context"
	"errors"
	"slices"

	"leveret.example/leveret/internal/catalog"
	"leveret.example/leveret/internal/cluster"
	"leveret.example/leveret/shard/replica"
	"leveret.example/leveret/shard/store"
)

// Cluster returns the node's place in its cluster, or nil.
func (n *Node) Cluster() *cluster.Cluster { return n.cluster }

// startInCluster starts the shards with an empty catalog, which the cluster's log then fills.
func (n *Node) startInCluster(ctx context.Context) (err error) {
	if err := n.prepareShards(); err != nil {
		return err
	}
	if n.cluster, err = cluster.Open(ctx, *n.config.Cluster, n.config.Disk, n.config.DataDir, n.config.Logger); err != nil {
		return err
	}
	n.onStop(n.cluster.Close)
	n.env.Node, n.env.Outdated = n.cluster.ID(), n.cluster.Outdated
	n.watchLevels(n.cluster.SetAlarm)
	messages, recovered, err := n.openStore(store.Options{Damaged: n.cluster.Damaged, Stalled: func(cause error) {
		n.cluster.SetDiskFailure(cause)
		n.alarms.SetDiskFailure(cause)
	}})
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(recovered, ofCatalog) && n.cluster.HasServed() {
		n.cluster.Damaged(0, false) // its log files are gone
	}
	own, err := n.ownDefinitions(recovered)
	if err != nil {
		return err
	}

	definitions := catalog.New(n.shards, n.config.Logger)
	n.cluster.Attach(n.shards, definitions)
	n.useCatalog(definitions, func() error {
		definitions.Close()
		return nil
	})
	definitions.Start()
	n.onStop(n.cluster.Close) // as soon as the shards have stopped, so that no node waits on this one
	n.startShards(messages, recovered)
	n.onStop(n.cluster.HandOver)
	return n.cluster.Join(ctx, own)
}

func ofCatalog(r store.Recovered) bool {
	id, _ := r.Queue.Split()
	return id == replica.CatalogID
}

// ownDefinitions returns what a founder brings to its cluster: those it had alone, or else the seed.
func (n *Node) ownDefinitions(recovered []store.Recovered) (*catalog.Catalog, error) {
	if !n.cluster.Founding() {
		return nil, nil
	}
	own, closer, err := n.openCatalog(nil, slices.DeleteFunc(slices.Clone(recovered), ofCatalog))
	if err != nil {
		return nil, err
	}
	return own, errors.Join(n.recordClusterName(own), closer())
}
