package cluster

import (
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"

	"leveret.example/leveret/shard/store"
	"leveret.example/leveret/shard/store/disk"
)

// Salvage makes a stopped node's folder the whole of a new cluster, for when a majority is lost for
// good. The other nodes can join that one only with empty folders.
func Salvage(dir, node string, logger *slog.Logger) (err error) {
	if names, err := (disk.Real{}).List(dir); !hasFile(names, identitySeries+"-0") {
		return errors.Join(fmt.Errorf("%s does not belong to a node of a cluster", dir), err)
	}
	tenure, err := store.Lock(dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, tenure.Close()) }()
	file, err := openIdentity(tenure.Fence(disk.Real{}), dir, node, logger)
	if err != nil {
		return err
	}
	life := newLife()
	err = file.update(func(i *identity) { i.Cluster, i.Life, i.Salvaged = rand.Text(), life, life })
	return errors.Join(err, file.journal.Close())
}
