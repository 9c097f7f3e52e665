package cluster

import (
	"cmp"
	"encoding/json"
	"time"

	"leveret.example/leveret/internal/cluster/mesh"
	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/replica"
)

// The kinds of frame between nodes.
const (
	replicaFrame = iota // a packet for a shard
	reportFrame         // a report, as JSON
)

// applyPatience is the least that an answer waits for a node that is up but slow to apply the catalog's change.
const applyPatience = time.Second

const cutOff = "this node cannot reach a majority of the cluster"

// report is what a node tells each of the others whenever it changes.
type report struct {
	Version   uint64 // of its catalog
	Alarm     string `json:",omitempty"`
	Unwilling bool   `json:",omitempty"`
	Reach     int    // how many members it has a link to
	Run       mesh.Run
	Claiming  bool `json:",omitempty"` // a turn at the catalog
	// Stranger, from the catalog's leader, says that the receiver is not a member.
	Stranger bool `json:",omitempty"`
}

// peer is another node, as last heard of.
type peer struct {
	name     string
	up, gone bool
	since    time.Time // when it went down
	evicted  bool
	tardy    bool // nothing waits for it until its next report
	told     report
	report
}

// standing is what the node knows of itself and the others. The cluster's lock guards it.
type standing struct {
	peers     map[mail.NodeID]*peer
	startedAt time.Time
	version   uint64
	waiters   []*waiter
	leading   map[mail.QueueID]bool

	current    bool // the catalog has been shown to be up to date, and a majority has been in reach since
	rearranged bool // the steward has yet to spread the queues
	claiming   bool
	stopping   bool
	diskFailed bool
	alarm      string // this node's own

	reluctance
	runs

	informed       bool
	blocking       string // what the shards were last told
	leadingChanged func()
}

type waiter struct {
	version uint64
	then    func()
	timer   *time.Timer
}

// update makes a change, and then tells the shards and the other nodes what follows from it.
func (c *Cluster) update(change func()) {
	c.lock.Lock()
	change()
	var due []*waiter
	if c.shards != nil {
		c.current = c.current && c.reachesMajority()
		c.tellShards()
		c.reviewWillingness()
		c.tellPeers()
		due = c.takeDueWaiters()
	}
	c.lock.Unlock()
	for _, w := range due {
		w.timer.Stop()
		w.then()
	}
}

// alert is update for a change that the steward may have to act on.
func (c *Cluster) alert(change func()) {
	c.update(change)
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

func (c *Cluster) reaches(node mail.NodeID) bool {
	p := c.peers[node]
	return node == c.ID() || p != nil && p.up
}

// reachesMajority counts only the members that have ever joined.
func (c *Cluster) reachesMajority() bool {
	margin := 0
	for _, m := range c.catalog.Members() {
		if m.Life != 0 && c.reaches(m.ID()) {
			margin++
		} else if m.Life != 0 {
			margin--
		}
	}
	return margin > 0
}

// tellShards blocks publishers here for any node's alarm, since replicas fill every node alike.
func (c *Cluster) tellShards() {
	if !c.current {
		c.routesUntil.Store(0)
	} else if !c.informed {
		c.routesUntil.Store(c.leaseFromNow())
	}
	blocking := c.alarm
	for _, m := range c.catalog.Members() {
		if p := c.peers[m.ID()]; p != nil && p.up && p.Alarm != "" {
			blocking = cmp.Or(blocking, p.Alarm+" on node "+p.name)
		}
	}
	if !c.current {
		blocking = cutOff // its catalog may lack bindings
	}
	if blocking != c.blocking {
		c.blocking = blocking
		c.shards.SetAlarm(blocking)
	}
	if current := c.current; current != c.informed {
		c.informed = current
		c.shards.TellReplicas(func(h *replica.Host) { h.SetInformed(current) })
	}
}

func (c *Cluster) tellPeers() {
	own := report{Version: c.version, Alarm: c.alarm, Unwilling: c.unwilling, Reach: c.reach(), Run: c.run, Claiming: c.claiming}
	if c.diskFailed {
		own.Alarm = "" // the others are there to go on without this disk
	}
	for id, p := range c.peers {
		if own.Stranger = c.current && c.leading[replica.CatalogID] && c.catalog.Member(id) == nil; p.up && p.told != own {
			p.told = own
			encoded, _ := json.Marshal(own) // it has only strings and numbers
			c.mesh.Send(id, reportFrame, encoded)
		}
	}
}

// awaited returns the members that are up and have not reached a version.
func (c *Cluster) awaited(version uint64) (behind []*peer) {
	for _, m := range c.catalog.Members() {
		if p := c.peers[m.ID()]; p != nil && p.up && !p.tardy && m.Life != 0 && p.Version < version {
			behind = append(behind, p)
		}
	}
	return behind
}

func (c *Cluster) takeDueWaiters() (due []*waiter) {
	count := 0
	for count < len(c.waiters) && len(c.awaited(c.waiters[count].version)) == 0 {
		count++
	}
	due, c.waiters = c.waiters[:count:count], c.waiters[count:]
	return due
}

// lacking says what keeps the catalog from being current, if anything.
func (c *Cluster) lacking() string {
	if c.Current() {
		return ""
	}
	if c.disowned() {
		return "this node to be made a member: leveret ctl add_node " + c.Name() + " " + c.config.Peers[c.Name()]
	}
	return "a majority of its nodes"
}

// unheardOf reports whether another node has neither reported nor been found dead.
func (c *Cluster) unheardOf(node mail.NodeID) bool {
	c.lock.Lock()
	defer c.lock.Unlock()
	p := c.peers[node]
	return node != c.ID() && (p == nil || !p.gone && p.report == report{})
}

// disowned reports whether the node is cut off because it is not a member.
func (c *Cluster) disowned() bool {
	c.lock.Lock()
	defer c.lock.Unlock()
	for _, p := range c.peers {
		if p.up && p.Stranger {
			return !c.current
		}
	}
	return false
}

// SetAlarm takes this node's reason for blocking publishers, or an empty one for none.
func (c *Cluster) SetAlarm(reason string) { c.update(func() { c.alarm = reason }) }

// SetDiskFailure has other nodes lead while this one cannot write.
func (c *Cluster) SetDiskFailure(cause error) { c.update(func() { c.diskFailed = cause != nil }) }

// Draining reports whether the node should turn clients away.
func (c *Cluster) Draining() bool {
	m := c.catalog.Member(c.ID())
	return m != nil && (m.Draining || m.Leaving)
}

// Reaches reports whether a node is this one, or has a link to it.
func (c *Cluster) Reaches(node mail.NodeID) bool {
	c.lock.Lock()
	defer c.lock.Unlock()
	return c.reaches(node)
}

// Current reports whether the node is with a majority, and has the catalog's latest changes.
func (c *Cluster) Current() bool {
	c.lock.Lock()
	defer c.lock.Unlock()
	return c.current
}

// Blocking returns why this node blocks publishers, if it does.
func (c *Cluster) Blocking() string {
	c.lock.Lock()
	defer c.lock.Unlock()
	return c.blocking
}

// Leads reports whether this node leads a federated queue, or with replica.CatalogID, the catalog.
func (c *Cluster) Leads(id mail.QueueID) bool {
	c.lock.Lock()
	defer c.lock.Unlock()
	return c.leading[id]
}

// WatchLeading has changed called whenever Leads would answer differently. It must not wait.
func (c *Cluster) WatchLeading(changed func()) { c.update(func() { c.leadingChanged = changed }) }
