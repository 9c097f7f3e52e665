// Package alarm says when publishers must wait for memory or for the disk.
package alarm

import (
	"log/slog"
	"runtime/debug"
	"strings"
	"sync"
	"time"
)

// checkInterval bounds how far past a watermark the broker can get unnoticed.
const checkInterval = 250 * time.Millisecond

// Watermarks are the levels at which alarms go off.
type Watermarks struct {
	// MemoryFraction is of the machine's memory, or the cgroup's if that is less.
	MemoryFraction float64
	// MemoryBytes, if not zero, stands instead of the fraction.
	MemoryBytes uint64
	// FreeDiskBytes must remain on the data folder's file system.
	FreeDiskBytes uint64
}

// DefaultWatermarks are RabbitMQ's.
var DefaultWatermarks = Watermarks{MemoryFraction: 0.6, FreeDiskBytes: 50_000_000}

// Watcher checks the levels until it is closed.
type Watcher struct {
	memoryLimit, diskReserve uint64
	dir                      string
	logger                   *slog.Logger
	notify                   func(reason string)

	lock        sync.Mutex
	timer       *time.Timer // nil once closed
	diskFailure error
	reason      string
}

// Watch calls notify whenever the reason for blocking publishers changes. An empty reason is none.
func Watch(marks Watermarks, dir string, logger *slog.Logger, notify func(reason string)) *Watcher {
	w := &Watcher{memoryLimit: marks.MemoryBytes, diskReserve: marks.FreeDiskBytes, dir: dir, logger: logger, notify: notify}
	if w.memoryLimit == 0 {
		w.memoryLimit = uint64(marks.MemoryFraction * float64(availableMemory()))
	}
	w.lock.Lock()
	defer w.lock.Unlock()
	w.timer = time.AfterFunc(checkInterval, func() { w.update(func() {}) })
	w.check()
	return w
}

// SetDiskFailure raises the disk alarm for a cause that free space does not show, or with nil, clears it.
func (w *Watcher) SetDiskFailure(cause error) { w.update(func() { w.diskFailure = cause }) }

// Close ends the checks.
func (w *Watcher) Close() error {
	w.lock.Lock()
	defer w.lock.Unlock()
	w.timer.Stop()
	w.timer = nil
	return nil
}

func (w *Watcher) update(change func()) {
	w.lock.Lock()
	defer w.lock.Unlock()
	if w.timer != nil {
		change()
		w.check()
		w.timer.Reset(checkInterval)
	}
}

func (w *Watcher) check() {
	var short []string
	memory := usedMemory()
	if memory > w.memoryLimit {
		// A blocked broker makes no garbage, so nothing else would start a collection.
		debug.FreeOSMemory()
		memory = usedMemory()
	}
	if memory > w.memoryLimit {
		short = append(short, "memory")
	}
	free, err := freeDisk(w.dir)
	if w.diskFailure != nil || err == nil && free < w.diskReserve {
		short = append(short, "disk")
	}

	reason := ""
	if len(short) > 0 {
		reason = "low on " + strings.Join(short, " & ")
	}
	if reason == w.reason {
		return
	}
	if w.reason = reason; reason == "" {
		w.logger.Info("alarm cleared: publishers go on")
	} else {
		w.logger.Warn("alarm: publishers are blocked", "reason", reason, "memory", memory, "memory_limit", w.memoryLimit,
			"free_disk", free, "free_disk_limit", w.diskReserve, "disk_error", w.diskFailure)
	}
	w.notify(reason)
}
