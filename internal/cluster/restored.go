package cluster

import (
	"cmp"
	"errors"

	"leveret.example/leveret/internal/cluster/mesh"
)

// A folder that is put back from a copy looks sound, but has forgotten votes and entries. So nodes
// count their runs and remember each other's. Each is on disk before it is told, so no crash looks the same.

// ErrRestored is for a node that must be started again, and is then copied from the others.
var ErrRestored = errors.New("this node's data folder is an old copy: another node knows of a later run")

// runs is what the node knows of its own. The cluster's lock guards it.
type runs struct {
	run               mesh.Run // zero until it serves
	serving, restored bool
}

// HasServed reports whether the node has ever been a working member.
func (c *Cluster) HasServed() bool { return c.identity.get().Runs > 0 }

// vet keeps a restored node from every link, and so from every vote.
func (c *Cluster) vet(other mesh.Hello) error {
	c.lock.Lock()
	defer c.lock.Unlock()
	own, seen := c.identity.get(), other.Seen[c.Name()]
	if !c.serving && seen.Life == own.Life && seen.Number > own.Runs {
		c.restored = true
	}
	if c.restored {
		return ErrRestored
	}
	return nil
}

func (c *Cluster) checkNotRestored() error {
	if c.vet(mesh.Hello{}) == nil {
		return nil
	}
	if err := c.identity.update(func(i *identity) { i.Life = newLife() }); err != nil {
		return err
	}
	return ErrRestored
}

// beginRun goes without a number on a full disk, which only weakens the check.
func (c *Cluster) beginRun() error {
	err := c.identity.update(func(i *identity) { i.Runs++ })
	c.update(func() {
		if c.serving = !c.restored; err == nil {
			c.run = mesh.Run{Life: c.seat.Life, Number: c.identity.get().Runs}
		}
	})
	return c.checkNotRestored()
}

func (c *Cluster) rememberRuns() {
	known := c.identity.get().Seen
	seen := map[string]mesh.Run{}
	c.lock.Lock()
	for _, m := range c.catalog.Members() {
		if p := c.peers[m.ID()]; p != nil && p.Run.Number != 0 && p.Run != known[m.Name] {
			seen[m.Name] = p.Run
		}
	}
	c.lock.Unlock()
	if len(seen) == 0 {
		return
	}
	for name, run := range known {
		seen[name] = cmp.Or(seen[name], run)
	}
	c.hello.Seen = seen
	c.mesh.SetHello(c.hello)
	_ = c.identity.update(func(i *identity) { i.Seen = seen }) // or it lasts as long as this run
}
