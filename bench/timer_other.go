//go:build !linux

package bench

import "time"

// preciseTimer is the runtime's own where its poller is kqueue, which counts nanoseconds.
type preciseTimer struct{}

func (*preciseTimer) open() error           { return nil }
func (*preciseTimer) sleep(d time.Duration) { time.Sleep(d) }
func (*preciseTimer) close()                {}
