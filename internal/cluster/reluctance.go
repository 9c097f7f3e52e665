package cluster

import (
	"slices"
	"time"

	"leveret.example/leveret/internal/catalog"
	"leveret.example/leveret/shard/replica"
)

// outreachedPatience lets all nodes notice that one has come or gone before their links are compared.
const outreachedPatience = time.Second

// reluctance is whether the node would have others lead.
type reluctance struct {
	outreachedSince time.Time // zero unless a willing node has more links
	unwilling       bool
	yielding        bool // what the shards were last told
}

func (c *Cluster) reach() (links int) {
	for _, m := range c.catalog.Members() {
		if p := c.peers[m.ID()]; p != nil && p.up {
			links++
		}
	}
	return links
}

func (c *Cluster) hasWillingPeer(leastReach int) bool {
	return slices.ContainsFunc(c.catalog.Members(), func(m *catalog.Member) bool {
		p := c.peers[m.ID()]
		return p != nil && p.up && !p.Unwilling && p.Reach >= leastReach
	})
}

// outreached finds two nodes that have lost only each other. Neither can use what the other leads,
// so both leave the lead to one that has a link to each.
func (c *Cluster) outreached() bool {
	switch {
	case !c.hasWillingPeer(c.reach() + 1):
		c.outreachedSince = time.Time{}
		return false
	case c.outreachedSince.IsZero():
		c.outreachedSince = time.Now()
		time.AfterFunc(outreachedPatience, func() { c.update(func() {}) })
	}
	return time.Since(c.outreachedSince) >= outreachedPatience
}

// reviewWillingness yields only if some node is willing, or the lead would go round for ever.
func (c *Cluster) reviewWillingness() {
	c.unwilling = c.outreached() || c.stopping || c.diskFailed || c.Draining()
	if yielding := c.unwilling && c.hasWillingPeer(0); yielding != c.yielding {
		c.yielding = yielding
		c.shards.TellReplicas(func(h *replica.Host) { h.SetWilling(!yielding) })
	}
}

func (c *Cluster) isYielding() bool {
	c.lock.Lock()
	defer c.lock.Unlock()
	return c.yielding
}
