package shard

import (
	"context"

	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/replica"
)

// Cluster is the part of a replica's outside that lies beyond the node's shards.
type Cluster interface {
	Transmit(to mail.NodeID, packet []byte)
	Congested(mail.NodeID) bool
	CatalogEntry(version uint64, entry []byte)
	LeadingChanged(id mail.QueueID, leading bool)
}

// cluster is a shard's part in one. It is empty on a single node.
type cluster struct {
	replicas *replica.Host
	errands  []func(*replica.Host)
}

// Join puts replicas in front of the queues. It comes before any queue is added.
func (g *Group) Join(c Cluster, self replica.Identity) {
	outside := struct {
		*Group
		Cluster
	}{g, c}
	for index, s := range g.shards {
		s.replicas = replica.NewHost(self, index, len(g.shards), outside, g.env.Pool, g.env.Logger)
		s.queues, s.keeper = s.replicas.Queues(), s.replicas
	}
	g.policy = byID
}

func (g *Group) clustered() bool { return g.policy == byID }

// errand has the shard run a task in its next batch, after the letters posted before it.
func (s *shard) errand(task func(*replica.Host)) {
	s.loop.Do(func() { s.errands = append(s.errands, task) })
}

func (s *shard) runErrands() {
	for _, task := range s.errands {
		task(s.replicas)
	}
	clear(s.errands)
	s.errands = s.errands[:0]
}

// Any goroutine may call the rest. Each shard keeps the order of one caller's calls.

// Receive takes over a packet from another node.
func (g *Group) Receive(from mail.NodeID, packet []byte) {
	g.shards[replica.PacketShard(packet, len(g.shards))].errand(func(h *replica.Host) { h.Receive(from, packet) })
}

// TellReplicas runs a task on every shard, and does not wait.
func (g *Group) TellReplicas(task func(*replica.Host)) {
	for _, s := range g.shards {
		s.errand(task)
	}
}

// TellCatalogReplica runs a task on the shard of the catalog's group, and does not wait.
func (g *Group) TellCatalogReplica(task func(*replica.Host)) {
	g.shards[replica.ShardOf(replica.CatalogID, len(g.shards))].errand(task)
}

// AskReplicas returns each shard's answer. A shard must not call it.
func AskReplicas[Answer any](ctx context.Context, g *Group, question func(*replica.Host) Answer) ([]Answer, error) {
	return onEach(ctx, g.shards, func(s *shard) Answer { return question(s.replicas) })
}
