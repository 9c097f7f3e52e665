package replica

// limits are one shard's sizes, in bytes unless they say otherwise. The simulation shrinks them.
type limits struct {
	unsavedLog     int    // of applied entries between checkpoints
	retainedLog    int    // of entries before a checkpoint, kept for followers that lag
	uncommitted    int    // of entries that its leaders have proposed
	smallEntry     int    // an entry that goes even beyond that, so that one stalled queue does not stop the rest
	relayed        int    // of publishes that its proxies have sent to other nodes and not had confirmed
	unsynced       int    // of writes, beyond which followers turn entries away
	readSize       int    // of messages read back at a time
	transferWindow int    // of messages on their way to a replica that is catching up
	transfers      int    // the number of those at a time
	proposals      uint64 // the number of one queue's entries that may be uncommitted; the next one grows meanwhile
	offerAhead     uint64 // the number of messages that may count as redelivered without having been out
}

// limitsFor shares a node's memory among its shards, but leaves each enough for one busy queue.
func limitsFor(shards int) limits {
	share := func(total, least int) int { return max(total/max(shards, 2), least) }
	return limits{
		unsavedLog:     share(16<<20, 4<<20),
		retainedLog:    share(48<<20, 8<<20),
		uncommitted:    share(8<<20, 2<<20),
		smallEntry:     4 << 10,
		relayed:        share(8<<20, 2<<20),
		unsynced:       share(64<<20, 16<<20),
		readSize:       512 << 10,
		transferWindow: 2 << 20,
		transfers:      share(8, 1),
		proposals:      8,
		offerAhead:     1024,
	}
}
