package node_test

import (
	"os"
	"testing"

	"leveret.example/leveret/internal/cluster"
	"leveret.example/leveret/internal/node"
	"leveret.example/leveret/internal/node/nodetest"
)

func TestOneNodesFolderBringsALostClusterBack(t *testing.T) {
	t.Parallel()
	base := prepare(t, node.Config{}).config
	configs, err := nodetest.Configs(base, 3)
	check(t, err)
	nodes, err := nodetest.StartAll(configs)
	check(t, err)
	c := connect(t, nodes[1].AMQPAddress())
	c.declare("orders", nil) // led by the node that declares it, which thus has all that is confirmed
	c.publish("", "orders", span(0, 50), small)
	survivor := configs[1]
	expectError(t, cluster.Salvage(survivor.DataDir, "n2", base.Logger), "another broker")
	for _, n := range nodes {
		check(t, n.Stop())
	}

	expectError(t, cluster.Salvage(survivor.DataDir, "n1", base.Logger), "belongs to node n2")
	expectError(t, cluster.Salvage(base.DataDir, "n2", base.Logger), "does not belong to a node of a cluster")
	check(t, cluster.Salvage(survivor.DataDir, "n2", base.Logger))
	check(t, os.RemoveAll(configs[0].DataDir))
	check(t, os.RemoveAll(configs[2].DataDir))
	configs, err = nodetest.Configs(base, 3)
	check(t, err)
	alone, err := node.Start(configs[1])
	check(t, err)
	connect(t, alone.AMQPAddress()).expectDepth("orders", 50)
	nodes, err = nodetest.StartAll([]node.Config{configs[0], configs[2]})
	check(t, err)
	connect(t, nodes[1].AMQPAddress()).drain("orders", span(0, 50))
	for _, n := range append(nodes, alone) {
		check(t, n.Stop())
	}
}
