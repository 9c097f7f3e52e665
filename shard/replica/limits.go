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

var defaultLimits = limits{
	unsavedLog:     8 << 20,
	retainedLog:    24 << 20,
	uncommitted:    8 << 20,
	smallEntry:     4 << 10,
	relayed:        8 << 20,
	unsynced:       32 << 20,
	readSize:       512 << 10,
	transferWindow: 2 << 20,
	transfers:      4,
	proposals:      8,
	offerAhead:     1024,
}
