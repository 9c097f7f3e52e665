package clustertest

import (
	"bytes"
	"flag"
	"log"
	"os"
	"os/exec"
	"reflect"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	_ "leveret.example/leveret/internal/node" // so that a change to the broker voids a cached result
)

const (
	// patience is how long a test waits for what must happen.
	patience = time.Minute
	// glance is how long a test watches for what must not.
	glance = 300 * time.Millisecond
)

var binary string

func TestMain(m *testing.M) {
	folder, err := os.MkdirTemp("", "leveret-test-")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(folder) }()
	binary = folder + "/leveret"
	_ = flag.Set("test.parallel", "8") // the tests mostly wait; the command line is read later, and wins
	m.Run()
}

// build gives the program the race detector if the tests have it.
var build = sync.OnceValues(func() ([]byte, error) {
	line := []string{"build", "-buildvcs=false", "-pgo=off", "-o", binary}
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		line = append(line, "-race")
	}
	return exec.Command("go", append(line, "leveret.example/leveret/cmd/leveret")...).CombinedOutput()
})

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("got %v, want an error with %q", err, want)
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

func expectNothing[T any](t *testing.T, what string, from <-chan T) {
	t.Helper()
	select {
	case <-from:
		t.Fatalf("there came %s", what)
	case <-time.After(glance):
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}

// span returns the numbers from first up to end.
func span(first, end int) (numbers []int) {
	for n := first; n < end; n++ {
		numbers = append(numbers, n)
	}
	return numbers
}

// transcript can be read while it is written.
type transcript struct {
	lock sync.Mutex
	text bytes.Buffer
}

func (l *transcript) Write(data []byte) (int, error) {
	l.lock.Lock()
	defer l.lock.Unlock()
	return l.text.Write(data)
}

func (l *transcript) String() string {
	l.lock.Lock()
	defer l.lock.Unlock()
	return l.text.String()
}
