package netpoll

import (
	"sync/atomic"
	"time"
)

// loadPeriod is about how long a loop must be mostly busy to count as loaded.
const loadPeriod = 50 * time.Millisecond

// workTime reads the clock only when the loop starts or stops being busy.
type workTime struct {
	busySince   atomic.Int64 // zero while idle
	loadedUntil atomic.Int64
	total       time.Duration

	periodStart, totalBefore time.Duration
}

func (w *workTime) begin() {
	if w.busySince.Load() == 0 {
		w.busySince.Store(int64(time.Since(start)))
	}
}

func (w *workTime) end(now time.Duration) {
	w.total += now - time.Duration(w.busySince.Swap(0))
	if period := now - w.periodStart; period >= loadPeriod {
		if w.total-w.totalBefore > period/2 {
			w.loadedUntil.Store(int64(now + 2*loadPeriod))
		}
		w.periodStart, w.totalBefore = now, w.total
	}
}

func (w *workTime) loaded(now time.Duration) bool {
	since := time.Duration(w.busySince.Load())
	return since != 0 && now-since > loadPeriod/2 || now < time.Duration(w.loadedUntil.Load())
}

// Busy returns how long the loop has had work, in all. It is for a task on the loop.
func (l *Loop) Busy() time.Duration {
	return l.workTime.total + time.Since(start) - time.Duration(l.workTime.busySince.Load())
}

// Loaded reports whether the loop has lately had work for more than half of its time.
func (l *Loop) Loaded() bool { return l.workTime.loaded(time.Since(start)) }
