package bench

import (
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// preciseTimer is a timerfd, which wakes the runtime's poller on the microsecond.
type preciseTimer struct {
	file  *os.File
	raw   syscall.RawConn
	arm   func(fd uintptr) (done bool)
	spec  unix.ItimerSpec
	armed bool
}

func (t *preciseTimer) open() error {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return os.NewSyscallError("timerfd_create", err)
	}
	t.file = os.NewFile(uintptr(fd), "timer")
	// Setting the timer clears its last expiry, so it never has to be read.
	t.arm = func(fd uintptr) bool {
		t.armed = !t.armed
		return !t.armed || unix.TimerfdSettime(int(fd), 0, &t.spec, nil) != nil
	}
	t.raw, err = t.file.SyscallConn()
	return err
}

func (t *preciseTimer) sleep(d time.Duration) {
	t.spec.Value, t.armed = unix.NsecToTimespec(int64(d)), false
	_ = t.raw.Read(t.arm) // fails only once the file is closed
}

func (t *preciseTimer) close() { t.file.Close() }
