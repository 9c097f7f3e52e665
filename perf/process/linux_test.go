//go:build linux

package process

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"leveret.example/leveret/perf/internal/must"
)

func twoCores(t *testing.T) []int {
	cores := must.Get(Cores(os.Getpid()))
	if len(cores) < 2 {
		t.Skip("needs two cores")
	}
	return cores
}

func TestAChildStartsOnItsCoreAndLeavesOurs(t *testing.T) {
	cores := twoCores(t)
	child := startServer(t, cores[1:2], "exit 0")
	if got := must.Get(Cores(child.PID())); !slices.Equal(got, cores[1:2]) {
		t.Errorf("the child is on %v", got)
	}
	must.Do(t, eachThread(os.Getpid(), func(thread int) error {
		if got, err := Cores(thread); err == nil && !slices.Equal(got, cores) {
			t.Errorf("our thread %d is left on %v", thread, got)
		}
		return nil
	}))
}

func TestRestoreGivesEachThreadItsOwnCores(t *testing.T) {
	cores := twoCores(t)
	runtime.LockOSThread() // for good, so that the thread ends with the test
	special := unix.Gettid()
	if special == os.Getpid() {
		defer unix.SchedSetaffinity(0, setOf(cores...)) //nolint:errcheck // the main thread never ends
	}
	must.Do(t, unix.SchedSetaffinity(0, setOf(cores[1])))

	restore := must.Get(Pin(os.Getpid(), cores[0]))
	must.Do(t, eachThread(os.Getpid(), func(thread int) error {
		if got, err := Cores(thread); err == nil && !slices.Equal(got, cores[:1]) {
			t.Errorf("thread %d is on %v while pinned", thread, got)
		}
		return nil
	}))
	must.Do(t, restore())
	if got := must.Get(Cores(special)); !slices.Equal(got, cores[1:2]) {
		t.Errorf("the thread with its own core came back on %v", got)
	}
	if got := must.Get(Cores(os.Getpid())); special != os.Getpid() && !slices.Equal(got, cores) {
		t.Errorf("the main thread came back on %v", got)
	}
}

func TestUsageAgreesWithTheProcessOwnView(t *testing.T) {
	var before, after unix.Timespec
	must.Do(t, unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &before))
	used := must.Get(CPUTime(os.Getpid())).Nanoseconds()
	must.Do(t, unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &after))
	if used < before.Nano() || used > after.Nano() {
		t.Errorf("%d ns is not between %d and %d", used, before.Nano(), after.Nano())
	}

	const size = 64 << 20
	touched := must.Get(unix.Mmap(-1, 0, size, unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE|unix.MAP_POPULATE))
	with := must.Get(AnonymousMemory(os.Getpid()))
	must.Do(t, unix.Munmap(touched))
	if without := must.Get(AnonymousMemory(os.Getpid())); with < without+size/2 {
		t.Errorf("%d bytes with a mapping of %d, and %d without", with, size, without)
	}
}

func cachedPages(t *testing.T, path string, size int) (cached int) {
	file := must.Get(os.Open(path))
	defer file.Close()
	mapped := must.Get(unix.Mmap(int(file.Fd()), 0, size, unix.PROT_READ, unix.MAP_SHARED))
	defer func() { must.Do(t, unix.Munmap(mapped)) }()
	pages := make([]byte, size/os.Getpagesize())
	if _, _, errno := unix.Syscall(unix.SYS_MINCORE, uintptr(unsafe.Pointer(&mapped[0])), uintptr(size), uintptr(unsafe.Pointer(&pages[0]))); errno != 0 {
		t.Fatal(errno)
	}
	for _, page := range pages {
		cached += int(page & 1)
	}
	return cached
}

func TestEvictDropsOnlyTheFoldersFiles(t *testing.T) {
	dir := t.TempDir()
	if InMemory(dir) {
		t.Skip("the temporary folder has no disk")
	}
	const size = 1 << 20
	inside, outside := filepath.Join(dir, "data", "queues", "segment"), filepath.Join(dir, "other")
	must.Do(t, os.MkdirAll(filepath.Dir(inside), 0o700))
	must.Do(t, os.WriteFile(inside, make([]byte, size), 0o600))
	must.Do(t, os.WriteFile(outside, make([]byte, size), 0o600))
	must.Do(t, Evict(filepath.Join(dir, "data")))
	if in, out := cachedPages(t, inside, size), cachedPages(t, outside, size); in != 0 || out == 0 {
		t.Errorf("%d pages are cached inside, and %d outside", in, out)
	}
}
