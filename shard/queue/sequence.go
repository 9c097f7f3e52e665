package queue

import (
	"leveret.example/leveret/shard/ids"
)

// sequence is a lane's core: which messages exist, and which of them wait for a consumer.
// It knows only ids, so what it decides never depends on what happens to be in memory.
type sequence struct {
	live           ids.Set // ready or unacked
	ready          ids.Set
	next           uint64
	deliveredBelow uint64 // ready ids below this have been out before
}

// enqueue adds the ids up to end.
func (s *sequence) enqueue(end uint64) ids.Range {
	added := ids.Range{First: s.next, End: end}
	s.next = added.End
	s.live.Add(added)
	s.ready.Add(added)
	return added
}

// peek returns the first ready ids that are alike in having been out before, or not.
func (s *sequence) peek() (first ids.Range, redelivered bool) {
	first = s.ready.First(ids.Everything)
	if redelivered = first.First < s.deliveredBelow; redelivered {
		first.End = min(first.End, s.deliveredBelow)
	}
	return first, redelivered
}

// checkOut makes ready ids unacked.
func (s *sequence) checkOut(r ids.Range) {
	s.ready.Remove(r)
	s.deliveredBelow = max(s.deliveredBelow, r.End)
}

// requeue makes unacked ids ready. Ids are positions, so they go back to their old places.
func (s *sequence) requeue(r ids.Range) {
	for live := range s.live.Ranges(r) {
		s.ready.Add(live)
	}
}

// settle ends unacked ids.
func (s *sequence) settle(r ids.Range) { s.live.Remove(r) }
