package node

import (
	"errors"

	"leveret.example/leveret/internal/alarm"
	"leveret.example/leveret/internal/catalog"
	"leveret.example/leveret/internal/cluster"
	"leveret.example/leveret/shard"
	"leveret.example/leveret/shard/store"
)

// startAlone opens the store and the catalog, matches their queues up, and starts the shards.
func (n *Node) startAlone() error {
	if err := cluster.RefuseAlone(n.config.Disk, n.config.DataDir); err != nil {
		return err
	}
	if err := n.prepareShards(); err != nil {
		return err
	}
	n.watchLevels(n.shards.SetAlarm)
	messages, recovered, err := n.openStore(store.Options{Stalled: n.alarms.SetDiskFailure})
	if err != nil {
		return err
	}
	definitions, closeCatalog, err := n.openCatalog(n.shards, recovered)
	if err != nil {
		return err
	}
	n.useCatalog(definitions, closeCatalog)
	n.startShards(messages, recovered)
	return nil
}

func (n *Node) prepareShards() (err error) {
	if n.shards, err = shard.NewGroup(n.config.Shards, n.config.Placement, &n.env); err == nil {
		n.onStop(n.shards.Close)
	}
	return err
}

func (n *Node) watchLevels(notify func(reason string)) {
	n.alarms = alarm.Watch(n.config.Watermarks, n.config.Gauges, n.config.Logger, notify)
	n.onStop(n.alarms.Close)
}

// openStore completes the options.
func (n *Node) openStore(options store.Options) (*store.Store, []store.Recovered, error) {
	options.Dir, options.Disk, options.Pool, options.Logger = n.config.DataDir, n.config.Disk, n.env.Pool, n.config.Logger
	options.Done, options.Synced = n.shards.Stored, n.syncTimes.Record
	messages, recovered, err := store.Open(options)
	if err == nil {
		n.onStop(func() error { return messages.Close(n.deliveredBelow) })
	}
	return messages, recovered, err
}

func (n *Node) useCatalog(definitions *catalog.Catalog, closer func() error) {
	if n.config.LoopbackUsers != nil {
		definitions.LoopbackUsers = n.config.LoopbackUsers
	}
	definitions.DefaultQueueType, n.env.Catalog = n.config.DefaultQueueType, definitions
	n.onStop(closer)
}

func (n *Node) startShards(messages *store.Store, recovered []store.Recovered) {
	n.shards.Start(messages, recovered)
	n.onStop(func() error {
		n.deliveredBelow = n.shards.Stop()
		return nil
	})
	n.onStop(n.door.close)
}

// openCatalog returns the running catalog of a single node, with a queue for all that was recovered.
func (n *Node) openCatalog(observer catalog.Observer, recovered []store.Recovered) (*catalog.Catalog, func() error, error) {
	journal, entries, damaged, err := store.OpenJournal(n.config.Disk, n.config.DataDir, n.config.Logger)
	if err != nil {
		return nil, nil, err
	}
	definitions := catalog.New(observer, n.config.Logger)
	closer := func() error {
		definitions.Close()
		return journal.Close()
	}
	if err = definitions.Load(journal, entries); err == nil {
		definitions.Start()
		err = n.seed(definitions, damaged)
	}
	for i := 0; err == nil && i < len(recovered); i++ {
		id, _ := recovered[i].Queue.Split()
		err = definitions.Do(&catalog.Reclaim{ID: id, Empty: recovered[i].Live.Len() == 0, Damaged: damaged, VHost: n.config.Seed.VHost})
	}
	if err == nil && damaged {
		// Every message has a queue again, so the next start can trust the catalog.
		err = definitions.Do(&catalog.Rewrite{})
	}
	if err != nil {
		return nil, nil, errors.Join(err, closer())
	}
	return definitions, closer, nil
}
