package ctl

import (
	"log/slog"
	"strings"
	"testing"
	"time"

	"leveret.example/leveret/internal/node"
	"leveret.example/leveret/internal/node/nodetest"
)

// awaits repeats a command until its output is right.
func (o operator) awaits(line string, right func(out string) bool) {
	o.Helper()
	for deadline := time.Now().Add(time.Minute); !right(o.do(line)); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			o.Fatalf("%s printed %q", line, o.do(line))
		}
	}
}

func having(text string, times int) func(string) bool {
	return func(out string) bool { return strings.Count(out, text) == times }
}

func TestANodeIsDrainedAndRemoved(t *testing.T) {
	t.Parallel()
	nodes, err := nodetest.StartCluster(node.Config{HTTPAddress: "127.0.0.1:0", DataDir: t.TempDir(), Shards: 1, Logger: slog.New(slog.DiscardHandler)}, 3)
	o := operator{T: t, input: `{"queues": [{"vhost": "/", "name": "a", "durable": true}, {"vhost": "/", "name": "b", "durable": true},
		{"vhost": "/", "name": "c", "durable": true}]}`}
	o.check(err)
	for _, n := range nodes {
		t.Cleanup(func() { o.check(n.Stop()) })
	}
	o.url = nodes[0].HTTPAddress()
	o.awaits("cluster_status", having("\trunning\t", 3))
	o.do("import_definitions")
	o.awaits("list_queues -s state members online", having("running\t[n1, n2, n3]\t[n1, n2, n3]\n", 3))
	o.awaits("quorum_status a", having("\tfollower\ttrue\t0\n", 2))

	o.mentions("drain_node n3", "Drained node n3.")
	o.awaits("list_queues -s leader", func(out string) bool { return having("n", 3)(out) && having("n3", 0)(out) })
	o.mentions("cluster_status", "n3\tdraining\t")
	o.do("revive_node n3")
	o.mentions("forget_cluster_node n3", "Removed node n3.")
	o.awaits("list_queues -s members", having("[n1, n2]\n", 3))

	o.do("add_node n4 127.0.0.1:1")
	o.mentions("cluster_status", "n4\tjoining\t127.0.0.1:1")
	o.mentions("remove_node n4", "Removed node n4.")
	o.fails("add_node n5 nowhere", "HOST:PORT")
	o.fails("drain_node n9", "not a member")
}

func TestASingleNodeHasNoMembership(t *testing.T) {
	o, _ := start(t)
	o.mentions("cluster_status", "\trunning\t")
	o.fails("add_node n2 127.0.0.1:1", "not part of a cluster")
}
