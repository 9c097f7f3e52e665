package perf

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"leveret.example/leveret/bench"
	"leveret.example/leveret/perf/internal/must"
	"leveret.example/leveret/perf/process"
)

// leveret is the real binary, built once for all the tests.
var leveret string

func TestMain(m *testing.M) {
	dir := must.Get(os.MkdirTemp("", "leveret-perf-test-"))
	defer os.RemoveAll(dir)
	leveret = filepath.Join(dir, "leveret")
	if output, err := exec.Command("go", "build", "-pgo=off", "-o", leveret, "../cmd/leveret").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("building leveret: %v\n%s", err, output))
	}
	m.Run()
}

// wantOneLine also checks that the error lacks the password that these tests use.
func wantOneLine(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") || strings.Contains(err.Error(), "s3cret") {
		t.Errorf("got %v, want one line with %q", err, want)
	}
}

// quickSetup runs little, and checks that no broker's folder is left behind.
func quickSetup(t *testing.T, output io.Writer) Setup {
	dir := t.TempDir()
	t.Cleanup(func() {
		if left := must.Get(os.ReadDir(dir)); len(left) > 0 {
			t.Errorf("%s was left behind", left[0].Name())
		}
	})
	return Setup{Binary: leveret, DataDir: dir, Pinning: Unpinned, Output: output, Progress: output,
		Overrides: Overrides{Runs: 1, Warmup: bench.Duration(time.Millisecond), Duration: bench.Duration(10 * time.Millisecond), Count: 100}}
}

// counted writes a scenario that ends by a count, so that a slow machine changes nothing.
func counted(t *testing.T, name, keys, loadKeys string) string {
	path := filepath.Join(t.TempDir(), name+".toml")
	must.Do(t, os.WriteFile(path, fmt.Appendf(nil, "description = 'x'\n%s\n[load]\nmessages = 100\n%s", keys, loadKeys), 0o600))
	return path
}

// startPeer runs a server of the given role for the length of the test.
func startPeer(t *testing.T, name string, role Role) (Peer, *process.Child) {
	b := freshBroker(role, leveret)
	b.DataDir = t.TempDir()
	child := must.Get(process.Start(t.Context(), nil, leveret, b.arguments()...))
	t.Cleanup(func() { must.Do(t, child.Stop()) })
	return Peer{Name: name, URI: "amqp://" + child.AMQP}, child
}
