package store

// limits are the store's sizes, in bytes unless they say otherwise. The simulation shrinks them.
type limits struct {
	blockSize   int   // of messages in one record: what one fault can cost
	extentSize  int   // of one read
	writeBuffer int   // of one write
	commitSize  int   // of one commit, unless a single letter is larger
	fileSize    int64 // after which the log goes on in another file
	stepSize    int   // of reads in one step of maintenance
	replaySize  int64 // of log between checkpoints, and so read after a crash
	waste       int64 // of settled messages that may lie among live ones while the store is busy
	idleWaste   int64 // of the same in one file, once the store is idle
	journalRoom int64 // in a journal's files, beyond twice what they hold
	spans       int   // the number of extents beyond those that full blocks need
	tombstones  int   // the number of settled ranges that may wait for a sync
	spareFiles  int
	openFiles   int
}

var defaultLimits = limits{
	blockSize:   64 << 10,
	extentSize:  512 << 10,
	writeBuffer: 256 << 10,
	commitSize:  4 << 20,
	fileSize:    16 << 20,
	stepSize:    2 << 20,
	replaySize:  64 << 20,
	waste:       64 << 20,
	idleWaste:   1 << 20,
	journalRoom: 256 << 10,
	spans:       40 << 10,
	tombstones:  8 << 10,
	spareFiles:  4,
	openFiles:   64,
}
