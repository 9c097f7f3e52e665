// Package alarm says when publishers must wait for memory or for the disk.
package alarm

import (
	"cmp"
	"log/slog"
	"runtime/debug"
	"strings"
	"sync"
	"time"
)

const (
	// The next check comes before the broker could reach a watermark at fastestFill bytes a second.
	fastestFill = 2e9
	// shortestPause bounds how far past a watermark the broker can get unnoticed, and longestPause
	// how long another program can fill the disk.
	shortestPause = 250 * time.Millisecond
	longestPause  = 10 * time.Second
)

// Watermarks are the levels at which alarms go off.
type Watermarks struct {
	// MemoryFraction is of the machine's memory, or the cgroup's if that is less.
	MemoryFraction float64
	// MemoryBytes, if not zero, stands instead of the fraction.
	MemoryBytes uint64
	// FreeDiskBytes must remain on the data folder's file system.
	FreeDiskBytes uint64
	// FreeDiskFraction, of the machine's memory, stands instead if FreeDiskBytes is zero.
	FreeDiskFraction float64
	// MachineMemory, if not zero, is what the fractions are of.
	MachineMemory uint64
}

// DefaultWatermarks are RabbitMQ's.
var DefaultWatermarks = Watermarks{MemoryFraction: 0.6, FreeDiskBytes: 50_000_000}

// Watcher checks the levels until it is closed.
type Watcher struct {
	memoryLimit, diskReserve uint64
	gauges                   Gauges
	logger                   *slog.Logger
	notify                   func(reason string)

	lock        sync.Mutex
	timer       *time.Timer // nil once closed
	diskFailure error
	reason      string
}

// Watch calls notify whenever the reason for blocking publishers changes. An empty reason is none.
func Watch(marks Watermarks, gauges Gauges, logger *slog.Logger, notify func(reason string)) *Watcher {
	machine := float64(cmp.Or(marks.MachineMemory, availableMemory()))
	w := &Watcher{
		memoryLimit: cmp.Or(marks.MemoryBytes, uint64(marks.MemoryFraction*machine)),
		diskReserve: cmp.Or(marks.FreeDiskBytes, uint64(marks.FreeDiskFraction*machine)),
		gauges:      gauges, logger: logger, notify: notify,
	}
	w.lock.Lock()
	defer w.lock.Unlock()
	w.timer = time.AfterFunc(w.check(), func() { w.update(func() {}) })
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
		w.timer.Reset(w.check())
	}
}

// check returns the time until the next one.
func (w *Watcher) check() time.Duration {
	var short []string
	memory := w.gauges.UsedMemory()
	if memory > w.memoryLimit {
		// A blocked broker makes no garbage, so nothing else would start a collection.
		debug.FreeOSMemory()
		memory = w.gauges.UsedMemory()
	}
	if memory > w.memoryLimit {
		short = append(short, "memory")
	}
	free, err := w.gauges.FreeDisk()
	if w.diskFailure != nil || err == nil && free < w.diskReserve {
		short = append(short, "disk")
	}

	reason := ""
	if len(short) > 0 {
		reason = "low on " + strings.Join(short, " & ")
	}
	if reason != w.reason {
		w.announce(reason, memory, free)
	}
	if reason != "" || err != nil {
		return shortestPause
	}
	return pauseFor(min(w.memoryLimit-memory, free-w.diskReserve))
}

func pauseFor(headroom uint64) time.Duration {
	seconds := min(float64(headroom)/fastestFill, longestPause.Seconds())
	return max(time.Duration(seconds*float64(time.Second)), shortestPause)
}

func (w *Watcher) announce(reason string, memory, free uint64) {
	w.reason = reason
	w.notify(reason) // first, so that the log tells of what is in force
	if reason == "" {
		w.logger.Info("alarm cleared: publishers go on")
	} else {
		w.logger.Warn("alarm: publishers are blocked", "reason", reason, "memory", memory, "memory_limit", w.memoryLimit,
			"free_disk", free, "free_disk_limit", w.diskReserve, "disk_error", w.diskFailure)
	}
}
