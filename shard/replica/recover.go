package replica

import (
	"bytes"
	"maps"
	"slices"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"leveret.example/leveret/shard/ids"
	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/store"
)

// Restore keeps what the store has recovered until the catalog names its queue.
func (h *Host) Restore(r store.Recovered) {
	id, _ := r.Queue.Split()
	h.recovered[id] = append(h.recovered[id], r)
}

// DropUnclaimed drops the messages of queues that the catalog does not name. It must be up to date.
func (h *Host) DropUnclaimed() {
	for _, id := range slices.Sorted(maps.Keys(h.recovered)) {
		for _, r := range h.recovered[id] {
			h.outside.Store(mail.New(mail.Drop, r.Queue))
		}
	}
	clear(h.recovered)
}

// record is one of the journal's, read back.
type record struct {
	id          uint64
	isBase      bool
	life, first uint64
	contents    *raftpb.Message
}

func decodeRecord(id uint64, body []byte) (r record, ok bool) {
	d := decoder{source: body}
	r = record{id: id, isBase: d.upTo(baseRecord) == baseRecord, contents: new(raftpb.Message)}
	if r.isBase {
		r.life, r.first = d.number(), d.upTo(id)
	}
	return r, !d.failed && proto.Unmarshal(bytes.Clone(d.rest()), r.contents) == nil
}

// recovery starts a replica from what is on disk.
type recovery struct {
	*group
	stored  state // the lanes' contents
	unread  ids.Set
	records []record
	damaged bool // some are lost
}

func (g *group) load() {
	r := &recovery{group: g}
	for _, found := range g.host.recovered[g.id] {
		if IsJournal(found.Queue) {
			r.unread, g.journal.next = found.Live, found.Next
			continue
		}
		_, lane := found.Queue.Split()
		first := mail.LaneIDs(lane).First
		addWithin(&r.stored.live, &found.Live, ids.Everything)
		r.stored.next.raise(max(first, found.Next))
		r.stored.offered.raise(max(first, found.DeliveredBelow))
		g.journal.lanes.raise(first)
	}
	delete(g.host.recovered, g.id)
	g.loading = true
	r.readOn()
}

func (r *recovery) readOn() {
	want := r.unread.First(ids.Everything)
	switch {
	case r.destroyed:
	case want.Empty():
		r.loading = false
		r.start()
		r.seek()
	default:
		l := mail.New(mail.Fetch, journalOf(r.id))
		l.IDs = append(l.IDs, want)
		r.host.expect(l, mail.Fetched, func(l *mail.Letter) {
			r.take(l)
			r.unread.Remove(ids.One(want.First))
			r.readOn()
		})
		r.host.outside.Store(l)
	}
}

func (r *recovery) take(l *mail.Letter) {
	r.damaged = r.damaged || len(l.IDs) > 0
	for _, run := range l.Runs {
		for id, m := range run.All() {
			if found, ok := decodeRecord(id, m.Body); ok {
				r.records = append(r.records, found)
			}
		}
		r.unread.Remove(run.IDs())
	}
	l.Free()
}

// intact returns the last base that has all its records, and those with all that follow unbroken.
func (r *recovery) intact() (base *record, records []record) {
	for i := len(r.records) - 1; i >= 0; i-- {
		base = &r.records[i]
		first := i - int(base.id-base.first)
		if !base.isBase || first < 0 || r.records[first].id != base.first {
			continue
		}
		end := i + 1
		for end < len(r.records) && r.records[end].id == r.records[end-1].id+1 {
			end++
		}
		return base, r.records[first:end]
	}
	return nil, nil
}

func (r *recovery) start() {
	h := r.host
	base, records := r.intact()
	if base == nil {
		if r.damaged {
			r.distrust("its records are damaged")
		} else {
			r.foundIfEntitled()
		}
		return
	}
	from, ok := stateOf(base.contents.GetSnapshot())
	if !ok {
		r.forgetRecords(base.id) // it is blank
		return
	}
	missing := from.live.Clone()
	subtract(&missing, &r.stored.live)
	sound, alone := base.life == h.Life && missing.Len() == 0 && !r.damaged, []uint64{uint64(h.Node)}
	switch {
	case base.life != h.Life && h.Salvaged:
		from.members = &raftpb.ConfState{Voters: alone}
		dropMemberChanges(records)
	case sound || slices.Equal(from.members.GetVoters(), alone):
	case base.life != h.Life:
		r.stale = true // the next start will find the same, and until then a salvage can use it
		return
	default:
		r.distrust("the data folder was damaged")
		return
	}
	subtract(&from.live, &missing)
	subtract(&r.stored.live, &from.live)
	r.forgetMessages(&r.stored.live)

	m := r.replay(from, records)
	if !sound || records[len(records)-1].id+1 != r.journal.next {
		m.rewrite()
	}
	m.standAfter(0)
	m.readCatalog()
}

func dropMemberChanges(records []record) {
	for _, found := range records {
		for _, entry := range found.contents.GetEntries() {
			if entry.GetType() != raftpb.EntryNormal {
				entry.Type, entry.Data = raftpb.EntryNormal.Enum(), nil
			}
		}
	}
}

func logFrom(s *state) *raft.MemoryStorage {
	log := raft.NewMemoryStorage()
	check(log.ApplySnapshot(&raftpb.Snapshot{Metadata: s.metadata()}))
	return log
}

func (r *recovery) replay(from state, records []record) *member {
	log := logFrom(&from)
	for _, found := range records {
		check(log.Append(found.contents.GetEntries()))
		r.journal.noteEntries(found.id, found.contents.GetEntries())
	}
	return r.join(from, log, hardStateOf(records[len(records)-1].contents))
}

// rewrite starts the journal again beyond a gap. The new base counts only once all that it needs is there.
func (m *member) rewrite() {
	first := m.journal.next
	if m.journal.entries = nil; m.lastIndex() > m.state.index {
		entries, err := m.log.Entries(m.state.index+1, m.lastIndex()+1, ids.Everything.End)
		check(err)
		m.writeEntries(entries)
	}
	contents := m.withHardState()
	contents.Snapshot = m.state.snapshot()
	m.writeBase(contents, first)
}

// foundIfEntitled starts a group from nothing. A founder without records in the same life has never
// voted or acknowledged. A sole founder brings the messages that it had as a single node.
func (r *recovery) foundIfEntitled() {
	founders := r.settings.Placement.Founders
	if !slices.Contains(founders, r.host.Seat) {
		return
	}
	var from state
	if len(founders) == 1 {
		from = r.stored
	}
	from.index, from.term, from.members = 1, 1, new(raftpb.ConfState)
	for _, founder := range founders {
		from.members.Voters = append(from.members.Voters, uint64(founder.Node))
	}
	slices.Sort(from.members.Voters)
	m := r.join(from, logFrom(&from), &raftpb.HardState{Term: new(from.term), Vote: new(raft.None), Commit: new(from.index)})
	m.rewrite()
	m.standAfter(0)
}
