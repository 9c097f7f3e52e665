package clustertest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
)

const readyLine = "Leveret is ready"

// node is one run after another of the real program, on one folder.
type node struct {
	*cluster
	name, data, secretFile string
	number                 int
	peers                  string // empty to run alone
	flags                  []string

	log     transcript // of all runs
	logFrom int        // where that of this run starts
	process *os.Process
	exited  chan struct{}
	failure error // set before exited closes
}

func (n *node) peerAddress() string { return n.address(peerPorts + n.number) }
func (n *node) httpAddress() string { return n.address(httpPorts + n.number) }
func (n *node) amqpAddress() string { return n.address(amqpPorts + n.number) }
func (n *node) uri() string         { return "amqp://" + n.amqpAddress() }

func (n *node) setSecret(text string) {
	n.secretFile = filepath.Join(n.t.TempDir(), "secret")
	check(n.t, os.WriteFile(n.secretFile, []byte(text), 0o600))
}

// launch does not wait. Shard counts differ, since nothing between nodes may depend on them.
func (n *node) launch() {
	line := []string{"serve", "--amqp", n.amqpAddress(), "--http", n.httpAddress(), "--data", n.data, "--shards", fmt.Sprint(1 + n.number%2)}
	if n.peers != "" {
		line = append(line, "--node", n.name, "--peers", n.peers, "--cluster-secret-file", n.secretFile)
	}
	if !n.alert {
		line = append(line, "--peer-timeout", patience.String())
	}
	command, exited := exec.Command(binary, append(line, n.flags...)...), make(chan struct{})
	command.Stdout, command.Stderr = &n.log, &n.log
	command.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0")
	n.logFrom = len(n.log.String())
	check(n.t, command.Start())
	n.process, n.exited = command.Process, exited
	go func() {
		n.failure = command.Wait()
		close(exited)
	}()
}

func (n *node) start() {
	n.t.Helper()
	startAll(n)
}

func (n *node) logged(text string) bool { return strings.Contains(n.log.String()[n.logFrom:], text) }

func (n *node) running() bool {
	select {
	case <-n.exited:
		return false
	default:
		return n.exited != nil
	}
}

func (n *node) awaitLog(text string) {
	n.t.Helper()
	eventually(n.t, n.name+" to log "+text, func() bool { return !n.running() || n.logged(text) })
	if !n.logged(text) {
		n.t.Fatalf("%s ended without logging %q", n.name, text)
	}
}

func (n *node) awaitDown(other *node) {
	n.t.Helper()
	n.awaitLog(`"a node is down" node=` + other.name)
}

func (n *node) signal(signal syscall.Signal) {
	n.t.Helper()
	check(n.t, n.process.Signal(signal))
}

func (n *node) awaitExit() error {
	n.t.Helper()
	await(n.t, n.name+" to end", n.exited)
	return n.failure
}

func (n *node) stop() {
	n.t.Helper()
	n.signal(syscall.SIGTERM)
	check(n.t, n.awaitExit())
}

func (n *node) kill() {
	n.t.Helper()
	_ = n.process.Kill() // it may just have ended by itself
	_ = n.awaitExit()
}

// pause returns once every thread has stopped.
func (n *node) pause() {
	n.signal(syscall.SIGSTOP)
	var status syscall.WaitStatus
	_, err := syscall.Wait4(n.process.Pid, &status, syscall.WUNTRACED, nil)
	check(n.t, err)
}

func (n *node) resume() { n.signal(syscall.SIGCONT) }

// expectRefusal has a start fail with a cause.
func (n *node) expectRefusal(cause string) {
	n.t.Helper()
	n.launch()
	if n.awaitLog(cause); n.awaitExit() == nil {
		n.t.Fatalf("%s ended with no error", n.name)
	}
}

func (n *node) wipe() { check(n.t, os.RemoveAll(n.data)) }

// backUp copies the folder of a node that is not running, and returns a function that puts the copy back.
func (n *node) backUp() (restore func()) {
	backup := n.t.TempDir()
	check(n.t, os.CopyFS(backup, os.DirFS(n.data)))
	return func() {
		n.wipe()
		check(n.t, os.CopyFS(n.data, os.DirFS(backup)))
	}
}

var crash = regexp.MustCompile(`(?m)^(panic:|fatal error:|WARNING: DATA RACE)|malformed packet`)

func (n *node) cleanUp() {
	if n.running() {
		n.kill()
	}
	log := n.log.String()
	if found := crash.FindStringIndex(log); found != nil {
		n.t.Errorf("%s crashed:\n%.6000s", n.name, log[found[0]:])
	} else if n.t.Failed() {
		n.t.Logf("the log of %s ends:\n%s", n.name, log[max(0, len(log)-3000):])
	}
}
