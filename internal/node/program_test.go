package node_test

import (
	"os/exec"
	"regexp"
	"syscall"
	"testing"
)

// program is the real one, for tests that read its log or watch it before it is ready.
type program struct {
	t       *testing.T
	log     *transcript
	command *exec.Cmd
	exited  chan struct{}
	failure error // set before exited closes
}

func launch(t *testing.T, line ...string) *program {
	p := &program{t: t, log: newTranscript(t), exited: make(chan struct{})}
	p.command = exec.CommandContext(t.Context(), line[0], line[1:]...)
	p.command.Stdout, p.command.Stderr = p.log, p.log
	check(t, p.command.Start())
	go func() {
		p.failure = p.command.Wait()
		close(p.exited)
	}()
	t.Cleanup(func() { <-p.exited })
	return p
}

// awaitAMQP returns the address in the ready line.
func (p *program) awaitAMQP() string {
	p.t.Helper()
	readyLine := regexp.MustCompile(`is ready" amqp=(\S+) `)
	eventually(p.t, "the ready line", func() bool { return readyLine.MatchString(p.log.String()) })
	return readyLine.FindStringSubmatch(p.log.String())[1]
}

func (p *program) signal(signal syscall.Signal) {
	p.t.Helper()
	check(p.t, p.command.Process.Signal(signal))
}

func (p *program) awaitExit() error {
	p.t.Helper()
	await(p.t, "the program to end", p.exited)
	return p.failure
}

func (p *program) kill() error {
	p.signal(syscall.SIGKILL)
	return p.awaitExit()
}
