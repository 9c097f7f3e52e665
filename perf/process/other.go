//go:build !linux

package process

import (
	"errors"
	"fmt"
	"os/exec"
	"syscall"
	"time"
)

func needsLinux(what string) error {
	return fmt.Errorf("%s needs Linux: %w", what, errors.ErrUnsupported)
}

// CPUTime needs Linux.
func CPUTime(int) (time.Duration, error) { return 0, needsLinux("reading CPU time") }

// AnonymousMemory needs Linux.
func AnonymousMemory(int) (uint64, error) { return 0, needsLinux("reading memory") }

// Evict needs Linux.
func Evict(string) error { return needsLinux("a cold page cache") }

// Cores needs Linux.
func Cores(int) ([]int, error) { return nil, needsLinux("pinning") }

// Pin needs Linux.
func Pin(int, int) (func() error, error) { return nil, needsLinux("pinning") }

func startOn(cores []int, command *exec.Cmd) error {
	if len(cores) > 0 {
		return needsLinux("pinning")
	}
	return command.Start()
}

func childAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func (*Machine) addDetails() {}

// InMemory is false: only Linux commonly keeps temporary folders in memory.
func InMemory(string) bool { return false }
