package process

import (
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"syscall"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// Cores returns the cores that a process may run on.
func Cores(pid int) ([]int, error) {
	var allowed unix.CPUSet
	if err := unix.SchedGetaffinity(pid, &allowed); err != nil {
		return nil, fmt.Errorf("reading the cores of process %d: %w", pid, err)
	}
	var cores []int
	for core := 0; len(cores) < allowed.Count(); core++ {
		if allowed.IsSet(core) {
			cores = append(cores, core)
		}
	}
	return cores, nil
}

// Pin holds every thread of a process on one core. Restore gives each thread the cores that it
// had, and a thread that began meanwhile those of the main thread.
func Pin(pid, core int) (restore func() error, err error) {
	// Read in full before any change, lest a new thread's inherited pin pass for its own choice.
	before := map[int]*unix.CPUSet{}
	err = eachThread(pid, func(thread int) error {
		before[thread] = new(unix.CPUSet)
		return unix.SchedGetaffinity(thread, before[thread])
	})
	if err != nil {
		return nil, err
	}
	restore = func() error {
		return eachThread(pid, func(thread int) error {
			if own := before[thread]; own != nil {
				return unix.SchedSetaffinity(thread, own)
			}
			return unix.SchedSetaffinity(thread, before[pid])
		})
	}
	if err := eachThread(pid, func(thread int) error { return unix.SchedSetaffinity(thread, setOf(core)) }); err != nil {
		_ = restore()
		return nil, err
	}
	return restore, nil
}

// eachThread lists the threads again until it finds no new one, since threads start threads.
func eachThread(pid int, visit func(thread int) error) error {
	visited := map[int]bool{}
	for known := -1; known != len(visited); {
		known = len(visited)
		threads, err := procfs.AllThreads(pid)
		if err != nil {
			return fmt.Errorf("listing the threads of process %d: %w", pid, err)
		}
		for _, thread := range threads {
			if visited[thread.PID] {
				continue
			}
			visited[thread.PID] = true
			if err := visit(thread.PID); err != nil && !errors.Is(err, unix.ESRCH) {
				return fmt.Errorf("setting the cores of process %d: %w", pid, err)
			}
		}
	}
	return nil
}

func setOf(cores ...int) *unix.CPUSet {
	var set unix.CPUSet
	for _, core := range cores {
		set.Set(core)
	}
	return &set
}

// startOn forks from a thread that is on the cores, so that the child sizes itself for them.
func startOn(cores []int, command *exec.Cmd) error {
	if len(cores) == 0 {
		return command.Start()
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var own unix.CPUSet
	if err := unix.SchedGetaffinity(0, &own); err != nil {
		return err
	}
	if err := unix.SchedSetaffinity(0, setOf(cores...)); err != nil {
		return fmt.Errorf("moving to cores %v: %w", cores, err)
	}
	return errors.Join(command.Start(), unix.SchedSetaffinity(0, &own))
}

// childAttributes keeps the terminal's Ctrl-C from the child, and ends it if we are killed.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
