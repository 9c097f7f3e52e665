package node

import (
	"errors"

	"leveret.example/leveret/internal/alarm"
	"leveret.example/leveret/internal/catalog"
	"leveret.example/leveret/shard"
	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/store"
)

// startBroker opens the catalog and the store, matches their queues up, and starts the shards.
func (n *Node) startBroker() (err error) {
	config := &n.config
	if n.shards, err = shard.NewGroup(config.Shards, config.Placement, &n.env); err != nil {
		return err
	}
	n.onStop(n.shards.Close)
	alarms := alarm.Watch(config.Watermarks, config.Gauges, config.Logger, n.shards.SetAlarm)
	n.onStop(alarms.Close)
	n.alarms = alarms

	damaged, err := n.openCatalog()
	if err != nil {
		return err
	}
	messages, recovered, err := store.Open(store.Options{
		Dir: config.DataDir, Disk: config.Disk, Pool: n.env.Pool, Logger: config.Logger,
		Done: n.shards.Stored, Stalled: alarms.SetDiskFailure, Synced: n.syncTimes.Record,
	})
	if err != nil {
		return err
	}
	var deliveredBelow map[mail.QueueID]uint64
	n.onStop(func() error { return messages.Close(deliveredBelow) })

	for _, r := range recovered {
		id, _ := r.Queue.Split()
		reclaim := &catalog.Reclaim{ID: id, Empty: r.Live.Len() == 0, Damaged: damaged, VHost: config.Seed.VHost}
		if err := n.env.Catalog.Do(reclaim); err != nil {
			return err
		}
	}
	if damaged {
		// Every message has a queue again, so the next start can trust the catalog.
		if err := n.env.Catalog.Do(&catalog.Rewrite{}); err != nil {
			return err
		}
	}
	n.shards.Start(messages, recovered)
	n.onStop(func() error {
		deliveredBelow = n.shards.Stop()
		return nil
	})
	n.onStop(n.door.close)
	return nil
}

func (n *Node) openCatalog() (damaged bool, err error) {
	journal, entries, damaged, err := store.OpenJournal(n.config.Disk, n.config.DataDir, n.config.Logger)
	if err != nil {
		return false, err
	}
	definitions := catalog.New(n.shards, n.config.Logger)
	if err := definitions.Load(journal, entries); err != nil {
		return false, errors.Join(err, journal.Close())
	}
	if n.config.LoopbackUsers != nil {
		definitions.LoopbackUsers = n.config.LoopbackUsers
	}
	n.env.Catalog = definitions
	definitions.Start()
	n.onStop(func() error {
		definitions.Close()
		return journal.Close()
	})
	return damaged, n.seed(damaged)
}
