package profiles

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/pprof/profile"
)

type sample struct {
	stack  string // outermost first
	shard  string
	millis int64
}

func writeProfile(t *testing.T, path, measure string, period time.Duration, samples ...sample) {
	t.Helper()
	p := &profile.Profile{SampleType: []*profile.ValueType{{Type: measure, Unit: "nanoseconds"}}, DurationNanos: int64(period)}
	for _, s := range samples {
		recorded := &profile.Sample{Value: []int64{s.millis * 1e6}}
		if s.shard != "" {
			recorded.Label = map[string][]string{shardLabel: {s.shard}}
		}
		for name := range strings.FieldsSeq(s.stack) {
			id := uint64(len(p.Function) + 1)
			function := &profile.Function{ID: id, Name: name}
			location := &profile.Location{ID: id, Line: []profile.Line{{Function: function}}}
			p.Function, p.Location = append(p.Function, function), append(p.Location, location)
			recorded.Location = append([]*profile.Location{location}, recorded.Location...)
		}
		p.Sample = append(p.Sample, recorded)
	}
	var encoded bytes.Buffer
	if err := p.Write(&encoded); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, encoded.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
}

// wantLines checks that the lines appear in order, whatever their spacing.
func wantLines(t *testing.T, output string, lines ...string) {
	t.Helper()
	rest := strings.Join(strings.Fields(output), " ")
	for _, line := range lines {
		var found bool
		if _, rest, found = strings.Cut(rest, line); !found {
			t.Fatalf("%q is missing or out of order in:\n%s", line, output)
		}
	}
}

func TestSummaryAddsUpByShardAndFunction(t *testing.T) {
	dir := t.TempDir()
	writeProfile(t, filepath.Join(dir, "cpu.pprof"), "cpu", 2*time.Second,
		sample{"turn a.b/c/match[x/y.z] match", "0", 600}, sample{"turn a.b/match[x/y[z]]", "0", 600}, sample{"turn", "1", 600}, sample{"collect", "", 200})
	writeProfile(t, filepath.Join(dir, "alloc.pprof"), "alloc_space", time.Second)
	writeProfile(t, filepath.Join(dir, "block.pprof"), "delay", time.Second,
		sample{"store.commit sync.(*Cond).Wait runtime.park", "", 30}, sample{"net/http/pprof.Index runtime.park", "", 1000})
	writeProfile(t, filepath.Join(dir, "mutex.pprof"), "delay", time.Second)
	var out strings.Builder
	if err := Summarise(&out, dir, 2); err != nil {
		t.Fatal(err)
	}
	wantLines(t, out.String(), "cpu: 1000.0 ms/s", "10.0% [outside the shards]", "60.0% [shard 0]", "30.0% [shard 1]",
		"600.0 ms/s 60.0% 60.0% match 300.0 ms/s 30.0% 90.0% turn alloc: no samples",
		"30.0 ms/s 100.0% 100.0% store.commit", "go tool pprof -http", "go tool trace")
}

func TestDiffComparesCapturesOfDifferentLengths(t *testing.T) {
	dir := t.TempDir()
	before, after, waits := filepath.Join(dir, "before"), filepath.Join(dir, "after"), filepath.Join(dir, "waits")
	writeProfile(t, before, "cpu", time.Second, sample{"same", "", 100}, sample{"gone", "", 50}, sample{"slower", "", 200})
	writeProfile(t, after, "cpu", 2*time.Second, sample{"same", "", 200}, sample{"slower", "", 1000})
	writeProfile(t, waits, "delay", time.Second)
	var out strings.Builder
	if err := Diff(&out, before, after, 10); err != nil {
		t.Fatal(err)
	}
	wantLines(t, out.String(), "350.0 ms/s -> 600.0 ms/s",
		"+300.0 ms/s 200.0 ms/s 500.0 ms/s slower -50.0 ms/s 50.0 ms/s 0.0 ms/s gone Flame graph", "-diff_base="+before)
	if err := Diff(io.Discard, before, waits, 10); err == nil || !strings.Contains(err.Error(), "measures delay") {
		t.Errorf("profiles of two kinds gave %v", err)
	}
}

func TestFailuresNameTheCauseButNotThePassword(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "guest" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		http.NotFound(w, r)
	}))
	defer server.Close()
	closed := httptest.NewServer(nil)
	closed.Close()
	host := server.Listener.Addr().String()
	for address, want := range map[string]string{
		host:                          "404 Not Found",
		"http://ann:s3cret@" + host:   `refused the login of "ann"`,
		"http://ann:s3cret%@" + host:  "must look like",
		"http://ann:1/s3cret@" + host: "must look like",
		"http://ann:s3cret@" + closed.Listener.Addr().String(): "connection refused",
	} {
		source, err := NewSource(address)
		if err == nil {
			err = source.Capture(t.Context(), 1, t.TempDir(), io.Discard)
		}
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s gave %v, want %q", address, err, want)
		}
	}
}
