package node_test

import (
	"errors"
	"flag"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"leveret.example/leveret/internal/node"
	"leveret.example/leveret/shard/store/disk"
)

var takeovers = flag.Int("takeovers", 3, "how often a standby takes over from a broker under load")

func launchStandby(t *testing.T, data string, flags ...string) *program {
	p := launch(t, serveLine(t, data, append(flags, "--standby")...)...)
	p.log.await(t, "is standing by")
	return p
}

func removeLock(data string) error { return os.Remove(filepath.Join(data, "lock")) }

// freeze waits for the stop, since threads run on for a while after the signal is sent.
func (p *program) freeze() {
	p.t.Helper()
	p.signal(syscall.SIGSTOP)
	eventually(p.t, "the program to stop", func() bool {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(p.command.Process.Pid, &status, syscall.WUNTRACED|syscall.WNOHANG, nil)
		check(p.t, err)
		return pid != 0
	})
}

func (p *program) expectLossOfLock() error {
	p.t.Helper()
	err := p.awaitExit()
	expectError(p.t, err, "exit status 1")
	p.log.await(p.t, "error: lost data folder")
	return err
}

func TestAStandbyListensOnNothingAndStopsCleanly(t *testing.T) {
	t.Parallel()
	active := start(t, node.Config{})
	// Binding this address would end the standby.
	taken, err := net.Listen("tcp", anyPort)
	check(t, err)
	defer taken.Close()
	standby := launchStandby(t, active.config.DataDir, "--amqp", taken.Addr().String(), "--http", taken.Addr().String())

	unwilling := launch(t, serveLine(t, active.config.DataDir)...)
	expectError(t, unwilling.awaitExit(), "exit status 1")
	unwilling.log.await(t, "another broker is using it")
	time.Sleep(2 * glance)
	active.connect().declare("undisturbed", nil)

	standby.signal(syscall.SIGTERM)
	check(t, standby.awaitExit())
	if log := standby.log.String(); strings.Count(log, "\n") != 2 || !strings.Contains(log, "has stopped") {
		t.Error("the standby did not log just its wait and its stop")
	}
}

// relay loads one broker after another, each of which displace must end, and audits what the last one
// leaves. It returns the auditor.
func relay(t *testing.T, data string, displace func(active, standby *program) error) *client {
	book, active := newLedger(t), launch(t, serveLine(t, data, "--standby")...)
	declareKillQueues(connect(t, active.awaitAMQP()))
	for round := range *takeovers {
		standby := launchStandby(t, data)
		book.runUntil(active.awaitAMQP(), 1+(round+1)*577%maxConfirmsPerRound, func() error { return displace(active, standby) })
		active = standby
	}
	active.awaitAMQP()
	_ = active.kill()
	auditor := connect(t, spawn(t, serveLine(t, data)...).AMQP)
	book.auditAll(auditor)
	if damaged, _ := filepath.Glob(filepath.Join(data, "*.damaged")); len(damaged) > 0 {
		t.Errorf("damage was found: %v", damaged)
	}
	return auditor
}

func TestAStandbyTakesOverWithEveryConfirmedMessage(t *testing.T) {
	t.Parallel()
	var delays []time.Duration
	relay(t, t.TempDir(), func(active, standby *program) error {
		killed := time.Now()
		err := active.kill()
		connect(t, standby.awaitAMQP()).publish("", "nowhere", []int{0}, small)
		delays = append(delays, time.Since(killed))
		return err
	})
	slices.Sort(delays)
	t.Logf("from the kill until a client is served: median %v, longest %v", delays[len(delays)/2], delays[len(delays)-1])
}

func TestABrokerThatWakesAfterATakeoverExitsAndHarmsNothing(t *testing.T) {
	t.Parallel()
	const batch = 50
	data, published := t.TempDir(), 0
	auditor := relay(t, data, func(active, standby *program) error {
		active.freeze()
		check(t, removeLock(data))
		c := connect(t, standby.awaitAMQP())
		c.declare("successors", nil)
		c.publish("", "successors", span(published, published+batch), small)
		published += batch
		active.signal(syscall.SIGCONT)
		return active.expectLossOfLock()
	})
	auditor.drain("successors", span(0, published))
}

func TestAnIdleBrokerExitsWhenItsLockIsReplaced(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	p := launch(t, serveLine(t, data)...)
	p.awaitAMQP()
	check(t, os.Rename(writeFile(t, "lock", ""), filepath.Join(data, "lock")))
	_ = p.expectLossOfLock()
}

// Nothing watches the lock of a node in the test's process, so only the commit path can notice.
func TestWithoutItsLockANodeConfirmsAndDefinesNothing(t *testing.T) {
	t.Parallel()
	b := start(t, node.Config{})
	publisher, definer := b.connect(), b.connect()
	publisher.declare("q", nil)
	publisher.publish("", "q", []int{0}, small)
	check(t, removeLock(b.config.DataDir))

	if _, err := definer.QueueDeclare("late", true, false, false, false, nil); err == nil {
		t.Error("a durable queue was declared")
	}
	confirm := publisher.send("", "q", small(1))
	b.log.await(t, "nothing is confirmed")
	if err := b.Stop(); !errors.Is(err, disk.ErrLockLost) {
		t.Errorf("the stop gave %v", err)
	}
	if await(t, "the end of the channel", confirm.Done()); confirm.Acked() {
		t.Error("a message was confirmed")
	}

	b.restart().get("q", 0)
}
