package bench

import (
	"math"
	"time"
)

const (
	// minSleep makes high rates go out in small batches instead of a system call each.
	minSleep micros = 20
	// timerError is how late the runtime's timers may be, since its poller counts milliseconds.
	timerError micros = 1500
)

// schedule says when each of a series of things is due, whatever became of those before it.
type schedule struct {
	start micros
	gap   float64 // microseconds; zero for no limit
}

// newSchedule delays the first thing by a fraction of the gap.
func newSchedule(start micros, perSecond, delay float64) schedule {
	if perSecond == 0 {
		return schedule{}
	}
	gap := 1e6 / perSecond
	return schedule{start: start + micros(delay*gap), gap: gap}
}

func (s schedule) paced() bool { return s.gap > 0 }

func (s schedule) at(n uint64) micros { return s.start + micros(float64(n)*s.gap) }

// due returns how many things are due by a time.
func (s schedule) due(at micros) uint64 {
	return uint64(max(0, math.Floor(float64(at-s.start)/s.gap)+1))
}

// alarm is one goroutine's means of waiting. Lateness would count as the broker's latency, so
// the last part of each wait is left to a precise timer.
type alarm struct {
	coarse  *time.Timer
	precise preciseTimer
}

func (a *alarm) after(d time.Duration) <-chan time.Time {
	if a.coarse == nil {
		a.coarse = time.NewTimer(d)
	}
	a.coarse.Reset(d)
	return a.coarse.C
}

// sleepUntil may return early once interrupt has happened.
func (a *alarm) sleepUntil(at micros, interrupt event) {
	if left := at - now(); left > 2*timerError {
		select {
		case <-a.after((left - timerError).duration()):
		case <-interrupt:
			return
		}
	}
	if left := at - now(); left > 0 {
		a.precise.sleep(left.duration())
	}
}

// yield lets goroutines run whose sockets are ready. The runtime looks for them only when it has
// nothing else to do, or every 10 ms.
func (a *alarm) yield() { a.precise.sleep(time.Nanosecond) }
