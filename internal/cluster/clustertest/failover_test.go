package clustertest

import (
	"os"
	"path/filepath"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

func TestClientsOfOtherNodesDoNotNoticeTheLossOfOne(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]struct {
		options
		begin, end func(*node)
	}{
		"killed":   {options{}, (*node).kill, (*node).start},
		"stopped":  {options{}, (*node).stop, (*node).start},
		"paused":   {options{alert: true}, (*node).pause, (*node).resume},
		"isolated": {options{alert: true, wired: true}, (*node).isolate, (*node).heal},
		"mute":     {options{alert: true, wired: true}, func(n *node) { n.mute(n.except(n)...) }, (*node).heal},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c, n1, n2, _ := start(t, fault.options)
			n2.connect().declareLanes()
			c.unnoticedBy(c.except(n1), func() { fault.begin(n1) })
			c.unnoticedBy(c.except(n1), func() { fault.end(n1) })
			c.unnoticedBy(c.except(n2), n2.kill) // so the first has come back in full
		})
	}
}

func TestTwoNodesThatLoseEachOtherGoOnThroughTheThird(t *testing.T) {
	t.Parallel()
	c, n1, n2, _ := start(t, options{wired: true, alert: true})
	one, two := n1.connect(), n2.connect()
	one.declareLanes()
	c.unnoticedBy(c.nodes, func() { n1.cut(n2) })
	one.declare("first", nil)
	two.declare("second", nil)
	two.publish("", "first", []int{0}, small)
	one.drain("first", []int{0})
}

func TestAMinorityConfirmsNothingAndHeals(t *testing.T) {
	t.Parallel()
	c, n1, n2, n3 := start(t, options{wired: true})
	alone, other := n1.connect(), n2.connect()
	blocked := alone.conn.NotifyBlocked(make(chan amqp.Blocking, 10))
	alone.declareHere("q", nil)
	alone.publish("", "q", []int{0}, small)

	n1.mute(n2, n3) // so the node still believes that it leads
	early := alone.send("", "q", small(2))
	expectNothing(t, "a confirm with no majority", early.Done())
	n1.cut(n2, n3)
	other.publish("", "q", []int{1}, small)
	n1.awaitDown(n2)
	n1.awaitDown(n3)
	late := alone.send("", "q", small(3))
	_, err := n1.connect().QueueDeclare("new", true, false, false, false, nil)
	expectError(t, err, "cannot reach a majority")
	expectNothing(t, "a confirm with no majority", early.Done())
	alone.send("", "nowhere", small(0)) // the last may have come before the node had counted its links
	expect(t, "what publishers are told", await(t, "a block", blocked).Reason, "this node cannot reach a majority of the cluster")

	c.heal()
	expect(t, "confirmed after all", alone.acked(early) && alone.acked(late), true)
	other.drain("q", span(0, 4))
}

func TestAResumedNodeRoutesByTheBindingsMadeWithoutIt(t *testing.T) {
	t.Parallel()
	_, n1, n2, _ := start(t, options{alert: true})
	paused, other := n1.connect(), n2.connect()
	n1.pause()
	n2.awaitDown(n1)
	other.declare("q", nil)
	check(t, other.QueueBind("q", "", "amq.fanout", false, nil))
	confirm := paused.send("amq.fanout", "", small(0))
	n1.resume()
	expect(t, "confirmed", paused.acked(confirm), true)
	other.drain("q", []int{0})
}

func TestNothingConfirmedIsLostWhenAllNodesAreKilled(t *testing.T) {
	t.Parallel()
	c, n1, n2, n3 := start(t, options{})
	client := n1.connect()
	client.declareLanes()
	client.declare("resting", nil)
	client.publish("", "resting", span(0, 100), small)
	c.underLoad(c.nodes, true, func() {
		for _, each := range []func(*node){(*node).pause, (*node).kill} {
			for _, n := range c.nodes {
				each(n)
			}
		}
		startAll(n2, n3)
	})
	n1.start()
	n1.connect().drain("resting", span(0, 100))
}

func TestARollingRestartLosesNothing(t *testing.T) {
	t.Parallel()
	c, n1, _, _ := start(t, options{})
	client := n1.connect()
	client.declareLanes()
	client.declare("resting", nil)
	client.publish("", "resting", span(0, 100), small)
	for _, n := range c.nodes {
		c.underLoad(c.nodes, true, func() {
			n.stop()
			n.start()
		})
	}
	n1.connect().drain("resting", span(0, 100))
}

func TestOneNodesAlarmBlocksPublishersOnAllUntilItIsGone(t *testing.T) {
	t.Parallel()
	c := prepare(t, 3, options{})
	full, file := c.nodes[2], filepath.Join(t.TempDir(), "rabbitmq.conf")
	check(t, os.WriteFile(file, []byte("disk_free_limit.absolute = 1000000GB\n"), 0o600))
	full.flags = []string{"--config", file}
	startAll(c.nodes...)
	client := c.nodes[0].connect()
	blocked := client.conn.NotifyBlocked(make(chan amqp.Blocking, 10))
	client.declare("q", nil)
	confirm := client.send("", "q", small(0))
	expect(t, "the reason", await(t, "a block", blocked).Reason, "low on disk on node n3")
	full.kill()
	expect(t, "confirmed after all", client.acked(confirm), true)
}
