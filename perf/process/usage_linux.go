package process

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// CPUTime returns the processor time that a process has used, in all its threads.
func CPUTime(pid int) (time.Duration, error) {
	// The id that clock_getcpuclockid(3) returns. The ticks in /proc are too coarse for a short run.
	const schedulerClock = 2
	var used unix.Timespec
	if pid <= 0 || unix.ClockGettime(int32(^pid<<3|schedulerClock), &used) != nil { // to the kernel, 0 is the caller
		return 0, fmt.Errorf("there is no process %d", pid)
	}
	return time.Duration(used.Nano()), nil
}

// AnonymousMemory returns the bytes that a process has resident and that no file backs.
func AnonymousMemory(pid int) (uint64, error) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return 0, err
	}
	status, err := process.NewStatus()
	return status.RssAnon, err
}

// Evict drops the files under dir, and no others, from the page cache.
func Evict(dir string) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			err = evictFile(path)
		}
		if errors.Is(err, fs.ErrNotExist) && path != dir {
			return nil // the broker is running, and removes files
		}
		return err
	})
}

func evictFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := file.Sync(); err != nil { // dirty pages would stay
		return err
	}
	return unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED)
}

func (m *Machine) addDetails() {
	var name unix.Utsname
	if unix.Uname(&name) == nil {
		m.System = "Linux " + unix.ByteSliceToString(name.Release[:])
	}
	var system unix.Sysinfo_t
	if unix.Sysinfo(&system) == nil {
		m.MemoryBytes = uint64(system.Totalram) * uint64(system.Unit) //nolint:unconvert // narrower on 32 bits
	}
	if proc, err := procfs.NewDefaultFS(); err == nil {
		if cores, _ := proc.CPUInfo(); len(cores) > 0 && cores[0].ModelName != "" {
			m.Processor = cores[0].ModelName
		}
	}
}

// InMemory reports whether dir is on a file system with no disk, where a sync costs nothing.
func InMemory(dir string) bool {
	var system unix.Statfs_t
	return unix.Statfs(dir, &system) == nil && system.Type == unix.TMPFS_MAGIC
}
