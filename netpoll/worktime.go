package netpoll

import "time"

// workTime reads the clock only when the loop starts or stops being busy.
type workTime struct {
	busy         bool
	since, total time.Duration
}

func (w *workTime) begin() {
	if !w.busy {
		w.busy, w.since = true, time.Since(start)
	}
}

func (w *workTime) end() { w.busy, w.total = false, w.total+time.Since(start)-w.since }

// Busy returns how long the loop has had work, in all. It is for a task on the loop.
func (l *Loop) Busy() time.Duration { return l.workTime.total + time.Since(start) - l.workTime.since }
