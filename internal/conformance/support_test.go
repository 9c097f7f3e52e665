package conformance

import (
	"crypto/rand"
	"reflect"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// patience bounds every wait. Only a failing test waits this long.
const patience = 20 * time.Second

var (
	brokerURLs  []string
	connections atomic.Int64
)

// brokerURI deals connections out to the nodes in turn, so that a test's clients are on different ones.
func brokerURI(t *testing.T) amqp.URI {
	t.Helper()
	uri, err := amqp.ParseURI(brokerURLs[int(connections.Add(1))%len(brokerURLs)])
	if err != nil {
		t.Fatalf("the broker's URL: %v", err)
	}
	return uri
}

func isLeveret(t *testing.T) bool {
	t.Helper()
	return connect(t).connection.Properties["product"] == "Leveret"
}

func skipUnlessLeveret(t *testing.T, difference string) {
	t.Helper()
	if !isLeveret(t) {
		t.Skipf("Leveret only: %s", difference)
	}
}

func uniqueName() string { return "conformance-" + rand.Text()[:12] }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func assertEqual[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s:\n got %#v\nwant %#v", what, got, want)
	}
}

// eventually polls for a state that the broker reaches without telling anyone.
func eventually[T comparable](t *testing.T, what string, observe func() T, want T) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for got := observe(); got != want; got = observe() {
		if time.Now().After(deadline) {
			t.Fatalf("%s: still %v, want %v", what, got, want)
		}
		time.Sleep(5 * time.Millisecond)
	}
}

func receive[T any](t *testing.T, source <-chan T) T {
	t.Helper()
	select {
	case value, open := <-source:
		if !open {
			t.Fatalf("closed while waiting for a %T", value)
		}
		return value
	case <-time.After(patience):
		var nothing T
		t.Fatalf("no %T arrived", nothing)
		return nothing
	}
}

func runParallel(t *testing.T, name string, test func(t *testing.T)) {
	t.Helper()
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		test(t)
	})
}

// numbered returns the bodies "1" to count.
func numbered(count int) []string {
	bodies := make([]string, count)
	for i := range bodies {
		bodies[i] = strconv.Itoa(i + 1)
	}
	return bodies
}
