package clustertest

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"
)

func (n *node) files(pattern string) []string {
	paths, err := filepath.Glob(filepath.Join(n.data, pattern))
	check(n.t, err)
	return paths
}

// flip changes a byte in each copy of some bytes.
func (n *node) flip(pattern string, marker []byte) {
	n.t.Helper()
	found := false
	for _, path := range n.files(pattern) {
		data, err := os.ReadFile(path)
		check(n.t, err)
		found = found || bytes.Contains(data, marker)
		check(n.t, os.WriteFile(path, bytes.ReplaceAll(data, marker, append([]byte{^marker[0]}, marker[1:]...)), 0o600))
	}
	expect(n.t, "there was something to damage", found, true)
}

var large = sized(4 << 10)

func TestANodeThatLostDataIsCopiedFromTheOthers(t *testing.T) {
	t.Parallel()
	for name, harm := range map[string]func(*node){
		"wiped":         (*node).wipe,
		"flipped bytes": func(n *node) { n.flip("log-*", large(25).Body[:32]) },
		"no log files": func(n *node) {
			for _, path := range append(n.files("log-*"), n.files("checkpoint-*")...) {
				check(n.t, os.Remove(path))
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c, founder, n2, n3 := start(t, options{})
			client := n2.connect()
			founder.connect().declareHere("q", nil)
			client.publish("", "q", span(0, 50), large)
			n2.awaitReplicasOn(c.nodes...)
			founder.stop()
			harm(founder)
			client.publish("", "q", span(50, 100), large)

			n2.stop()
			n3.stop()
			startAll(c.nodes...)
			founder.awaitEach("the node to lead again", func(q queueRow) bool { return q.Leader == founder.name && q.settled() && len(q.Members) == 3 })
			founder.connect().drain("q", span(0, 100))
		})
	}
}

// The stale node and the harmed one are a majority, and neither has the last confirmed messages.
func TestANodeThatLostDataHelpsNoStaleNodeToLead(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"wiped", "restored"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c, harmed, stale, keeper := start(t, options{})
			client := keeper.connect()
			client.declare("q", nil)
			client.publish("", "q", span(0, 10), small)
			harmed.stop()
			harm := harmed.backUp()
			if harmed.start(); name == "wiped" {
				harm = harmed.wipe
			}
			eventually(t, "the new run to be on record", func() bool { return stale.remembersRun(harmed, 2) })
			keeper.awaitReplicasOn(c.nodes...)
			stale.stop()
			client.publish("", "q", span(10, 20), small)
			keeper.kill()
			harmed.kill()
			harm()

			harmed.launch()
			stale.launch()
			for _, n := range []*node{harmed, stale} {
				n.awaitLog("waiting to join the cluster")
				expect(t, n.name+" serves", n.logged(readyLine), false)
			}
			keeper.start()
			harmed.awaitLog(readyLine)
			harmed.awaitReplicasOn(c.nodes...)
			keeper.kill()
			harmed.connect().drain("q", span(0, 20))
		})
	}
}

func (n *node) remembersRun(of *node, number int) bool {
	for _, path := range n.files("cluster-0*") {
		data, _ := os.ReadFile(path) // it may have been replaced
		if regexp.MustCompile(fmt.Sprintf(`"%s":{"Life":\d+,"Number":%d}`, of.name, number)).Match(data) {
			return true
		}
	}
	return false
}

func TestAFolderCopiedInTheSameRunIsFoundOutByTheLeader(t *testing.T) {
	t.Parallel()
	c, n1, n2, n3 := start(t, options{})
	client := n1.connect()
	client.declareHere("q", nil)
	client.publish("", "q", span(0, 10), small)
	n1.awaitReplicasOn(c.nodes...)
	n3.pause()
	restore := n3.backUp()
	n3.resume()
	client.publish("", "q", span(10, 20), small)
	n1.awaitReplicasOn(c.nodes...)
	n3.kill()
	restore()
	n3.start()
	client.publish("", "q", []int{20}, small)
	n1.awaitReplicasOn(c.nodes...)
	n2.kill()
	client.publish("", "q", span(21, 30), small)
	client.drain("q", span(0, 30))
}

func TestANodeThatMissedMoreThanTheLogHoldsCatchesUpBySnapshot(t *testing.T) {
	t.Parallel()
	c, n1, n2, n3 := start(t, options{})
	client := n1.connect()
	client.declareHere("q", nil)
	client.publish("", "q", span(0, 10), large)
	n3.kill()
	client.drain("q", span(0, 10))
	client.publish("", "q", span(10, 400), sized(64<<10))
	n3.start()
	client.publish("", "q", span(400, 410), large)
	n1.awaitReplicasOn(c.nodes...)
	for _, n := range []*node{n1, n2} {
		n1.put("leveret/nodes/"+n.name+"/drain", nil)
	}
	n3.awaitLeaders(n3)
	n3.connect().drain("q", span(10, 410))
}
