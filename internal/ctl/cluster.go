package ctl

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"
)

const (
	nodeColumns    = "name state address leaders replicas lag catalog_leader alarms version=product_version"
	replicaColumns = "node role online lag"

	pollInterval     = 100 * time.Millisecond
	progressInterval = time.Second
)

type clusterStatus struct{}

func (clusterStatus) Run(c *Client) error {
	var cluster struct{ Name string }
	var nodes []object
	if err := c.get("/cluster-name", &cluster); err != nil {
		return err
	}
	if err := c.get("/nodes", &nodes); err != nil {
		return err
	}
	for _, node := range nodes {
		if node["alarms"] = alarmsOf(node); node["state"] == nil {
			node["state"] = "running" // a single node
		}
	}
	return c.titled(columnsOf(nodeColumns), nodes, "Nodes of cluster %s ...", cluster.Name)
}

type quorumStatus struct {
	Queue string `arg:""`
}

func (v *quorumStatus) Run(c *Client) error {
	var queue struct {
		State, Node string
		Replicas    []object
	}
	if err := c.get(route("queues", c.VHost, v.Queue), &queue); err != nil {
		return err
	}
	if queue.Replicas == nil {
		return oneLine("queue %q is not replicated: it lives on node %s alone", v.Queue, queue.Node)
	}
	return c.titled(columnsOf(replicaColumns), queue.Replicas, "Replicas of queue %q, whose state is %s ...", v.Queue, queue.State)
}

type nodeName struct {
	Node string `arg:"" help:"Its name, as in its --node."`
}

func (n nodeName) path() string { return route("leveret", "nodes", n.Node) }

type addNode struct {
	nodeName
	Address string `arg:"" help:"HOST:PORT, as in its own entry of --peers."`
}

func (v *addNode) Run(c *Client) error {
	return c.change(http.MethodPut, v.path(), object{"address": v.Address}, "Added node %s at %s.", v.Node, v.Address)
}

type reviveNode struct{ nodeName }

func (v *reviveNode) Run(c *Client) error {
	return c.change(http.MethodDelete, v.path()+"/drain", nil, "Revived node %s.", v.Node)
}

// member is a node's row. Its counts are missing while it does not answer.
type member struct {
	Name              string
	Running, Leaving  bool
	BeingDrained      bool `json:"being_drained"`
	Movable           *int `json:"movable_leaders"`
	Leaders, Replicas *int
}

type drainNode struct{ nodeName }

func (v *drainNode) Run(c *Client) error {
	if err := c.call(http.MethodPut, v.path()+"/drain", nil, nil); err != nil {
		return err
	}
	var kept int
	err := c.awaitNode(v.Node, func(m *member) (string, error) {
		switch {
		case m == nil || !m.Running:
			return "", oneLine("node %s is not running, and will be in service when it starts", v.Node)
		case !m.BeingDrained:
			return "", oneLine("node %s was revived or restarted meanwhile", v.Node)
		case m.Movable == nil:
			return "to answer", nil
		case *m.Movable > 0:
			return fmt.Sprintf("to hand over its leaders: %d left", *m.Movable), nil
		}
		kept = *m.Leaders
		return "", nil
	})
	if err != nil {
		return err
	} else if kept > 0 {
		return c.remark("Drained node %s. Queues that it still leads, since no other node can: %d.", v.Node, kept)
	}
	return c.remark("Drained node %s.", v.Node)
}

type removeNode struct {
	nodeName
	Force bool `help:"If it is down, delete the queues that have no other replica."`
}

func (v *removeNode) Run(c *Client) error {
	var asked struct{ Node string }
	if err := c.get("/overview?columns=node", &asked); err != nil {
		return err
	}
	if err := c.call(http.MethodDelete, fmt.Sprintf("%s?force=%t", v.path(), v.Force), nil, nil); err != nil {
		return err
	}
	err := c.awaitNode(v.Node, func(m *member) (string, error) {
		switch {
		case m == nil:
			return "", nil
		case !m.Leaving:
			return "", oneLine("node %s was added again meanwhile", v.Node)
		case m.Replicas == nil:
			return "to answer", nil
		}
		return fmt.Sprintf("to move its replicas: %d left", *m.Replicas), nil
	})
	if errors.Is(err, errNoAnswer) && asked.Node == v.Node && c.ctx.Err() == nil {
		return c.remark("Node %s no longer answers, as is due once it has left. cluster_status on another node will tell.", v.Node)
	} else if err != nil {
		return err
	}
	return c.remark("Removed node %s.", v.Node)
}

// awaitNode polls until there is nothing to wait for. A node that is no member is nil.
func (c *Client) awaitNode(name string, lacking func(*member) (what string, err error)) error {
	var said string
	for began, saidAt := time.Now(), time.Now(); ; {
		var members []*member
		if err := c.get("/nodes", &members); err != nil {
			return err
		}
		var node *member
		if i := slices.IndexFunc(members, func(m *member) bool { return m != nil && m.Name == name }); i >= 0 {
			node = members[i]
		}
		what, err := lacking(node)
		switch {
		case what == "" || err != nil:
			return err
		case c.Timeout > 0 && time.Since(began) > time.Duration(c.Timeout)*time.Second:
			return oneLine("gave up after %d s of waiting for node %s %s; the cluster goes on with it", c.Timeout, name, what)
		case what != said && time.Since(saidAt) >= progressInterval:
			said, saidAt = what, time.Now()
			if err := c.remark("Waiting for node %s %s ...", name, what); err != nil {
				return err
			}
		}
		select {
		case <-c.ctx.Done():
			return c.ctx.Err()
		case <-time.After(pollInterval):
		}
	}
}
