package node_test

import (
	"bytes"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"leveret.example/leveret/internal/node"
)

const (
	// patience is how long a test waits for what must happen.
	patience = time.Minute
	// glance is how long a test watches for what must not.
	glance  = 150 * time.Millisecond
	anyPort = "127.0.0.1:0"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func await[T any](t *testing.T, what string, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(patience):
		t.Fatalf("waited in vain for %s", what)
	}
	return value
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("got %v, want an error with %q", err, want)
	}
}

// transcript is a log that a test can read while it is written.
type transcript struct {
	lock sync.Mutex
	text bytes.Buffer
}

func (l *transcript) Write(line []byte) (int, error) {
	l.lock.Lock()
	defer l.lock.Unlock()
	return l.text.Write(line)
}

func (l *transcript) String() string {
	l.lock.Lock()
	defer l.lock.Unlock()
	return l.text.String()
}

func (l *transcript) await(t *testing.T, text string) {
	t.Helper()
	eventually(t, "the log to say "+text, func() bool { return strings.Contains(l.String(), text) })
}

// newTranscript returns one that is shown if the test fails.
func newTranscript(t *testing.T) *transcript {
	log := new(transcript)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the broker's log:\n%.8000s", log)
		}
	})
	return log
}

// broker is a node in the test's process.
type broker struct {
	*node.Node
	t      *testing.T
	config node.Config
	log    *transcript
}

// prepare completes a configuration, without starting it.
func prepare(t *testing.T, config node.Config) *broker {
	b := &broker{t: t, config: config, log: newTranscript(t)}
	b.config.AMQPAddress, b.config.HTTPAddress, b.config.DataDir, b.config.Shards = anyPort, anyPort, t.TempDir(), 2
	b.config.Logger = slog.New(slog.NewTextHandler(b.log, nil))
	t.Cleanup(func() {
		if b.Node != nil {
			b.stop()
		}
	})
	return b
}

func start(t *testing.T, config node.Config) *broker {
	b := prepare(t, config)
	check(t, b.start())
	return b
}

func (b *broker) start() (err error) {
	b.Node, err = node.Start(b.config)
	return err
}

func (b *broker) stop() { check(b.t, b.Stop()) }

// restart comes back with another number of shards, and returns a new client.
func (b *broker) restart() *client {
	b.stop()
	b.config.Shards = b.config.Shards%3 + 1
	check(b.t, b.start())
	return b.connect()
}

func (b *broker) connect() *client { return connect(b.t, b.AMQPAddress()) }
