package replica

import (
	"bytes"
	"maps"
	"math/rand/v2"
	"slices"

	"leveret.example/leveret/shard/ids"
	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/message"
	"leveret.example/leveret/shard/store"
)

// contents is what a store holds: each lane's records by id.
type contents map[mail.QueueID]*laneContents

type laneContents struct {
	records map[uint64][]byte
	next    uint64
}

// write is the least that can reach the disk alone. With no record it forgets, and with no ids it drops.
type write struct {
	lane   mail.QueueID
	ids    ids.Range
	record []byte
}

func (c contents) apply(w write) {
	switch lane := c[w.lane]; {
	case w.record != nil:
		if lane == nil {
			lane = &laneContents{records: map[uint64][]byte{}}
			c[w.lane] = lane
		}
		lane.records[w.ids.First], lane.next = w.record, max(lane.next, w.ids.End)
	case w.ids == ids.Range{}:
		delete(c, w.lane)
	case lane != nil:
		maps.DeleteFunc(lane.records, func(id uint64, _ []byte) bool { return w.ids.First <= id && id < w.ids.End })
	}
}

func (c contents) clone() contents {
	copied := contents{}
	for id, lane := range c {
		copied[id] = &laneContents{maps.Clone(lane.records), lane.next}
	}
	return copied
}

// modelStore keeps the store's promises and no more: of what is not synced, a crash leaves any part.
type modelStore struct {
	current, synced contents
	unsynced        []write
	appends         []*mail.Letter
	fetches         []*mail.Letter
	lost            map[mail.QueueID]uint64 // a message that can no longer be read
	lying           bool                    // it hands Appends back unsynced
}

func newModelStore() *modelStore {
	return &modelStore{current: contents{}, synced: contents{}, lost: map[mail.QueueID]uint64{}}
}

func (s *modelStore) write(w write) {
	s.current.apply(w)
	s.unsynced = append(s.unsynced, w)
}

func (s *modelStore) submit(l *mail.Letter) {
	switch l.Kind {
	case mail.Append:
		for _, run := range l.Runs {
			for run.Count > 0 {
				var one message.Run
				one, run = run.Cut(1, run.Size())
				s.write(write{l.Queue, one.IDs(), bytes.Clone(one.Records())})
			}
		}
		l.ReleaseRuns()
		s.appends = append(s.appends, l)
		return
	case mail.Fetch:
		s.fetches = append(s.fetches, l)
		return
	case mail.Drop:
		s.write(write{lane: l.Queue})
	}
	for _, r := range l.IDs {
		if !r.Empty() {
			s.write(write{lane: l.Queue, ids: r})
		}
	}
	l.Free()
}

func (s *modelStore) busy() bool { return len(s.appends)+len(s.fetches) > 0 }

// finish syncs, and returns the letters that are done.
func (s *modelStore) finish(random *rand.Rand) []*mail.Letter {
	if len(s.appends) > 0 && !s.lying {
		for _, w := range s.unsynced {
			s.synced.apply(w)
		}
		s.unsynced = nil
	}
	for _, l := range s.fetches {
		s.fetch(l, 1+random.Uint64N(20))
	}
	done := slices.Concat(s.appends, s.fetches)
	s.appends, s.fetches = nil, nil
	for _, l := range done {
		l.Kind, l.Then = l.Then, 0
	}
	return done
}

func (s *modelStore) fetch(l *mail.Letter, most uint64) {
	want, lane := l.IDs[0].Limit(most), s.current[l.Queue]
	l.IDs = l.IDs[:0]
	for id := want.First; lane != nil && id < want.End && lane.records[id] != nil; id++ {
		if lost, damaged := s.lost[l.Queue]; damaged && lost == id {
			delete(s.lost, l.Queue)
			s.write(write{lane: l.Queue, ids: ids.One(id)})
			l.IDs = append(l.IDs, ids.One(id))
			return
		}
		record := lane.records[id]
		run := message.Run{Chunk: message.Adopt(record), First: id, End: uint32(len(record)), Count: 1, Persistent: true}
		l.Runs = append(l.Runs, run.Retained())
	}
}

func (s *modelStore) crash(random *rand.Rand) {
	kept := random.Float64()
	for _, w := range s.unsynced {
		if !s.lying && random.Float64() < kept {
			s.synced.apply(w)
		}
	}
	s.current, s.unsynced, s.appends, s.fetches = s.synced.clone(), nil, nil, nil
}

func (s *modelStore) recovered() (all []store.Recovered) {
	for _, id := range slices.Sorted(maps.Keys(s.current)) {
		lane := s.current[id]
		r := store.Recovered{Queue: id, Next: lane.next, DeliveredBelow: lane.next}
		for id := range lane.records {
			r.Live.Add(ids.One(id))
		}
		all = append(all, r)
	}
	return all
}
