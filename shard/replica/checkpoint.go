package replica

import (
	"math"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
	"go.etcd.io/raft/v3/tracker"

	"leveret.example/leveret/shard/ids"
	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/message"
)

// A message is first written as part of an entry. Only one that is still live at the next checkpoint
// is written again, to its lane, where it lies as it would on a single node.

const (
	// checkpointAge is the longest that a quiet queue keeps entries, in milliseconds.
	checkpointAge = 3000
	// entryOverhead is about what an entry takes in memory besides its data.
	entryOverhead = 256
)

// logMemory is the entries that a shard's replicas hold, in bytes.
type logMemory struct {
	unsaved, retained int
	dirty             []*member
}

// checkpointer is what a replica has applied since its last checkpoint.
type checkpointer struct {
	recent  ids.Index[message.Run] // in the entries' own memory
	settled ids.Set
	unsaved int
	since   int64
	listed  bool
	saved   []savedLog // oldest first
}

// savedLog is entries that only a lagging follower still needs.
type savedLog struct {
	lastIndex uint64
	size      int
}

func (m *member) noteApplied(size int) {
	h := m.host
	if m.unsaved == 0 {
		m.since = h.now
	}
	if !m.listed {
		m.listed, h.dirty = true, append(h.dirty, m)
	}
	m.unsaved, h.unsaved = m.unsaved+size+entryOverhead, h.unsaved+size+entryOverhead
}

func (h *Host) checkpointIfDue() {
	if h.unsaved < h.limits.unsavedLog && len(h.dirty) <= 2*len(h.groups) {
		return
	}
	for _, m := range h.dirty {
		if m.listed = false; m.current() && m.unsaved > 0 {
			m.checkpoint()
			m.trimLog()
		}
	}
	h.dirty = nil
}

// checkpointIfOld reports whether there are entries that wait for a checkpoint.
func (m *member) checkpointIfOld() (waiting bool) {
	if m.unsaved > 0 && m.host.now >= m.since+checkpointAge {
		m.checkpoint()
	}
	m.trimLog()
	return m.unsaved > 0 || len(m.saved) > 0
}

func (m *member) checkpoint() {
	m.saved = append(m.saved, savedLog{m.state.index, m.unsaved})
	m.host.retained += m.unsaved
	m.save(func() {})
}

// save writes the state's messages, then the state, and only then lets go of what that replaces.
// Each waits for the sync of the one before.
func (m *member) save(beforeBase func()) {
	var survivors []message.Run
	for span := range m.recent.Overlapping(ids.Everything) {
		run := span.Value
		for r := range m.state.live.Ranges(span.Range) {
			run = run.From(r.First)
			survivors = append(survivors, run.Slice(r).Retained())
		}
	}
	m.writeMessages(survivors)
	snapshot, settled := m.state.snapshot(), m.settled
	m.host.unsaved -= m.unsaved
	m.recent, m.settled, m.unsaved = ids.Index[message.Run]{}, ids.Set{}, 0

	m.journal.afterWrites(func() {
		if !m.current() {
			return
		}
		beforeBase()
		contents := m.withHardState()
		contents.Snapshot = snapshot
		m.writeBase(contents, m.journal.firstAfter(snapshot.GetMetadata().GetIndex()))
		m.journal.afterWrites(func() { m.forgetMessages(&settled) })
		if m.installing && snapshot.GetMetadata().GetIndex() == m.state.index {
			m.resume()
		}
	})
}

// install replaces the log with a leader's snapshot, whose messages a transfer has brought.
// Until its base is written, the journal must still read as it did.
func (m *member) install(snapshot *raftpb.Snapshot, request *raftpb.Message) {
	m.state, _ = stateOf(snapshot) // completesTransfer has checked it
	m.releaseLog()
	check(m.log.ApplySnapshot(&raftpb.Snapshot{Metadata: snapshot.Metadata}))
	m.settled, request.Snapshot = m.state.settled(), nil
	m.installing, m.deferred = true, []*raftpb.Message{request}
	m.save(func() {
		// The request's commit index may rest on entries that follow the base.
		m.noteHardState(request)
		m.hard.Commit, m.journal.entries = snapshot.Metadata.Index, nil
	})
}

func (m *member) resume() {
	deferred := m.deferred
	m.installing, m.deferred = false, nil
	for _, request := range deferred {
		m.persist(request)
	}
	m.readCatalog()
}

// trimLog frees the entries before a checkpoint, unless a follower needs them and there is room.
func (m *member) trimLog() {
	h := m.host
	if len(m.saved) == 0 {
		return
	}
	needed := uint64(math.MaxUint64)
	if m.tenure != nil {
		m.raft.WithProgress(func(id uint64, _ raft.ProgressType, p tracker.Progress) {
			if t := m.transferTo(mail.NodeID(id)); t != nil && t.snapshotIndex != 0 {
				needed = min(needed, t.snapshotIndex)
			} else if p.State == tracker.StateReplicate {
				needed = min(needed, p.Match)
			}
		})
	}
	for len(m.saved) > 0 && (m.saved[0].lastIndex <= needed || h.retained > h.limits.retainedLog) {
		check(m.log.Compact(m.saved[0].lastIndex))
		h.retained -= m.saved[0].size
		m.saved = m.saved[1:]
	}
}

// releaseLog takes the replica's entries off the shard's account.
func (m *member) releaseLog() {
	for _, s := range m.saved {
		m.host.retained -= s.size
	}
	m.host.unsaved -= m.unsaved
	m.saved, m.unsaved = nil, 0
}

// read calls then, in a later batch, with a Fetched letter of committed messages from the start of
// want. If they are lost and another node has them, the replica is given up first.
func (m *member) read(want ids.Range, then func(*mail.Letter)) {
	h := m.host
	l := mail.New(mail.Fetch, m.id.Lane(laneOf(want.First)))
	h.expect(l, mail.Fetched, func(l *mail.Letter) {
		if len(l.IDs) > 0 && m.current() && !m.soleVoter() {
			m.distrust("messages are damaged")
		}
		then(l)
	})
	for size := 0; !want.Empty() && size < h.limits.readSize; {
		span := m.recent.At(want.First)
		if span == nil {
			break
		}
		run, _ := span.Value.From(want.First).Cut(want.Len(), h.limits.readSize)
		l.Runs, size, want.First = append(l.Runs, h.writer.Copy(run)), size+run.Size(), run.IDs().End
	}
	if len(l.Runs) > 0 {
		l.Kind, l.Then = mail.Fetched, 0
		h.outside.Send(h.shard, l)
		return
	}
	l.IDs = append(l.IDs, want)
	h.outside.Store(l)
}
