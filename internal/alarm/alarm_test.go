package alarm

import (
	"errors"
	"io"
	"log/slog"
	"math"
	"slices"
	"testing"
	"time"
)

// fixed gauges show 500 bytes of memory in use, and 500 of disk free.
type fixed struct{ diskErr error }

func (fixed) UsedMemory() uint64          { return 500 }
func (f fixed) FreeDisk() (uint64, error) { return 500, f.diskErr }

// reasonsDuring returns what a watcher reported, on a machine with 1000 bytes of memory.
func reasonsDuring(marks Watermarks, gauges Gauges, use func(*Watcher)) (reasons []string) {
	marks.MachineMemory = 1000
	w := Watch(marks, gauges, slog.New(slog.DiscardHandler), func(reason string) { reasons = append(reasons, reason) })
	use(w)
	_ = w.Close()
	w.SetDiskFailure(io.ErrClosedPipe)
	return reasons
}

func TestAbsoluteWatermarksWinOverFractions(t *testing.T) {
	for marks, want := range map[Watermarks][]string{
		{MemoryFraction: 0.5, FreeDiskFraction: 0.5}:                                     nil,
		{MemoryFraction: 0.4}:                                                            {"low on memory"},
		{MemoryFraction: 0.6, FreeDiskFraction: 0.6}:                                     {"low on disk"},
		{MemoryFraction: 0.4, MemoryBytes: 500, FreeDiskFraction: 1, FreeDiskBytes: 500}: nil,
		{MemoryFraction: 1, MemoryBytes: 499, FreeDiskBytes: 501}:                        {"low on memory & disk"},
	} {
		if got := reasonsDuring(marks, fixed{}, func(*Watcher) {}); !slices.Equal(got, want) {
			t.Errorf("%+v: got %q, want %q", marks, got, want)
		}
	}
}

func TestOnlyChangesAreReportedAndAnUnreadableGaugeIsNone(t *testing.T) {
	got := reasonsDuring(Watermarks{MemoryFraction: 1, FreeDiskBytes: 501}, fixed{errors.ErrUnsupported}, func(w *Watcher) {
		for _, failure := range []error{nil, io.ErrShortWrite, io.EOF, nil, nil} {
			w.SetDiskFailure(failure)
		}
	})
	if want := []string{"low on disk", ""}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestChecksComeSoonerNearAWatermark(t *testing.T) {
	for headroom, want := range map[uint64]time.Duration{0: shortestPause, 6e9: 3 * time.Second, math.MaxUint64: longestPause} {
		if got := pauseFor(headroom); got != want {
			t.Errorf("%d bytes away: got %v, want %v", headroom, got, want)
		}
	}
}
