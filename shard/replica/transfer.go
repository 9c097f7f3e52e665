package replica

import (
	"slices"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"

	"leveret.example/leveret/shard/ids"
	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/message"
)

// A snapshot is too large for one message of Raft. The leader first streams the live messages that
// the follower lacks, while the queue goes on, and then sends the state as it is at that moment.

// transferPatience is how long a transfer may stand still, in milliseconds.
const transferPatience = 10_000

// transfer is the leader's side.
type transfer struct {
	from *member
	to   mail.NodeID
	id   uint64 // zero while it waits for its turn

	accepted, reading bool
	sent              bounds // the follower has the live messages below these, or will
	unanswered        int    // bytes
	movedAt           int64
	snapshotIndex     uint64 // once the state is sent
}

// incoming is the follower's side.
type incoming struct {
	from     mail.NodeID
	id, term uint64
}

func (m *member) transferTo(node mail.NodeID) *transfer {
	for _, t := range m.outgoing {
		if t.to == node {
			return t
		}
	}
	return nil
}

func (m *member) beginTransfer(to mail.NodeID) {
	switch {
	case !m.host.reaches(to):
		m.raft.ReportSnapshot(uint64(to), raft.SnapshotFailure)
	case m.transferTo(to) == nil && m.leading():
		t := &transfer{from: m, to: to}
		m.outgoing, m.host.transfers = append(m.outgoing, t), append(m.host.transfers, t)
		m.host.runTransfers()
	}
}

func (h *Host) runTransfers() {
	for _, t := range h.transfers[:min(len(h.transfers), h.limits.transfers)] {
		if t.id == 0 {
			t.id, t.movedAt = h.newID(), h.now
			t.from.begin(offerPacket, t.id, t.from.raft.BasicStatus().GetTerm()).send(t.to)
		}
	}
}

func (m *member) dropTransfer(to mail.NodeID) (found bool) {
	t := m.transferTo(to)
	if t != nil {
		isThis := func(other *transfer) bool { return other == t }
		m.outgoing, m.host.transfers = slices.DeleteFunc(m.outgoing, isThis), slices.DeleteFunc(m.host.transfers, isThis)
		m.host.runTransfers()
	}
	return t != nil
}

func (m *member) endTransfer(to mail.NodeID, status raft.SnapshotStatus) {
	if m.dropTransfer(to) {
		m.raft.ReportSnapshot(uint64(to), status)
		m.beatDue = true
		m.touch()
	}
}

func (m *member) endTransfers() {
	for len(m.outgoing) > 0 {
		m.dropTransfer(m.outgoing[0].to)
	}
}

// checkTransfers reports whether there are any.
func (m *member) checkTransfers() bool {
	for _, t := range slices.Clone(m.outgoing) {
		if t.id != 0 && m.host.now > t.movedAt+transferPatience {
			m.endTransfer(t.to, raft.SnapshotFailure)
		}
	}
	return len(m.outgoing) > 0
}

// noteAnswer ends a transfer once the follower has acknowledged its snapshot.
func (m *member) noteAnswer(msg *raftpb.Message) {
	t := m.transferTo(mail.NodeID(msg.GetFrom()))
	if t != nil && t.snapshotIndex != 0 && msg.GetType() == raftpb.MsgAppResp && !msg.GetReject() && msg.GetIndex() >= t.snapshotIndex {
		m.endTransfer(t.to, raft.SnapshotFinish)
	}
}

func (t *transfer) goOn() {
	m := t.from
	if t.movedAt = m.host.now; !t.accepted || t.reading || t.snapshotIndex != 0 || t.unanswered >= m.host.limits.transferWindow {
		return
	}
	for _, lane := range m.state.next.lanes() {
		within := mail.LaneIDs(lane)
		within.First = max(within.First, t.sent[lane])
		if want := m.state.live.First(within); !want.Empty() {
			t.reading = true
			m.read(want, func(l *mail.Letter) { t.send(l, want) })
			return
		}
	}
	t.snapshotIndex = m.state.index
	m.sendRaft(&raftpb.Message{
		Type: raftpb.MsgSnap.Enum(), From: new(uint64(m.host.Node)), To: new(uint64(t.to)),
		Term: new(m.raft.BasicStatus().GetTerm()), Snapshot: m.state.snapshot(),
	})
}

func (t *transfer) send(l *mail.Letter, want ids.Range) {
	defer l.Free()
	m := t.from
	if t.reading = false; m.transferTo(t.to) != t {
		return
	}
	if len(l.Runs) == 0 && m.state.live.Contains(want.First) {
		m.lose(ids.One(want.First))
		m.endTransfer(t.to, raft.SnapshotFailure)
		return
	}
	if len(l.Runs) > 0 {
		p := m.begin(bodiesPacket, t.id)
		p.runs(l.Runs)
		t.unanswered += len(*p.encoder)
		p.send(t.to)
		t.sent.raise(l.Runs[len(l.Runs)-1].IDs().End)
	}
	t.goOn()
}

// lose settles messages of which the only copy is damaged, so that a transfer can get past them.
func (m *member) lose(r ids.Range) {
	if m.tenure != nil {
		m.tenure.forget(r)
	}
}

func (g *group) receiveForTransfer(from mail.NodeID, kind packetKind, d *decoder) {
	id := d.number()
	var t *transfer
	if g.member != nil {
		t = g.member.transferTo(from)
	}
	switch {
	case kind == offerPacket:
		g.takeOffer(&incoming{from, id, d.number()})
	case kind == bodiesPacket:
		if in := g.incoming; in != nil && in.from == from && in.id == id {
			g.takeBodies(in, d)
		}
	case t == nil || t.id != id:
	case kind == havePacket:
		t.sent, t.accepted = d.bounds(), true
		t.goOn()
	default:
		t.unanswered -= int(d.number())
		t.goOn()
	}
}

func (g *group) takeOffer(in *incoming) {
	var have bounds
	switch m := g.member; {
	case g.outdated(in.term):
		return
	case m != nil:
		have = m.state.next
	default:
		g.dismissed(in.term)
	}
	g.incoming = in
	p := g.begin(havePacket, in.id)
	p.bounds(have)
	p.send(in.from)
}

func (g *group) takeBodies(in *incoming, d *decoder) {
	var runs []message.Run
	for range d.length() {
		run := d.run()
		if d.failed {
			return
		}
		// Entries may have brought some meanwhile, and settled them too.
		if m := g.member; m != nil && m.state.next.covers(run.First) {
			run = run.From(min(m.state.next[laneOf(run.First)], run.IDs().End))
		}
		if run.Count > 0 {
			runs = append(runs, run.Retained())
		}
	}
	g.writeMessages(runs)
	size := uint64(len(d.source))
	g.journal.afterWrites(func() { g.begin(gotPacket, in.id, size).send(in.from) })
}

// completesTransfer reports whether a snapshot's messages have all come. A blank replica starts here.
func (g *group) completesTransfer(msg *raftpb.Message) bool {
	in := g.incoming
	if _, ok := stateOf(msg.GetSnapshot()); !ok || in == nil || uint64(in.from) != msg.GetFrom() || in.term != msg.GetTerm() {
		return false
	}
	if g.incoming = nil; g.member == nil {
		g.join(state{}, raft.NewMemoryStorage(), new(raftpb.HardState))
	}
	return true
}
