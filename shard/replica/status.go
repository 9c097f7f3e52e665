package replica

import (
	"maps"
	"slices"

	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/queue"
)

// Status is a group as its leader sees it.
type Status struct {
	ID          mail.QueueID
	Term, Index uint64
	Replicas    []MemberStatus // the leader's is the first
}

// MemberStatus is one member of a group.
type MemberStatus struct {
	Node          mail.NodeID
	Voter, Online bool
	Lag           uint64 // committed entries that it is not known to have
}

// Statuses returns those of the groups that this shard leads, the catalog's among them.
func (h *Host) Statuses() []Status { return h.StatusesOf(slices.Collect(maps.Keys(h.groups))) }

// StatusesOf is Statuses for some groups, and costs the shard only as much.
func (h *Host) StatusesOf(groups []mail.QueueID) (all []Status) {
	for _, id := range groups {
		g := h.groups[id]
		if g == nil || g.tenure == nil || g.member == nil {
			continue
		}
		s := &g.member.state
		status := Status{id, s.term, s.index, []MemberStatus{{Node: h.Node, Voter: true, Online: true}}}
		progress := g.member.progress()
		for _, member := range slices.Concat(s.members.GetVoters(), s.members.GetLearners()) {
			node := mail.NodeID(member)
			if p, other := progress[node]; other {
				status.Replicas = append(status.Replicas, MemberStatus{node, !p.IsLearner, h.reaches(node), s.index - min(s.index, p.Match)})
			}
		}
		all = append(all, status)
	}
	return all
}

// Movable returns how many groups the shard leads that another node could.
func (h *Host) Movable() (count int) {
	for _, g := range h.groups {
		if m := g.member; m != nil && m.leading() && m.reachesMajority() && len(m.successors()) > 0 {
			count++
		}
	}
	return count
}

// Held returns how many queues have a replica on this shard.
func (h *Host) Held() (count int) {
	for id, g := range h.groups {
		if id != CatalogID && (g.member != nil || g.loading) {
			count++
		}
	}
	return count
}

// Figures returns those of the queues that run here, each active consumer named as its own node names it.
func (h *Host) Figures() []queue.Figures {
	all := h.queues.Figures()
	for i := range all {
		f := &all[i]
		if s := h.groups[f.ID].tenure.session(f.Active.Session); s != nil {
			f.ActiveNode, f.Active = s.node, queue.ConsumerID{Shard: int(f.Active.ID % (1 << shardBits)), ID: f.Active.ID >> shardBits}
		} else {
			f.ActiveNode = h.Node
		}
	}
	return all
}
