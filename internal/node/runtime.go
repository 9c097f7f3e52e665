package node

import "runtime"

// spareThreads serve the store, the catalog and HTTP.
const spareThreads = 2

// TuneRuntime sets up a process that does nothing but run one node.
func TuneRuntime(shards int) {
	// A busy shard never yields its thread, so a goroutine back from the disk would wait for one.
	runtime.GOMAXPROCS(shards + spareThreads)
}
