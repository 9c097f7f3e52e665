package cluster

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"leveret.example/leveret/internal/cluster/mesh"
)

const (
	probeInterval = 50 * time.Millisecond
	// quietWait is how long a start waits before it says what for, and reminderInterval how often after.
	quietWait        = time.Second
	reminderInterval = 10 * time.Second
)

// await polls until there is nothing to wait for, and tells the operator what there is.
func (c *Cluster) await(ctx context.Context, lacking func() (what string, err error)) error {
	for remindAt := time.Now().Add(quietWait); ; {
		what, err := lacking()
		if what == "" || err != nil {
			return err
		}
		if time.Now().After(remindAt) {
			c.logger.Warn("waiting to join the cluster", "for", what)
			remindAt = time.Now().Add(reminderInterval)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(probeInterval):
		}
	}
}

// form finds the cluster for a node that has none. A new one is founded only when every peer has
// said that it has none either, so a node that has lost its data never starts a second.
func (c *Cluster) form(ctx context.Context, own mesh.Hello) (found identity, err error) {
	found = identity{Node: own.Name, Life: newLife()}
	err = c.await(ctx, func() (string, error) {
		hellos, silent := c.probeAll(ctx)
		for _, other := range hellos {
			if found.Cluster = other.Cluster; other.Cluster != "" && own.HasData {
				return "", fmt.Errorf("node %s already has a cluster, which this node's messages and definitions cannot join: "+
					"start it with an empty data folder, and move them with a shovel", other.Name)
			} else if other.Cluster != "" {
				return "", nil
			}
		}
		if len(silent) > 0 {
			return "an answer from " + strings.Join(silent, ", "), nil
		}
		founder, err := chooseFounder(append(hellos, own))
		if err != nil || founder != own.Name {
			return "node " + founder + " to found it", err
		}
		found.Cluster, found.Founding = rand.Text(), true
		return "", nil
	})
	return found, err
}

func (c *Cluster) probeAll(ctx context.Context) (hellos []mesh.Hello, silent []string) {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(c.config.Peers)), func(name string) bool { return name == c.config.Node })
	answers := make([]mesh.Hello, len(names))
	var probing sync.WaitGroup
	for i, name := range names {
		probing.Go(func() { answers[i], _ = c.mesh.Probe(ctx, name, c.config.Peers[name]) })
	}
	probing.Wait()
	for i, hello := range answers {
		if hello.Name == "" {
			silent = append(silent, names[i])
		} else {
			hellos = append(hellos, hello)
		}
	}
	return hellos, silent
}

// chooseFounder returns the node that has data, or else the first.
func chooseFounder(all []mesh.Hello) (string, error) {
	var withData []string
	for _, hello := range all {
		if !slices.Equal(hello.Peers, all[0].Peers) {
			return "", fmt.Errorf("nodes %s and %s were given different peers: %s and %s",
				all[0].Name, hello.Name, strings.Join(all[0].Peers, ","), strings.Join(hello.Peers, ","))
		}
		if hello.HasData {
			withData = append(withData, hello.Name)
		}
	}
	if slices.Sort(withData); len(withData) > 1 {
		return "", fmt.Errorf("nodes %s each have data from running alone, and only one can bring it into a cluster: "+
			"give the others empty data folders", strings.Join(withData, ", "))
	}
	return append(withData, all[0].Peers...)[0], nil
}
