package netpoll

import (
	"testing"
	"time"
)

func TestALoopIsLoadedWhileItIsMostlyBusy(t *testing.T) {
	var w workTime
	now := time.Millisecond
	for _, phase := range []struct {
		busy, idle time.Duration
		loaded     bool
	}{{1, 9, false}, {9, 1, true}, {0, 1000, false}, {4, 6, false}} {
		for range 20 {
			w.busySince.Store(int64(now))
			now += phase.busy * time.Millisecond
			w.end(now)
			now += phase.idle * time.Millisecond
		}
		if w.loaded(now) != phase.loaded {
			t.Errorf("busy for %d ms and idle for %d: loaded is %t", phase.busy, phase.idle, !phase.loaded)
		}
	}
	w.busySince.Store(int64(now))
	if w.loaded(now+time.Millisecond) || !w.loaded(now+loadPeriod) {
		t.Error("a loop must become loaded by working without a rest, and not at once")
	}
}
