package replica

import (
	"maps"
	"slices"

	"go.etcd.io/raft/v3/raftpb"

	"leveret.example/leveret/shard/mail"
)

// roster is a leader's work of making its group's members those that the catalog names.
//
// A replica that has lost records is blank: it votes for nobody and acknowledges nothing. The leader
// removes it, which takes a majority of the others, and adds it again as a learner.
type roster struct {
	blank    []mail.NodeID // members that have yet to be removed
	changing bool
	// Strangers are dismissed once an entry has followed the last change, so that a majority has its
	// commit on disk. Until then the others might still need their votes.
	strangers []mail.NodeID
	changedAt uint64 // the tenure's count of entries
}

// wanted reports whether the catalog gives a node a replica. Until it has spoken, all members are.
func (m *member) wanted(node mail.NodeID) bool {
	replicas := m.settings.Placement.Replicas
	return len(replicas) == 0 || slices.Contains(replicas, node)
}

func (m *member) isBlank(node mail.NodeID) {
	switch p, known := m.progress()[node]; {
	case !known:
	case p.IsLearner && p.Match == 0:
		m.beginTransfer(node)
	case !slices.Contains(m.blank, node):
		m.blank = append(m.blank, node)
		m.reviewMembers()
	}
}

// reviewMembers takes one step, and reports whether more may be possible without a link coming up.
func (m *member) reviewMembers() (unfinished bool) {
	if m.changing {
		return true
	}
	kind, node, unfinished := m.nextChange()
	if node != 0 {
		m.changing = m.raft.ProposeConfChange(&raftpb.ConfChange{Type: &kind, NodeId: new(uint64(node))}) == nil
		m.touch()
	}
	return unfinished || node != 0
}

// nextChange removes a sound voter only once all that are wanted vote.
func (m *member) nextChange() (kind raftpb.ConfChangeType, node mail.NodeID, waiting bool) {
	if len(m.blank) > 0 {
		return raftpb.ConfChangeRemoveNode, m.blank[0], false
	}
	progress, complete := m.progress(), true
	for _, node := range m.settings.Placement.Replicas {
		switch p, known := progress[node]; {
		case m.isVoter(node):
			continue
		case !m.host.reaches(node):
		case !known:
			return raftpb.ConfChangeAddLearnerNode, node, false
		case m.caughtUp(p):
			return raftpb.ConfChangeAddNode, node, false
		default:
			waiting = true
		}
		complete = false
	}
	for _, node := range slices.Sorted(maps.Keys(progress)) {
		if !m.wanted(node) && (progress[node].IsLearner || complete && m.canSpare(node)) {
			return raftpb.ConfChangeRemoveNode, node, false
		}
	}
	return kind, 0, waiting
}

// canSpare reports whether a majority of the other voters is within reach.
func (m *member) canSpare(voter mail.NodeID) bool {
	return len(m.reachableVoters())-int(bit(m.host.reaches(voter))) > (len(m.state.members.GetVoters())-1)/2
}

func (m *member) membersChanged(change *raftpb.ConfChange) {
	m.changing, m.beatDue = false, true
	if m.tenure != nil {
		m.changedAt = m.tenure.proposed
	}
	if node := mail.NodeID(change.GetNodeId()); change.GetType() == raftpb.ConfChangeRemoveNode {
		m.blank = slices.DeleteFunc(m.blank, func(other mail.NodeID) bool { return other == node })
		m.dropTransfer(node)
		m.dismissIfStranger(node)
	}
}

// dismissIfStranger tells a node outside the group that it may drop what it has.
func (m *member) dismissIfStranger(node mail.NodeID) {
	switch t := m.tenure; {
	case t == nil || m.isMember(node) || !m.host.reaches(node) || slices.Contains(m.strangers, node):
	case t.done > m.changedAt:
		m.begin(dismissPacket, t.term).send(node)
	default:
		m.strangers = append(m.strangers, node)
		t.add(offerOp, 0) // which changes nothing
	}
}

func (m *member) dismissStrangers() {
	waiting := m.strangers
	m.strangers = nil
	for _, node := range waiting {
		m.dismissIfStranger(node)
	}
}

func (g *group) dismissed(term uint64) {
	if g.outdated(term) {
		return
	}
	if g.incoming = nil; g.member != nil || g.stale {
		g.becomeBlank()
	}
	g.dropLanes()
}

// outdated reports whether the node has heard from a later leader than that of a term.
func (g *group) outdated(term uint64) bool {
	return g.incoming != nil && g.incoming.term > term || g.member != nil && g.member.raft.BasicStatus().GetTerm() > term
}

// distrust gives up a replica that has lost synced records. Its messages stay on disk until a leader
// offers better ones.
func (g *group) distrust(why string) {
	g.host.logger.Error("a replica has lost records, and will be copied again from the others",
		"vhost", g.settings.VHost, "queue", g.settings.Name, "cause", why)
	g.becomeBlank()
}

// becomeBlank is on record, or the next start might found the group again.
func (g *group) becomeBlank() {
	g.leave()
	g.journal.entries, g.stale = nil, false
	g.writeBase(new(raftpb.Message), g.journal.next)
}
