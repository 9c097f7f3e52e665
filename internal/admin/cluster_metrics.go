package admin

import (
	"context"
	"maps"
	"slices"

	"leveret.example/leveret/shard/replica"
)

// exposeCluster gives this node's view, and asks no other.
func (s *server) exposeCluster(ctx context.Context, e *exposition, perQueue bool) error {
	groups, led, err := s.readGroups(ctx)
	members, unreachable := s.Catalog.Members(), 0.0
	e.family("leveret_cluster_member_up", gauge, "1 while this node reaches the member")
	for _, m := range members {
		up := oneIf(s.reaches(m.ID()))
		unreachable += 1 - up
		e.sample(up, "member", m.Name)
	}
	e.family("leveret_cluster_members", gauge, "Nodes in the cluster").sample(float64(len(members)))
	e.family("rabbitmq_unreachable_cluster_peers_count", gauge, "Members that this node does not reach").sample(unreachable)
	e.family("leveret_cluster_majority", gauge, "1 while this node is with a majority").sample(oneIf(s.Cluster.Current()))
	e.family("leveret_cluster_draining", gauge, "1 while this node is drained or leaving").sample(oneIf(s.Cluster.Draining()))
	e.family("leveret_cluster_catalog_leader", gauge, "1 while this node leads the catalog").sample(oneIf(groups.CatalogLeader))
	e.family("leveret_cluster_leaders", gauge, "Replicated queues that this node leads").sample(float64(groups.Leaders))
	e.family("leveret_cluster_replicas", gauge, "Queues that this node has a replica of").sample(float64(groups.Replicas))
	e.family("leveret_cluster_lag_entries", gauge, "The most that a member's replica lacks of a log that this node leads")
	for _, node := range slices.Sorted(maps.Keys(groups.Lags)) {
		e.sample(float64(groups.Lags[node]), "member", s.nodeName(node))
	}
	if !perQueue {
		return err
	}
	each := func(name, kind, help string, add func(group replica.Status, labels ...string)) {
		e.family(name, kind, help)
		for v := range s.Catalog.VHosts() {
			for q := range v.Queues() {
				if group, leads := led[q.ID]; leads {
					add(group, "vhost", v.Name, "queue", q.Name)
				}
			}
		}
	}
	each("rabbitmq_raft_term", counter, "The queue's Raft term", func(g replica.Status, labels ...string) { e.sample(float64(g.Term), labels...) })
	each("rabbitmq_raft_commit_index", counter, "Its last committed entry", func(g replica.Status, labels ...string) { e.sample(float64(g.Index), labels...) })
	each("leveret_queue_lag_entries", gauge, "Committed entries that a replica lacks", func(g replica.Status, labels ...string) {
		for _, m := range g.Replicas[1:] {
			e.sample(float64(m.Lag), append(labels, "member", s.nodeName(m.Node))...)
		}
	})
	return err
}
