package node

import (
	"context"
	"errors"
	"time"

	"leveret.example/leveret/shard/store"
	"leveret.example/leveret/shard/store/disk"
)

// lockPoll is how often a standby tries the lock, and its holder checks it. A blocking flock could not
// be interrupted, and would go on waiting for a lock file that has been replaced.
const lockPoll = 100 * time.Millisecond

// idleLockPoll is added while no shard works, for such a broker serves nobody.
const idleLockPoll = 2 * time.Second

// StandBy is Start, but if another broker has the data folder it calls waiting, once, and waits until
// the folder is free or ctx ends.
func StandBy(ctx context.Context, config Config, waiting func()) (*Node, error) {
	n, err := StartContext(ctx, config)
	if errors.Is(err, disk.ErrLocked) {
		waiting()
	}
	for errors.Is(err, disk.ErrLocked) {
		if !awaitLockPoll(ctx) {
			return nil, ctx.Err()
		}
		n, err = StartContext(ctx, config)
	}
	return n, err
}

// Watch returns nil when ctx ends or the node has left its cluster, or an error once it has lost its data
// folder. Such a node stores nothing more, but goes on serving from memory, so the caller must end it.
func (n *Node) Watch(ctx context.Context) error {
	for awaitLockPoll(ctx) && (n.cluster == nil || !n.cluster.Removed()) {
		turn := n.shards.NextTurn()
		if err := n.tenure.Check(); errors.Is(err, disk.ErrLockLost) {
			return err
		}
		select {
		case <-turn:
		case <-ctx.Done():
		case <-time.After(idleLockPoll):
		}
	}
	return nil
}

func awaitLockPoll(ctx context.Context) bool {
	select {
	case <-ctx.Done():
	case <-time.After(lockPoll):
	}
	return ctx.Err() == nil
}

func (n *Node) lockData() (err error) {
	if n.tenure, err = store.Lock(n.config.DataDir); err != nil {
		return err
	}
	n.onStop(n.tenure.Close)
	if n.config.Disk == nil {
		n.config.Disk = disk.Real{}
	}
	n.config.Disk = n.tenure.Fence(n.config.Disk)
	return nil
}
