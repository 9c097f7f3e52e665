package clustertest

import (
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

func TestAWrongSecretIsRefusedOnBothEnds(t *testing.T) {
	t.Parallel()
	c := prepare(t, 2, options{})
	n1, n2 := c.nodes[0], c.nodes[1]
	n1.setSecret("two lines of\na secret")
	n2.setSecret("another secret altogether")
	n1.launch()
	n2.launch()
	for _, n := range c.nodes {
		n.awaitLog("do not have the same cluster secret")
		expect(t, n.name+" is ready", n.logged(readyLine), false)
	}
	n2.stop()
	n2.setSecret("\uFEFF\r\ntwo lines of\r\na secret\r\n\r\n")
	n2.start()
}

func TestAFolderServesOnlyItsOwnNodeAndCluster(t *testing.T) {
	t.Parallel()
	c, n1, n2, n3 := start(t, options{})
	client := n1.connect()
	client.declare("q", nil)
	client.publish("", "q", span(0, 3), small)
	n3.stop()
	peers, data := n3.peers, n3.data

	n3.peers = ""
	n3.expectRefusal("belongs to a node of a cluster")
	n3.peers, n3.flags = strings.Replace(peers, "n3=", "n4=", 1), []string{"--node", "n4"}
	n3.expectRefusal("belongs to node n3, not n4")

	n3.peers, n3.flags, n3.data = "", nil, t.TempDir()
	n3.start()
	n3.stop()
	n3.peers = peers
	n3.expectRefusal("already has a cluster")

	n3.peers, n3.data = "n3="+c.address(peerPorts), t.TempDir()
	n3.start()
	n3.stop()
	n3.peers = peers
	n3.launch()
	n3.awaitLog("belongs to another cluster")
	n2.awaitLog("belongs to another cluster")
	n3.stop()

	n3.data = data
	n3.start()
	n3.connect().drain("q", span(0, 3))
}

func TestNodesThatDisagreeFormNoCluster(t *testing.T) {
	t.Parallel()
	c := prepare(t, 3, options{})
	n1, n2, n3 := c.nodes[0], c.nodes[1], c.nodes[2]
	n2.launch()
	n1.peers = "n1=" + n1.peerAddress() + ",n2=" + n2.peerAddress()
	n1.expectRefusal("were given different peers")
	n1.peers = "n1=" + n1.peerAddress() + ",n3=" + n2.peerAddress()
	n1.launch()
	n1.awaitLog("is n2, not n3")
	n1.stop()

	for _, n := range []*node{n1, n3} {
		n.peers = ""
		n.start()
		n.stop()
		n.peers = c.peersOf(n)
	}
	n1.launch()
	n3.launch()
	eventually(t, "a refusal", func() bool {
		return n1.logged("each have data") || n2.logged("each have data") || n3.logged("each have data")
	})
}

func TestBadClusterFlagsAreRefusedByName(t *testing.T) {
	t.Parallel()
	n := prepare(t, 1, options{}).nodes[0]
	for cause, flags := range map[string][]string{
		`--peers: "n1" is not NAME=HOST:PORT`: {"--peers", "n1"},
		"node n9 is not among the peers: n1":  {"--node", "n9"},
		"--peers: no node is listed":          {"--peers", ","},
		"--cluster-secret-file: open":         {"--cluster-secret-file", n.data + "/missing"},
		"--peer-timeout must be at least":     {"--peer-timeout", "1ms"},
	} {
		n.flags = flags
		n.expectRefusal(cause)
	}
}

func TestNothingBetweenNodesIsReadable(t *testing.T) {
	t.Parallel()
	const word = "confidential"
	c, tap := prepare(t, 3, options{wired: true}), new(transcript)
	for _, w := range c.wires {
		w.change(func() { w.tap = tap })
	}
	startAll(c.nodes...)
	client := c.nodes[0].connect()
	client.declare(word, nil)
	client.publish("", word, span(0, 100), func(int) amqp.Publishing { return amqp.Publishing{Body: []byte(strings.Repeat(word, 100))} })
	seen := tap.String()
	expect(t, "the messages crossed the wires", len(seen) > 100*100*len(word), true)
	for _, text := range []string{word, secret, "Cluster", "administrator", c.host} {
		expect(t, text+" is on the wire", strings.Contains(seen, text), false)
	}
}
