// Package process starts the servers that are measured, and reads and steers what the kernel
// knows of a process: its CPU time, its memory and its cores. Only starting works outside Linux.
package process

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"
)

const (
	readyTimeout = 2 * time.Minute
	stopTimeout  = time.Minute
)

// Child is a running server.
type Child struct {
	// AMQP, AMQPS and HTTP are the addresses in its ready line.
	AMQP, AMQPS, HTTP string

	command *exec.Cmd
	exited  chan struct{}
	failure error // set before exited closes
}

// Start runs a server, on the given cores if there are any, and waits until it logs its ready line.
func Start(ctx context.Context, cores []int, binary string, args ...string) (*Child, error) {
	child := &Child{command: exec.Command(binary, args...), exited: make(chan struct{})}
	child.command.SysProcAttr = childAttributes()
	log, err := child.command.StderrPipe()
	if err != nil {
		return nil, err
	}
	if err := startOn(cores, child.command); err != nil {
		return nil, err
	}
	ready := make(chan string, 1)
	go child.watch(log, ready)

	select {
	case line := <-ready:
		child.AMQP, child.AMQPS, child.HTTP = logField(line, "amqp"), logField(line, "amqps"), logField(line, "http")
		return child, nil
	case <-child.exited:
		err = child.failure
		if err == nil {
			err = fmt.Errorf("%s ended before it was ready", binary)
		}
	case <-time.After(readyTimeout):
		err = fmt.Errorf("%s was not ready after %v", binary, readyTimeout)
	case <-ctx.Done():
		err = ctx.Err()
	}
	child.kill()
	return nil, err
}

// watch reads the log to its end, keeping the line that best explains an exit.
func (c *Child) watch(log io.Reader, ready chan<- string) {
	defer close(c.exited)
	var cause string
	var crashed bool
	for lines := bufio.NewScanner(log); lines.Scan(); {
		line := lines.Text()
		if ready != nil && strings.Contains(line, ` is ready"`) {
			ready <- line
			ready = nil
		} else if line != "" && !crashed {
			cause = line
			crashed = strings.HasPrefix(line, "panic:") || strings.HasPrefix(line, "fatal error:")
		}
	}
	_, _ = io.Copy(io.Discard, log) // after an overlong line, so that the child never blocks
	if err := c.command.Wait(); err != nil {
		c.failure = fmt.Errorf("%s ended with %w: %s", filepath.Base(c.command.Path), err, cause)
	}
}

func logField(line, key string) string {
	if match := regexp.MustCompile(` ` + key + `=(\S+)`).FindStringSubmatch(line); match != nil {
		return match[1]
	}
	return ""
}

// PID returns the process id.
func (c *Child) PID() int { return c.command.Process.Pid }

// Stop asks the server to end and waits for it. It reports a crash, even an earlier one.
func (c *Child) Stop() error {
	_ = c.command.Process.Signal(syscall.SIGTERM)
	select {
	case <-c.exited:
		return c.failure
	case <-time.After(stopTimeout):
		c.kill()
		return fmt.Errorf("%s ignored SIGTERM for %v", filepath.Base(c.command.Path), stopTimeout)
	}
}

func (c *Child) kill() {
	_ = c.command.Process.Kill()
	<-c.exited
}
