// Package nodetest starts clusters within a test's process.
package nodetest

import (
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"sync"
	"time"

	"leveret.example/leveret/internal/cluster"
	"leveret.example/leveret/internal/node"
)

// silence is long, since a test machine can starve a node that is quite well. A stop is seen at once.
const silence = 20 * time.Second

// Configs returns those of nodes n1, n2 and so on, each with a folder inside the base's and a port
// that is already bound.
func Configs(base node.Config, count int) ([]node.Config, error) {
	configs, peers := make([]node.Config, count), map[string]string{}
	for i := range configs {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		name := fmt.Sprint("n", i+1)
		configs[i], peers[name] = base, listener.Addr().String()
		configs[i].DataDir, configs[i].Logger = filepath.Join(base.DataDir, name), base.Logger.With("on", name)
		configs[i].Cluster = &cluster.Config{Node: name, Peers: peers, Secret: "a secret for tests alone", Silence: silence, Listener: listener}
	}
	return configs, nil
}

// StartAll starts nodes together, since each waits for the others.
func StartAll(configs []node.Config) ([]*node.Node, error) {
	nodes, failures := make([]*node.Node, len(configs)), make([]error, len(configs))
	var starting sync.WaitGroup
	for i := range configs {
		starting.Go(func() { nodes[i], failures[i] = node.Start(configs[i]) })
	}
	starting.Wait()
	return nodes, errors.Join(failures...)
}

// StartCluster is Configs and then StartAll.
func StartCluster(base node.Config, count int) ([]*node.Node, error) {
	configs, err := Configs(base, count)
	if err != nil {
		return nil, err
	}
	return StartAll(configs)
}
