package netpoll

import "time"

var start = time.Now()

// Now returns the time in Unix milliseconds, by a clock that is never set back or forward.
func Now() int64 { return start.UnixMilli() + time.Since(start).Milliseconds() }

// Timer runs a function on its loop. A stopped or reset timer never fires for its old deadline.
type Timer struct {
	loop     *Loop
	fire     func()
	timer    *time.Timer
	deadline time.Time // zero when stopped
}

// NewTimer returns a stopped timer.
func (l *Loop) NewTimer(fire func()) *Timer { return &Timer{loop: l, fire: fire} }

// Reset makes the timer fire once, after delay.
func (t *Timer) Reset(delay time.Duration) {
	t.deadline = time.Now().Add(delay)
	if t.timer != nil {
		t.timer.Reset(delay)
		return
	}
	check := t.check
	t.timer = time.AfterFunc(delay, func() { t.loop.Do(check) })
}

// Stop cancels the timer.
func (t *Timer) Stop() {
	t.deadline = time.Time{}
	if t.timer != nil {
		t.timer.Stop()
	}
}

func (t *Timer) check() {
	if !t.deadline.IsZero() && !time.Now().Before(t.deadline) {
		t.deadline = time.Time{}
		t.fire()
	}
}
