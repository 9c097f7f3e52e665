package clustertest

import (
	"encoding/json"
	"flag"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"leveret.example/leveret/bench"
)

var (
	chaos     = flag.Duration("chaos", 0, "run TestChaos for this long")
	chaosSeed = flag.Uint64("chaos-seed", 1, "draw its faults from this seed")
)

// benchProgram starts `leveret bench` with durable queues and confirms, and returns a function that waits for its result.
func (c *cluster) benchProgram(nodes []*node, flags ...string) (wait func() *bench.Result) {
	path, output := filepath.Join(c.t.TempDir(), "result.json"), new(transcript)
	var uris []string
	for _, n := range nodes {
		uris = append(uris, n.uri())
	}
	line := []string{"bench", "--uris", strings.Join(uris, ","), "-f", "persistent", "-ad", "false", "--keep", "--drain", "30", "--json", path}
	command := exec.CommandContext(c.t.Context(), binary, append(line, flags...)...)
	command.Stdout, command.Stderr = output, output
	check(c.t, command.Start())
	return func() (result *bench.Result) {
		c.t.Helper()
		if err := command.Wait(); err != nil {
			c.t.Fatalf("%v:\n%s", err, output)
		}
		encoded, err := os.ReadFile(path)
		check(c.t, err)
		check(c.t, json.Unmarshal(encoded, &result))
		return result
	}
}

// go test ./internal/cluster/clustertest -run Chaos -v -chaos 5m -chaos-seed 7
func TestChaos(t *testing.T) {
	if *chaos == 0 {
		t.Skip("it runs only with -chaos")
	}
	c, n1, _, _ := start(t, options{wired: true, alert: true})
	random, began := rand.New(rand.NewPCG(*chaosSeed, 0)), time.Now()
	wait := c.benchProgram(c.nodes, "--workload", "lanes", "-x", "6", "-y", "6", "-r", "2000", "-c", "200", "-q", "100",
		"-s", "200:95,16KiB:5", "-z", chaos.String())
	linger := func(most time.Duration) { time.Sleep(time.Duration(random.Int64N(int64(most)))) }
	awaitVoters := func() {
		for _, n := range c.nodes {
			n.awaitLog(readyLine)
		}
		n1.awaitEach("three voters", func(q queueRow) bool { return q.Leader != "" && len(q.Online) == len(c.nodes) })
	}
	for time.Sleep(time.Second); time.Since(began) < *chaos; linger(2 * time.Second) {
		order := random.Perm(len(c.nodes))
		n, other := c.nodes[order[0]], c.nodes[order[1]]
		faults := []struct {
			name       string
			begin, end func()
		}{
			{"kill", n.kill, n.launch},
			{"kill two", func() { n.kill(); other.kill() }, func() { n.launch(); other.launch() }},
			{"wipe", func() { awaitVoters(); n.kill(); n.wipe() }, n.start},
			{"pause", n.pause, n.resume},
			{"pause and kill", func() { other.pause(); n.kill() }, func() { n.launch(); other.resume() }},
			{"isolate", n.isolate, c.heal},
			{"cut", func() { n.cut(c.except(n)...) }, c.heal},
			{"cut from one", func() { n.cut(other) }, c.heal},
			{"mute", func() { n.mute(c.except(n)...) }, c.heal},
			{"deafen", func() { n.deafen(c.except(n)...) }, c.heal},
		}
		fault := faults[random.IntN(len(faults))]
		t.Logf("%5.1f s: %s %s (%s)", time.Since(began).Seconds(), fault.name, n.name, other.name)
		fault.begin()
		linger(3 * time.Second)
		fault.end()
	}
	result := wait()
	t.Logf("%+v, unread %d", result.Counts, result.Unread)
	expect(t, "messages that were never read", result.Unread, 0)
	n1.awaitReplicasOn(c.nodes...)
}
