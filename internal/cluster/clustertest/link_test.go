package clustertest

import (
	"net/http"
	"slices"
	"testing"
)

// shovelRunner waits until n lists one shovel, running on a node that is up.
func (n *node) shovelRunner() *node {
	n.t.Helper()
	var runner int
	eventually(n.t, "the shovel to run", func() bool {
		var rows []struct{ Node, State string }
		check(n.t, n.call(http.MethodGet, "shovels", nil, &rows))
		if len(rows) != 1 || rows[0].State != "running" {
			return false
		}
		runner = slices.Index(names(n.nodes), rows[0].Node)
		return runner >= 0 && n.nodes[runner].running()
	})
	return n.nodes[runner]
}

func TestAShovelLosesNothingWhenItsNodeIsKilled(t *testing.T) {
	const count = 1000
	t.Parallel()
	c, n1, _, _ := start(t, options{})
	setup := n1.connect()
	setup.declare("from", nil)
	setup.declare("to", nil)
	n1.awaitReplicasOn(c.nodes...)
	n1.put("parameters/shovel/%2F/s", object{"value": object{
		"src-uri": "amqp://", "src-queue": "from", "dest-uri": "amqp://", "dest-queue": "to", "src-prefetch-count": 10,
	}})
	runner := n1.shovelRunner()
	survivor := c.except(runner)[0]
	client := survivor.connect()
	deliveries := client.consume("to")
	client.publish("", "from", span(0, count/2), small)
	client.receive(deliveries, 0)
	runner.kill()
	client.publish("", "from", span(count/2, count), small)

	for seen := map[int]bool{0: true}; len(seen) < count; {
		number := numberOf(await(t, "a shovelled message", deliveries))
		if number < 0 || number >= count {
			t.Fatalf("message %d was never published", number)
		}
		seen[number] = true
	}
	client.awaitDepth("from", 0)
	survivor.shovelRunner()
}
