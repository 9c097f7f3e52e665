package clustertest

import (
	"fmt"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

func (n *node) entry() string { return "leveret/nodes/" + n.name }

func TestANodeIsReplacedUnderLoad(t *testing.T) {
	t.Parallel()
	c, n1, n2, n3 := start(t, options{})
	client := n2.connect()
	client.declareLanes()
	n1.connect().declareHere("single", amqp.Table{"x-quorum-initial-group-size": 1, "x-queue-type": "quorum"})
	client.publish("", "single", span(0, 10), small)

	n4 := c.addNode()
	n4.launch()
	n4.awaitLog("leveret ctl add_node n4 " + n4.peerAddress())
	c.unnoticedBy([]*node{n2, n3}, func() {
		n2.put(n4.entry(), object{"address": n4.peerAddress()})
		n4.awaitLog(readyLine)
		n2.delete(n1.entry())
	})
	check(t, n1.awaitExit())
	expect(t, "the nodes", n4.list("nodes"), []string{"n2", "n3", "n4"})
	n4.connect().drain("single", span(0, 10))
	_, err := client.QueueDelete("single", false, false, false)
	check(t, err)
	n4.awaitReplicasOn(n2, n3, n4)

	n3.stop() // its flags name a node that has left, and not the one that it now needs
	n3.start()
	c.unnoticedBy([]*node{n3, n4}, n2.kill)
}

func TestADeadNodeIsRemovedAndCanBeAddedAgain(t *testing.T) {
	t.Parallel()
	c, n1, n2, n3 := start(t, options{})
	client := n2.connect()
	client.declare("q", nil)
	client.publish("", "q", span(0, 10), small)
	n1.kill()
	n2.awaitDown(n1)
	n2.delete(n1.entry())
	n2.awaitReplicasOn(n2, n3)
	client.publish("", "q", span(10, 20), small)

	n1.launch()
	n1.awaitLog("leveret ctl add_node n1")
	n2.put(n1.entry(), object{"address": n1.peerAddress()})
	n1.awaitLog(readyLine)
	n2.awaitReplicasOn(c.nodes...)
	n2.kill()
	n1.connect().drain("q", span(0, 20))
}

func TestANodeThatIsRemovedWhileCutOffEndsWhenItHears(t *testing.T) {
	t.Parallel()
	c, n1, n2, n3 := start(t, options{wired: true})
	n3.cut(n1, n2)
	n1.awaitDown(n3)
	n1.delete(n3.entry())
	expect(t, "the nodes", n2.list("nodes"), []string{"n1", "n2"})
	c.heal()
	n3.awaitLog("this node has left the cluster")
	check(t, n3.awaitExit())
}

func TestADrainedNodeGivesUpClientsAndLeadersUntilItIsRevived(t *testing.T) {
	t.Parallel()
	c, n1, n2, n3 := start(t, options{})
	client := n1.connect()
	client.declareLanes()
	n1.awaitLeaders(c.nodes...)
	closed := client.conn.NotifyClose(make(chan *amqp.Error, 1))
	c.unnoticedBy(c.except(n1), func() { n2.put(n1.entry()+"/drain", nil) })
	expectError(t, await(t, "the client to be sent away", closed), "maintenance")
	n2.awaitEach("the node to lead nothing", func(q queueRow) bool { return q.Leader == n2.name || q.Leader == n3.name })
	if _, err := n1.dial("guest:guest", ""); err == nil {
		t.Fatal("a drained node took a client")
	}
	n3.delete(n1.entry() + "/drain")
	n1.connect()
	n1.awaitLeaders(c.nodes...)
}

func TestArgumentsAndPoliciesSetTheNumberOfReplicas(t *testing.T) {
	t.Parallel()
	c := prepare(t, 4, options{})
	startAll(c.nodes...)
	n := c.nodes[0]
	client := n.connect()
	setPolicy := func(name string, definition object) {
		n.put("policies/%2F/"+name, object{"pattern": "^" + name + "$", "definition": definition})
	}
	setPolicy("all", object{"ha-mode": "all"})
	setPolicy("pair", object{"ha-mode": "exactly", "ha-params": 2})
	want := map[string]int{"default": 3, "all": 4, "pair": 3, "changed": 3}
	for queue := range want {
		client.declare(queue, nil)
	}
	for queue, size := range map[string]int{"one": 1, "many": 9} {
		client.declare(queue, amqp.Table{"x-queue-type": "quorum", "x-quorum-initial-group-size": size})
		want[queue] = min(size, len(c.nodes))
	}
	awaitCounts := func() {
		t.Helper()
		n.awaitEach(fmt.Sprint("the replicas ", want), func(q queueRow) bool { return q.settled() && len(q.Members) == want[q.Name] })
	}
	awaitCounts()

	client.publish("", "changed", span(0, 10), small)
	setPolicy("changed", object{"ha-mode": "exactly", "ha-params": 1})
	want["changed"] = 1
	awaitCounts()
	setPolicy("changed", object{"ha-mode": "all"})
	want["changed"] = 4
	awaitCounts()
	client.drain("changed", span(0, 10))
}
