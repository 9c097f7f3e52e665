package replica

import (
	"slices"

	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"leveret.example/leveret/shard/ids"
	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/message"
)

// journalBit makes a queue's id that of its journal in the store.
const journalBit = idLimit

func journalOf(id mail.QueueID) mail.QueueID { return id | journalBit }

// IsJournal reports whether an id in the store holds Raft's records rather than a lane's messages.
func IsJournal(id mail.QueueID) bool { return id&journalBit != 0 }

// A record is the body of one message in the store: its kind, for a base the node's life and the
// first record that it needs, and then a Raft message that holds the hard state and the contents.
// The numbers are a stored format.
const (
	entriesRecord = 1 // entries, which replace any from the first one's index on
	baseRecord    = 2 // a snapshot, whose messages are in the queue's lanes; without one, the replica is blank
)

// journal is a replica's records. Their ids are consecutive, so a gap is where a write was torn.
type journal struct {
	next    uint64
	entries []entriesAt // the records whose entries no checkpoint covers yet
	writes  [][]func()  // for each write that the store has not finished, what waits for it
	lanes   bounds      // those that may have messages in the store; the ids mean nothing
}

type entriesAt struct{ record, lastIndex uint64 }

// afterWrites calls then once all that has been written so far is synced.
func (j *journal) afterWrites(then func()) {
	if last := len(j.writes) - 1; last >= 0 {
		j.writes[last] = append(j.writes[last], then)
	} else {
		then()
	}
}

// write gives the store an Append. It hands them back in order.
func (g *group) write(l *mail.Letter) {
	j := &g.journal
	size := sizeOf(l)
	j.writes, g.host.unsynced = append(j.writes, nil), g.host.unsynced+size
	g.host.expect(l, mail.Stored, func(l *mail.Letter) {
		l.Free()
		g.host.unsynced -= size
		waiting := j.writes[0]
		j.writes = slices.Delete(j.writes, 0, 1)
		for _, then := range waiting {
			then()
		}
	})
	g.host.outside.Store(l)
}

func (g *group) writeRecord(head encoder, contents *raftpb.Message) {
	var m message.Message
	bodySize := len(head) + proto.Size(contents)
	chunk := g.host.pool.Get(m.HeadSize() + bodySize)
	record, err := proto.MarshalOptions{}.MarshalAppend(append(chunk.Bytes[:m.PutHead(chunk.Bytes, bodySize)], head...), contents)
	check(err)
	l := mail.New(mail.Append, journalOf(g.id))
	l.Runs = append(l.Runs, message.Run{Chunk: chunk, First: g.journal.next, End: uint32(len(record)), Count: 1, Persistent: true})
	g.journal.next++
	g.write(l)
}

func (m *member) withHardState() *raftpb.Message {
	return &raftpb.Message{Term: m.hard.Term, Vote: m.hard.Vote, Commit: m.hard.Commit}
}

func (m *member) writeEntries(entries []*raftpb.Entry) {
	contents := m.withHardState()
	contents.Entries = entries
	m.journal.noteEntries(m.journal.next, entries)
	m.writeRecord(encoder{entriesRecord}, contents)
}

func (j *journal) noteEntries(record uint64, entries []*raftpb.Entry) {
	if len(entries) == 0 {
		return
	}
	kept := entries[0].GetIndex() - 1
	for i := len(j.entries) - 1; i >= 0 && j.entries[i].lastIndex > kept; i-- {
		j.entries[i].lastIndex = kept
	}
	j.entries = append(j.entries, entriesAt{record, kept + uint64(len(entries))})
}

// firstAfter returns the first record that a base at this index needs.
func (j *journal) firstAfter(index uint64) uint64 {
	j.entries = slices.DeleteFunc(j.entries, func(e entriesAt) bool { return e.lastIndex <= index })
	if len(j.entries) == 0 {
		return j.next
	}
	return j.entries[0].record
}

// writeBase replaces the records before first.
func (g *group) writeBase(contents *raftpb.Message, first uint64) {
	head := encoder{baseRecord}
	head.numbers(g.host.Life, first)
	g.writeRecord(head, contents)
	g.journal.afterWrites(func() { g.forgetRecords(first) })
}

func (g *group) forgetRecords(below uint64) {
	l := mail.New(mail.Forget, journalOf(g.id))
	l.IDs = append(l.IDs, ids.Range{End: below})
	g.host.outside.Store(l)
}

// writeMessages puts committed messages in their lanes. It takes over the runs, which are ascending.
func (g *group) writeMessages(runs []message.Run) {
	for len(runs) > 0 {
		lane := laneOf(runs[0].First)
		l := mail.New(mail.Append, g.id.Lane(lane))
		for ; len(runs) > 0 && laneOf(runs[0].First) == lane; runs = runs[1:] {
			runs[0].Persistent = true
			l.Runs = append(l.Runs, runs[0])
		}
		g.journal.lanes.raise(l.Runs[0].First)
		g.write(l)
	}
}

func (g *group) forgetMessages(gone *ids.Set) {
	for _, lane := range g.journal.lanes.lanes() {
		if within := mail.LaneIDs(lane); !gone.First(within).Empty() {
			l := mail.New(mail.Forget, g.id.Lane(lane))
			l.IDs = slices.AppendSeq(l.IDs, gone.Ranges(within))
			g.host.outside.Store(l)
		}
	}
}

func (g *group) dropLanes() {
	for _, lane := range g.journal.lanes.lanes() {
		g.host.outside.Store(mail.New(mail.Drop, g.id.Lane(lane)))
	}
	g.journal.lanes = nil
}
