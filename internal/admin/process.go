package admin

import (
	"cmp"
	"syscall"

	"github.com/prometheus/procfs"
)

// process is what the system knows of the broker.
type process struct {
	openFiles, residentBytes int
	maxFiles                 uint64
	cpuSeconds               float64
}

// readProcess fails where there is no /proc, and the figures are then left out.
func readProcess() (process, error) {
	self, err := procfs.Self()
	if err != nil {
		return process{}, err
	}
	var files syscall.Rlimit
	stat, unread := self.Stat()
	open, uncounted := self.FileDescriptorsLen()
	err = cmp.Or(unread, uncounted, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files))
	return process{open, stat.ResidentMemory(), files.Cur, stat.CPUTime()}, err
}
