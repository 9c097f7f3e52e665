package admin

import (
	"cmp"
	"context"
	"slices"

	"leveret.example/leveret/shard"
	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/replica"
)

// replication is where a queue's copies are. Members and Online are voters.
type replication struct {
	Leader   *string      `json:"leader"`
	Members  []string     `json:"members"`
	Online   []string     `json:"online"`
	Learners []string     `json:"learners,omitzero"`
	Replicas []replicaRow `json:"replicas,omitempty"`
	Term     uint64       `json:"term,omitempty"`
	Index    uint64       `json:"commit_index,omitempty"`
}

type replicaRow struct {
	Node   string  `json:"node"`
	Role   string  `json:"role"`
	Online bool    `json:"online"`
	Lag    *uint64 `json:"lag,omitempty"` // only a leader knows it
}

// ledGroups returns the chosen Raft groups that this node leads.
func (s *server) ledGroups(ctx context.Context, choose func(*replica.Host) []replica.Status) (map[mail.QueueID]replica.Status, error) {
	shards, err := shard.AskReplicas(ctx, s.Shards, choose)
	led := map[mail.QueueID]replica.Status{}
	for _, group := range slices.Concat(shards...) {
		led[group.ID] = group
	}
	return led, err
}

// leaderless is what this node can tell of a group whose leader it has not heard from.
func (s *server) leaderless(nodes []mail.NodeID) *replication {
	var group replica.Status
	for _, node := range nodes {
		group.Replicas = append(group.Replicas, replica.MemberStatus{Node: node, Voter: true, Online: s.reaches(node)})
	}
	return s.replication(&group, false)
}

func (s *server) replication(group *replica.Status, led bool) *replication {
	r := &replication{Members: []string{}, Online: []string{}, Learners: []string{}, Term: group.Term, Index: group.Index}
	for i, m := range group.Replicas {
		row := replicaRow{Node: s.nodeName(m.Node), Role: "follower", Online: m.Online}
		if led {
			row.Lag = &group.Replicas[i].Lag
		}
		if led && i == 0 {
			row.Role, r.Leader = "leader", new(row.Node)
		} else if !m.Voter {
			row.Role = "learner"
		}
		r.Replicas = append(r.Replicas, row)
	}
	slices.SortFunc(r.Replicas, func(a, b replicaRow) int { return cmp.Compare(a.Node, b.Node) })
	for _, row := range r.Replicas {
		if row.Role == "learner" {
			r.Learners = append(r.Learners, row.Node)
		} else if r.Members = append(r.Members, row.Node); row.Online {
			r.Online = append(r.Online, row.Node)
		}
	}
	return r
}

// spare returns how many more voters may stop before a majority is lost. It is negative once one is.
func (r *replication) spare() int { return len(r.Online) - len(r.Members)/2 - 1 }

func (r *replication) needs(node string) bool {
	return r.spare() <= 0 && slices.Contains(r.Online, node)
}
