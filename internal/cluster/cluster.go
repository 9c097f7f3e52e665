// Package cluster makes a node one of several: it finds the others, joins the catalog and the
// shards to them, and acts on their coming and going. docs/cluster.md gives the rules.
package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"leveret.example/leveret/internal/catalog"
	"leveret.example/leveret/internal/cluster/mesh"
	"leveret.example/leveret/shard"
	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/replica"
	"leveret.example/leveret/shard/store"
)

const (
	// peersPatience is the least that a first start waits for the other new nodes, so that the first queues get all their
	// replicas, and the most that any start waits for a silent node.
	peersPatience = 5 * time.Second
	// handOverPatience is how long a stop waits for other nodes to take over this one's queues.
	handOverPatience = 3 * time.Second
)

// Cluster is a node's place in one.
type Cluster struct {
	config   Config
	logger   *slog.Logger
	identity *identityFile
	seat     mail.Seat
	isNew    bool
	hello    mesh.Hello // the steward's, once that runs
	mesh     *mesh.Mesh
	shards   *shard.Group
	catalog  *catalog.Catalog

	wake        chan struct{} // for the steward
	removed     atomic.Bool
	routesUntil atomic.Int64
	ctx         context.Context
	cancel      context.CancelFunc
	running     sync.WaitGroup

	lock sync.Mutex
	standing
}

// Open returns once the node knows which cluster it belongs to. The data folder must be locked.
func Open(ctx context.Context, config Config, disk store.Disk, dir string, logger *slog.Logger) (_ *Cluster, err error) {
	config.Silence = cmp.Or(config.Silence, DefaultSilence)
	c := &Cluster{config: config, logger: logger, wake: make(chan struct{}, 1)}
	c.standing = standing{peers: map[mail.NodeID]*peer{}, leading: map[mail.QueueID]bool{}, startedAt: time.Now()}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	hello := mesh.Hello{Name: config.Node, Address: config.Peers[config.Node], Peers: slices.Sorted(maps.Keys(config.Peers))}
	if hello.Address == "" {
		return nil, fmt.Errorf("node %s is not among the peers: %s", config.Node, strings.Join(hello.Peers, ", "))
	}
	names, err := disk.List(dir)
	if err == nil {
		c.identity, err = openIdentity(disk, dir, config.Node, logger)
	}
	if err == nil && config.Listener == nil {
		config.Listener, err = net.Listen("tcp", hello.Address)
	}
	if err != nil {
		return nil, err
	}
	hello.Cluster, hello.Seen, hello.HasData = c.identity.Cluster, c.identity.Seen, hasFile(names, "catalog-", "log-")
	c.mesh, err = mesh.Open(config.Listener, hello, mesh.Options{Secret: config.Secret, Silence: config.Silence, Logger: logger, Vet: c.vet})
	if err != nil {
		return nil, err
	}
	if c.hello, c.isNew = hello, hello.Cluster == ""; !c.isNew {
		return c, nil
	}
	found, err := c.form(ctx, hello)
	if err == nil {
		err = c.identity.update(func(i *identity) { *i = found })
	}
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	c.hello.Cluster = found.Cluster
	c.mesh.SetHello(c.hello)
	return c, nil
}

// Name returns this node's name.
func (c *Cluster) Name() string { return c.config.Node }

// ID returns this node's id.
func (c *Cluster) ID() mail.NodeID { return mail.NodeIDOf(c.config.Node) }

// Founding reports whether Join needs the definitions that the node has on its own.
func (c *Cluster) Founding() bool { return c.identity.get().Founding }

// Damaged ends the life of the node's data, since it may have forgotten a vote or an entry.
// From the next start on, or from this one if Attach is still to come, its replicas are copied again.
func (c *Cluster) Damaged(queue mail.QueueID, known bool) {
	if known && !replica.IsJournal(queue) {
		return // a replica finds missing messages by itself
	}
	c.logger.Error("this node has lost records, so its replicas will be copied again from the others")
	if err := c.identity.update(func(i *identity) { i.Life = newLife() }); err != nil {
		panic(fmt.Errorf("recording that the data is damaged: %w", err)) // the store would now forget that it was
	}
}

// Attach joins shards and an empty catalog to the cluster, before either starts.
func (c *Cluster) Attach(shards *shard.Group, definitions *catalog.Catalog) {
	c.lock.Lock()
	defer c.lock.Unlock()
	c.shards, c.catalog, c.seat = shards, definitions, mail.Seat{Node: c.ID(), Life: c.identity.get().Life}
	shards.Join(wiring{c}, replica.Identity{Seat: c.seat, Incarnation: rand.Uint64(), Salvaged: c.identity.get().isSalvaged()})
	definitions.Replicate(c.ID(), wiring{c})
}

// Join returns once the node has the cluster's current catalog and a vote on it. The shards and the
// catalog must be running.
func (c *Cluster) Join(ctx context.Context, own *catalog.Catalog) error {
	var founder mail.Seat
	if c.Founding() {
		founder = c.seat
	}
	c.shards.TellCatalogReplica(func(h *replica.Host) { h.OpenCatalog(founder) })
	if c.Founding() {
		if err := c.found(own); err != nil {
			return err
		}
	}
	c.mesh.Start(wiring{c})
	c.mesh.SetPeers(c.config.Peers)
	c.running.Go(c.steward)
	c.running.Go(c.keepLease)
	started := time.Now()
	err := c.await(ctx, func() (string, error) {
		if what := c.lacking(); what != "" {
			return what, c.checkNotRestored()
		}
		for _, m := range c.catalog.Members() {
			needed := m.ID() == c.ID() || c.isNew && c.config.Peers[m.Name] != "" && time.Since(started) < max(peersPatience, c.config.Silence)
			if needed && (m.Life == 0 || !c.votes(m.ID())) {
				return "node " + m.Name + " to catch up", nil
			}
			// Its clients' changes would be answered before they are in force here, and its transient queues out of reach.
			if m.Life != 0 && c.unheardOf(m.ID()) && time.Since(started) < min(peersPatience, c.config.Silence) {
				return "a link to node " + m.Name, nil
			}
		}
		return "", nil
	})
	if err != nil {
		return err
	}
	return c.beginRun()
}

func (c *Cluster) found(own *catalog.Catalog) error {
	command := &catalog.Found{Definitions: own}
	for name, address := range c.config.Peers {
		member := catalog.Member{Name: name, Address: address}
		if name == c.config.Node {
			member.Life = c.seat.Life
		}
		command.Members = append(command.Members, member)
	}
	if err := c.catalog.Do(command); err != nil {
		return fmt.Errorf("founding the cluster: %w", err)
	}
	return c.identity.update(func(i *identity) { i.Founding = false })
}

func (c *Cluster) votes(node mail.NodeID) bool {
	answer := make(chan bool, 1)
	c.shards.TellCatalogReplica(func(h *replica.Host) { answer <- h.CatalogVoter(node) })
	select {
	case votes := <-answer:
		return votes
	case <-c.ctx.Done(): // the shards have stopped
		return false
	}
}

// count adds up an answer from each shard.
func (c *Cluster) count(ctx context.Context, question func(*replica.Host) int) (total int, err error) {
	counts, err := shard.AskReplicas(ctx, c.shards, question)
	for _, count := range counts {
		total += count
	}
	return total, err
}

// HandOver has other nodes take the lead of this one's queues, ahead of a stop.
func (c *Cluster) HandOver() error {
	c.update(func() { c.stopping = true })
	ctx, cancel := context.WithTimeout(c.ctx, handOverPatience)
	defer cancel()
	for {
		if left, err := c.count(ctx, (*replica.Host).Movable); left == 0 || err != nil || !c.isYielding() {
			return nil
		}
		time.Sleep(probeInterval / 5)
	}
}

// Removed reports whether the node has left the cluster and holds nothing of it.
func (c *Cluster) Removed() bool { return c.removed.Load() }

// Call opens a private connection to another node, where Calls yields the other end.
func (c *Cluster) Call(ctx context.Context, node string) (net.Conn, error) {
	return c.mesh.Call(ctx, node)
}

// Calls returns a listener for the calls of other nodes.
func (c *Cluster) Calls() net.Listener { return c.mesh.Calls() }

// Close ends the node's links. A second call does nothing.
func (c *Cluster) Close() error {
	c.cancel()
	c.running.Wait()
	return errors.Join(c.mesh.Close(), c.identity.journal.Close())
}
