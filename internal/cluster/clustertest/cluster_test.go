package clustertest

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
)

// A node's ports are these plus its number. None is in the ephemeral range, so a restart finds them free.
const (
	amqpPorts = 21000
	httpPorts = 21100
	peerPorts = 21200
	wirePorts = 21300
)

const secret = "a secret for tests alone"

// options say how a cluster is laid out.
type options struct {
	// wired puts a proxy between each two nodes, so a dead node's port does not refuse connections.
	wired bool
	// alert makes nodes notice silence in a second. Otherwise no starved node is taken for dead.
	alert bool
}

type cluster struct {
	options
	t     *testing.T
	host  string
	nodes []*node
	wires map[[2]*node]*wire // by the node that dials, and the one that it dials
}

var clusters atomic.Uint32

// prepare lays out a cluster on a loopback address of its own, and starts nothing.
func prepare(t *testing.T, count int, o options) *cluster {
	if output, err := build(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	pid := os.Getpid()
	c := &cluster{options: o, t: t, wires: map[[2]*node]*wire{}}
	c.host = fmt.Sprintf("127.%d.%d.%d", 1+pid/256%254, pid%256, 1+clusters.Add(1)%254)
	probe, err := net.Listen("tcp", c.address(0))
	if err != nil {
		t.Skipf("this system has only one loopback address: %v", err)
	}
	check(t, probe.Close())
	for range count {
		c.addNode()
	}
	for _, n := range c.nodes {
		n.peers = c.peersOf(n)
	}
	return c
}

// start returns three nodes that are ready.
func start(t *testing.T, o options) (c *cluster, n1, n2, n3 *node) {
	c = prepare(t, 3, o)
	startAll(c.nodes...)
	return c, c.nodes[0], c.nodes[1], c.nodes[2]
}

func (c *cluster) address(port int) string { return fmt.Sprint(c.host, ":", port) }

// addNode prepares a node that knows all those before it.
func (c *cluster) addNode() *node {
	number := len(c.nodes) + 1
	n := &node{cluster: c, name: fmt.Sprint("n", number), number: number, data: filepath.Join(c.t.TempDir(), "data")}
	n.setSecret(secret)
	c.nodes = append(c.nodes, n)
	n.peers = c.peersOf(n)
	c.t.Cleanup(n.cleanUp)
	return n
}

func (c *cluster) peersOf(n *node) string {
	var entries []string
	for _, other := range c.nodes {
		address := other.peerAddress()
		if c.wired && other != n {
			address = c.wire(n, other).Addr().String()
		}
		entries = append(entries, other.name+"="+address)
	}
	return strings.Join(entries, ",")
}

func (c *cluster) except(unwanted ...*node) []*node {
	return slices.DeleteFunc(slices.Clone(c.nodes), func(n *node) bool { return slices.Contains(unwanted, n) })
}

// startAll starts nodes together, since each may wait for the others.
func startAll(nodes ...*node) {
	for _, n := range nodes {
		n.launch()
	}
	for _, n := range nodes {
		n.t.Helper()
		n.awaitLog(readyLine)
	}
}

func names(nodes []*node) (all []string) {
	for _, n := range nodes {
		all = append(all, n.name)
	}
	return all
}
