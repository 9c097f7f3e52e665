package node

import (
	"os"
	"runtime"
	"runtime/debug"
)

// spareThreads serve the store, the catalog and HTTP.
const spareThreads = 2

const gcPercent = 50

// TuneRuntime sets up a process that does nothing but run one node.
func TuneRuntime(shards int) {
	// A busy shard never yields its thread, so a goroutine back from the disk would wait for one.
	runtime.GOMAXPROCS(shards + spareThreads)
	// The heap is mostly chunks, which cost a collection nothing, so frequent ones are cheap.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
}
