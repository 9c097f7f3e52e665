package replica

import (
	"fmt"
	"io"
	"log"
	"slices"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"leveret.example/leveret/shard/ids"
	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/message"
)

const (
	// quorumTicks is how many ticks a leader goes on without hearing from a majority.
	quorumTicks    = 10
	maxAppendSize  = 1 << 20
	maxInFlight    = 256
	maxInFlightLog = 8 << 20
)

// quiet keeps Raft's panics, and drops its running commentary on every group.
var quiet = &raft.DefaultLogger{Logger: log.New(io.Discard, "", 0)}

// member is a node's replica of one queue.
type member struct {
	*group
	raft  *raft.RawNode
	log   *raft.MemoryStorage
	hard  *raftpb.HardState
	state state

	installing bool              // a snapshot is on its way to the disk
	deferred   []*raftpb.Message // what Raft has asked to store since
	outgoing   []*transfer

	checkpointer
	election
	roster
}

// storage gives Raft a snapshot without contents. A transfer fills them in when it ends.
type storage struct {
	*raft.MemoryStorage
	state *state
}

func (s storage) Snapshot() (*raftpb.Snapshot, error) {
	return &raftpb.Snapshot{Metadata: s.state.metadata()}, nil
}

// join starts a replica from a state and the log that follows it.
func (g *group) join(from state, log *raft.MemoryStorage, hard *raftpb.HardState) *member {
	m := &member{group: g, log: log, hard: hard, state: from}
	check(log.SetHardState(hard))
	var err error
	m.raft, err = raft.NewRawNode(&raft.Config{
		ID: uint64(g.host.Node), Storage: storage{log, &m.state}, Applied: from.index, Logger: quiet,
		ElectionTick: quorumTicks, HeartbeatTick: 1, CheckQuorum: true, PreVote: true,
		AsyncStorageWrites: true, DisableProposalForwarding: true, StepDownOnRemoval: true,
		MaxSizePerMsg: maxAppendSize, MaxCommittedSizePerReady: maxInFlightLog,
		MaxInflightMsgs: maxInFlight, MaxInflightBytes: maxInFlightLog,
	})
	check(err)
	g.member = m
	g.touch()
	return m
}

// check is for calls that fail only if this package has broken Raft's rules.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

// leave ends the replica in memory.
func (g *group) leave() {
	if g.tenure != nil {
		g.tenure.end()
	}
	if m := g.member; m != nil {
		m.resign()
		m.releaseLog()
	}
	g.member, g.incoming = nil, nil
}

func (m *member) current() bool { return m.member == m }

func (m *member) lastIndex() uint64 {
	last, _ := m.log.LastIndex() // memory never fails
	return last
}

// step takes a message from another node.
func (g *group) step(msg *raftpb.Message) {
	from, kind := mail.NodeID(msg.GetFrom()), msg.GetType()
	if m := g.member; m != nil && kind == raftpb.MsgHeartbeat && msg.GetCommit() > m.lastIndex() &&
		msg.GetTerm() >= m.raft.BasicStatus().GetTerm() {
		g.distrust("the leader knows of entries that this node had synced and no longer has")
	}
	if kind == raftpb.MsgSnap && !g.completesTransfer(msg) {
		return
	}
	switch m := g.member; {
	case m != nil && m.heeds(msg):
		_ = m.raft.Step(msg) // it refuses only what strangers send
		m.noteAnswer(msg)
	case m == nil && (kind == raftpb.MsgApp || kind == raftpb.MsgHeartbeat):
		g.begin(blankPacket).send(from)
	}
}

// advance does all that Raft has asked for.
func (m *member) advance() {
	for m.current() && m.raft.HasReady() {
		ready := m.raft.Ready()
		if ready.SoftState != nil || ready.HardState != nil {
			m.noteRole()
		}
		for _, msg := range ready.Messages {
			switch msg.GetType() {
			case raftpb.MsgStorageAppend:
				m.persist(msg)
			case raftpb.MsgStorageApply:
				m.apply(msg)
			case raftpb.MsgSnap:
				m.beginTransfer(mail.NodeID(msg.GetTo()))
			case raftpb.MsgApp:
				if len(msg.GetEntries()) > 0 && m.host.outside.Congested(mail.NodeID(msg.GetTo())) {
					m.raft.ReportUnreachable(msg.GetTo()) // it goes on after a heartbeat
				} else {
					m.sendRaft(msg)
				}
			default:
				m.sendRaft(msg)
			}
		}
	}
	if m.current() {
		m.trimLog()
	}
}

func (m *member) respond(responses []*raftpb.Message) {
	if !m.current() {
		return
	}
	for _, msg := range responses {
		if msg.GetTo() == uint64(m.host.Node) {
			_ = m.raft.Step(msg)
		} else {
			m.sendRaft(msg)
		}
	}
	m.touch()
}

// persist responds to a request once it and all before it are synced. A new commit index alone
// waits for the next record.
func (m *member) persist(request *raftpb.Message) {
	if m.installing {
		m.deferred = append(m.deferred, request)
		return
	}
	if snapshot := request.GetSnapshot(); snapshot != nil {
		m.install(snapshot, request)
		return
	}
	before := m.hard
	m.noteHardState(request)
	if entries := request.GetEntries(); raft.MustSync(m.hard, before, len(entries)) {
		check(m.log.Append(entries))
		m.writeEntries(entries)
	}
	m.journal.afterWrites(func() { m.respond(request.GetResponses()) })
}

func (m *member) noteHardState(request *raftpb.Message) {
	if request.GetTerm() != 0 {
		m.hard = hardStateOf(request)
	}
}

func hardStateOf(m *raftpb.Message) *raftpb.HardState {
	return &raftpb.HardState{Term: new(m.GetTerm()), Vote: new(m.GetVote()), Commit: new(m.GetCommit())}
}

func (m *member) apply(request *raftpb.Message) {
	for _, entry := range request.GetEntries() {
		m.state.index, m.state.term = entry.GetIndex(), entry.GetTerm()
		m.noteApplied(len(entry.GetData()))
		if entry.GetType() == raftpb.EntryConfChange {
			change := new(raftpb.ConfChange)
			check(proto.Unmarshal(entry.GetData(), change))
			m.state.members = m.raft.ApplyConfChange(change)
			m.membersChanged(change)
			m.since = 0 // so that a checkpoint soon records that it is committed
		} else if len(entry.GetData()) > 0 {
			if !m.state.apply(entry.GetData(), m.keepRecent, m.noteSettled) {
				check(fmt.Errorf("entry %d of queue %q: %w", entry.GetIndex(), m.settings.Name, errMalformed))
			}
			if m.tenure != nil {
				m.tenure.committed()
			}
		}
	}
	m.respond(request.GetResponses())
	m.takeOffice()
	m.readCatalog()
}

// takeOffice waits for an entry of the leader's own term, with which it has all that any has committed.
func (m *member) takeOffice() {
	if m.tenure == nil && m.mayLead() && m.leading() && m.state.term == m.raft.BasicStatus().GetTerm() {
		m.beginTenure(m.state.term, &m.state)
		m.reviewMembers()
	}
}

func (m *member) mayLead() bool {
	return m.isVoter(m.host.Node) && (m.host.informed || m.id == CatalogID)
}

func (m *member) keepRecent(run message.Run) { m.recent.Insert(run.IDs(), run) }

func (m *member) noteSettled(r ids.Range) { m.settled.Add(r) }

func (m *member) isVoter(node mail.NodeID) bool {
	return slices.Contains(m.state.members.GetVoters(), uint64(node))
}

func (m *member) isMember(node mail.NodeID) bool {
	return m.isVoter(node) || slices.Contains(m.state.members.GetLearners(), uint64(node))
}

func (m *member) soleVoter() bool {
	return len(m.state.members.GetVoters()) == 1 && m.isVoter(m.host.Node)
}
