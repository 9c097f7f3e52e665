package replica

import (
	"maps"
	"slices"

	"go.etcd.io/raft/v3/raftpb"

	"leveret.example/leveret/shard/ids"
	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/message"
)

// An entry of the log is a series of these, each followed by what its comment lists.
// The numbers are a stored format.
const (
	appendOp = iota + 1 // a run
	forgetOp            // a range of ids
	offerOp             // an id, below which its lane's messages may be delivered
	senderOp            // a node, and its sender
	deleteOp            // the queue takes no more messages
)

// bounds holds one id for each lane.
type bounds map[uint8]uint64

func laneOf(id uint64) uint8 { return uint8(id >> mail.LaneShift) }

func (b *bounds) raise(id uint64) {
	if *b == nil {
		*b = bounds{}
	}
	(*b)[laneOf(id)] = max((*b)[laneOf(id)], id)
}

// covers reports whether an id lies below its lane's bound.
func (b bounds) covers(id uint64) bool { return id < b[laneOf(id)] }

func (b bounds) lanes() []uint8 { return slices.Sorted(maps.Keys(b)) }

func (e *encoder) bounds(b bounds) {
	e.numbers(uint64(len(b)))
	for _, lane := range b.lanes() {
		e.numbers(b[lane])
	}
}

func (d *decoder) bounds() (b bounds) {
	for range d.length() {
		b.raise(d.upTo(idLimit - 1))
	}
	return b
}

// sender is how far a node's publishes have been taken, so that none is taken twice.
type sender struct {
	incarnation uint64
	ticket      uint64 // of the last
	refused     uint64 // the ticket of the last that lost messages to a length limit
}

func (e *encoder) sender(node mail.NodeID, s sender) {
	e.numbers(uint64(node), s.incarnation, s.ticket, s.refused)
}

// state is what the entries up to an index add up to, but for the messages themselves.
// A committed id never names another message.
type state struct {
	index, term uint64
	members     *raftpb.ConfState

	live    ids.Set
	next    bounds
	offered bounds
	senders map[mail.NodeID]sender
	deleted bool
}

func (s *state) readSender(d *decoder) {
	if s.senders == nil {
		s.senders = map[mail.NodeID]sender{}
	}
	node := mail.NodeID(d.number())
	s.senders[node] = sender{d.number(), d.number(), d.number()}
}

// apply takes a normal entry, and tells of the messages that come and go.
func (s *state) apply(entry []byte, added func(message.Run), removed func(ids.Range)) (ok bool) {
	d := decoder{source: entry}
	for d.more() {
		switch d.number() {
		case appendOp:
			if run := d.run(); !d.failed {
				s.live.Add(run.IDs())
				s.next.raise(run.IDs().End)
				added(run)
			}
		case forgetOp:
			r := d.idRange().Intersect(ids.Range{End: idLimit})
			s.live.Remove(r)
			removed(r)
		case offerOp:
			s.offered.raise(d.upTo(idLimit - 1))
		case senderOp:
			s.readSender(&d)
		case deleteOp:
			s.deleted = true
		default:
			return false
		}
	}
	return !d.failed
}

func (s *state) snapshot() *raftpb.Snapshot {
	var e encoder
	e.set(&s.live)
	e.bounds(s.next)
	e.bounds(s.offered)
	e.numbers(bit(s.deleted))
	for _, node := range slices.Sorted(maps.Keys(s.senders)) {
		e.sender(node, s.senders[node])
	}
	return &raftpb.Snapshot{Data: e, Metadata: s.metadata()}
}

func (s *state) metadata() *raftpb.SnapshotMetadata {
	return &raftpb.SnapshotMetadata{Index: new(s.index), Term: new(s.term), ConfState: s.members}
}

func stateOf(snapshot *raftpb.Snapshot) (s state, ok bool) {
	meta, d := snapshot.GetMetadata(), decoder{source: snapshot.GetData()}
	s = state{index: meta.GetIndex(), term: meta.GetTerm(), members: meta.GetConfState()}
	s.live, s.next, s.offered, s.deleted = d.set(), d.bounds(), d.bounds(), d.number() != 0
	for d.more() {
		s.readSender(&d)
	}
	return s, !d.failed && len(s.members.GetVoters()) > 0
}

// settled returns the ids that have been used and are not live.
func (s *state) settled() (gone ids.Set) {
	for lane, next := range s.next {
		gone.Add(ids.Range{First: mail.LaneIDs(lane).First, End: next})
	}
	subtract(&gone, &s.live)
	return gone
}

func subtract(from, other *ids.Set) {
	for r := range other.Ranges(ids.Everything) {
		from.Remove(r)
	}
}

// addWithin adds the members of from that lie within a range.
func addWithin(to, from *ids.Set, within ids.Range) {
	for r := range from.Ranges(within) {
		to.Add(r)
	}
}
