package replica

import (
	"slices"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
	"go.etcd.io/raft/v3/tracker"

	"leveret.example/leveret/shard/mail"
)

// Followers never tick. One stands for election when the link to its leader goes down, and a leader
// sends heartbeats only while something is amiss. Times are in milliseconds.
const (
	// campaignGap lies between the first tries of a group's replicas, so that votes are not split.
	campaignGap   = 150
	firstBackoff  = 300
	maxBackoff    = 2400
	handOverDelay = 300
	// homeDelay is how long a queue's home follows before it asks to lead.
	homeDelay = 2000
	// closeBehind is how many entries a follower may lack and still count as caught up.
	closeBehind = 32
)

type election struct {
	leader     mail.NodeID // zero for none
	campaignAt int64
	backoff    int64
	handOverAt int64 // when the lead may next be offered or asked for
	beatDue    bool
	inStep     bool   // a heartbeat has gone to followers that lacked nothing, so they know what is committed
	lastSlack  uint64 // the lowest index of a lagging follower at the last tick
}

func (m *member) leading() bool { return m.raft.BasicStatus().RaftState == raft.StateLeader }

// noteRole follows every change of leader or term.
func (m *member) noteRole() {
	status := m.raft.BasicStatus()
	if t := m.tenure; t != nil && (status.RaftState != raft.StateLeader || status.GetTerm() != t.term) {
		t.end()
	}
	if leader := mail.NodeID(status.Lead); leader != m.leader {
		m.resign()
		m.election = election{leader: leader, campaignAt: m.host.now + m.turn() + firstBackoff, handOverAt: m.host.now}
		if m.roster = (roster{}); leader != m.host.Node {
			m.handOverAt += homeDelay
		}
	}
}

// resign tells the followers, who would otherwise ignore every candidate for as long as their links last.
func (m *member) resign() {
	if m.leader == m.host.Node {
		m.endTransfers()
		m.begin(resignPacket).broadcast()
	}
}

// turn returns how long the replica lets others stand first: the queue's home, or else one that
// differs from queue to queue.
func (m *member) turn() int64 {
	h, home := m.host, m.settings.Placement.Home
	voters := m.reachableVoters()
	place := slices.Index(voters, h.Node)
	switch {
	case h.unwilling || place < 0:
		place = len(voters) + 1
	case home == h.Node:
		place = 0
	default:
		place = (place+int(m.id/3%1024))%len(voters) + int(bit(slices.Contains(voters, home)))
	}
	return int64(place) * campaignGap
}

func (m *member) reachableVoters() []mail.NodeID {
	return slices.DeleteFunc(slices.Clone(m.host.reachable), func(node mail.NodeID) bool { return !m.isVoter(node) })
}

func (m *member) reachesMajority() bool {
	voters, reached := m.state.members.GetVoters(), 0
	for _, voter := range voters {
		reached += int(bit(m.host.reaches(mail.NodeID(voter))))
	}
	return reached > len(voters)/2
}

func (m *member) standAfter(delay int64) {
	m.campaignAt, m.backoff = m.host.now+delay+m.turn(), 0
	m.standIfDue()
}

// standIfDue reports whether the replica has an election ahead of it.
func (m *member) standIfDue() (standing bool) {
	h := m.host
	if m.raft.BasicStatus().Lead != raft.None || !m.mayLead() || !m.reachesMajority() {
		return false
	}
	if h.now >= m.campaignAt {
		m.backoff = min(max(2*m.backoff, firstBackoff), maxBackoff)
		m.campaignAt = h.now + m.backoff + h.random.Int64N(m.backoff)
		_ = m.raft.Campaign()
		m.touch()
	}
	return true
}

// linkUp gives a leader on the other side time to make itself known.
func (m *member) linkUp() {
	m.beatDue = true
	m.standAfter(2 * tickInterval)
}

func (m *member) linkDown(node mail.NodeID) {
	m.endTransfer(node, raft.SnapshotFailure)
	m.raft.ReportUnreachable(uint64(node))
	m.loseLeader(node)
}

func (m *member) loseLeader(node mail.NodeID) {
	if m.raft.BasicStatus().Lead == uint64(node) {
		_ = m.raft.ForgetLeader()
		m.noteRole()
		m.standAfter(0)
	}
}

// sought repeats what a replica has missed because it did not yet know of the queue.
func (m *member) sought() {
	m.beatDue = true
	if m.raft.BasicStatus().RaftState == raft.StatePreCandidate {
		_ = m.raft.Campaign()
	}
}

// heeds sees each message before Raft does, and reports whether Raft should.
func (m *member) heeds(msg *raftpb.Message) bool {
	from := mail.NodeID(msg.GetFrom())
	switch msg.GetType() {
	case raftpb.MsgPreVote:
		m.beatDue = true
	case raftpb.MsgApp:
		// Raft takes it for lost, and sends it again.
		return len(msg.GetEntries()) == 0 || m.host.unsynced < m.host.limits.unsynced
	case raftpb.MsgVote:
		m.campaignAt = max(m.campaignAt, m.host.now+firstBackoff+m.turn())
	case raftpb.MsgTransferLeader:
		// Nothing is proposed during a hand-over, so it must be short.
		return m.tenure != nil && m.caughtUp(m.progress()[from])
	}
	return true
}

// progress returns that of every replica but this one.
func (m *member) progress() map[mail.NodeID]tracker.Progress {
	all := map[mail.NodeID]tracker.Progress{}
	m.raft.WithProgress(func(id uint64, _ raft.ProgressType, p tracker.Progress) {
		if node := mail.NodeID(id); node != m.host.Node {
			all[node] = p
		}
	})
	return all
}

func (m *member) caughtUp(p tracker.Progress) bool {
	return p.State == tracker.StateReplicate && p.Match+closeBehind >= m.state.index
}

// tick reports whether the replica wants another.
func (m *member) tick() (again bool) {
	h := m.host
	again = m.checkpointIfOld()
	switch status := m.raft.BasicStatus(); {
	case status.RaftState == raft.StateLeader:
		again = m.beatIfAmiss(status) || again
		if m.tenure != nil {
			again = m.reviewMembers() || again
			again = m.handOver() || again
		}
		return m.checkTransfers() || again
	case status.Lead == raft.None:
		return m.standIfDue() || again
	case m.settings.Placement.Home == h.Node && !h.unwilling && m.mayLead():
		if h.now >= m.handOverAt {
			m.handOverAt = h.now + homeDelay
			m.raft.TransferLeader(uint64(h.Node))
			m.touch()
		}
		return true
	}
	return again
}

// beatIfAmiss ticks Raft, which also makes a leader without a majority step down.
func (m *member) beatIfAmiss(status raft.BasicStatus) (amiss bool) {
	slack := uint64(0)
	for node, p := range m.progress() {
		if m.host.reaches(node) && (p.Match < m.lastIndex() || p.State != tracker.StateReplicate) && (slack == 0 || p.Match < slack) {
			slack = p.Match + 1
		}
	}
	stuck := slack != 0 && slack == m.lastSlack || !m.reachesMajority() || status.LeadTransferee != raft.None
	if stuck || m.beatDue || slack == 0 && !m.inStep {
		m.inStep = slack == 0
		m.raft.Tick()
		m.touch()
	}
	m.beatDue, m.lastSlack = false, slack
	return stuck || slack != 0
}

// handOver offers the lead to another voter if this node should not have it, and reports whether so.
func (m *member) handOver() (wanted bool) {
	h := m.host
	successors := m.successors()
	if !h.unwilling && m.wanted(h.Node) || len(successors) == 0 {
		return false
	}
	progress := m.progress()
	successors = slices.DeleteFunc(successors, func(node mail.NodeID) bool { return !m.caughtUp(progress[node]) })
	if len(successors) > 0 && h.now >= m.handOverAt && m.raft.BasicStatus().LeadTransferee == raft.None {
		m.handOverAt = h.now + handOverDelay
		m.raft.TransferLeader(uint64(successors[h.random.IntN(len(successors))]))
		m.touch()
	}
	return true
}

func (m *member) successors() []mail.NodeID {
	return slices.DeleteFunc(m.reachableVoters(), func(node mail.NodeID) bool { return node == m.host.Node || !m.wanted(node) })
}
