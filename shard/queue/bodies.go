package queue

import (
	"math"

	"leveret.example/leveret/shard/ids"
	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/message"
)

const (
	// headSize is how much of a queue's front is read ahead, and spared from eviction.
	headSize = 2 << 20
	// headRuns bounds the search for the end of that front.
	headRuns = 16
)

// resident is a run in memory, with a bookmark that saves walking it from the start.
type resident struct {
	run           message.Run
	skipped, used uint32 // messages and bytes
}

// bodies knows where a sequence's messages are. Each live one is in memory, in the store, or both.
type bodies struct {
	memory ids.Index[resident]
	stored ids.Set
	oldest int64 // no run in memory has a chunk born before this
}

// keep holds a run in memory, with a reference of its own.
func (b *bodies) keep(run message.Run) {
	if last := b.memory.Last(); last != nil && last.Value.run.Extend(&run) {
		last.End += uint64(run.Count)
		return
	}
	if b.memory.Len() == 0 || run.Chunk.Born() < b.oldest {
		b.oldest = run.Chunk.Born()
	}
	b.memory.Insert(run.IDs(), resident{run: run.Retained()})
}

// front returns the start of want, up to about size bytes, and where it lies, which is nil if it
// is not in memory. The run has no reference of its own.
func (b *bodies) front(want ids.Range, size int) (run message.Run, place *resident) {
	span := b.memory.At(want.First)
	if span == nil {
		return run, nil
	}
	r := &span.Value
	run = r.run
	if run.First+uint64(r.skipped) <= want.First {
		run.First, run.Start, run.Count = run.First+uint64(r.skipped), run.Start+r.used, run.Count-r.skipped
	}
	run, _ = run.From(want.First).Cut(want.Len(), size)
	r.skipped, r.used = uint32(run.First-r.run.First), run.Start-r.run.Start
	return run, r
}

// pass moves the bookmark past a run that front has just returned.
func (r *resident) pass(run *message.Run) {
	r.skipped, r.used = r.skipped+run.Count, run.End-r.run.Start
}

// release frees the runs that held nothing live but r.
func (b *bodies) release(r ids.Range, live *ids.Set) {
	b.memory.Filter(r, func(span *ids.Span[resident]) bool {
		if span.First < r.First || span.End > r.End {
			if !live.First(span.Range).Empty() {
				return true
			}
		}
		span.Value.run.Chunk.Release()
		return false
	})
}

// head returns the ids at the sequence's front that are in memory, and the gap that follows them if
// it comes too soon.
func (b *bodies) head(s *sequence) (inMemory, gap ids.Range) {
	next := s.ready.First(ids.Everything)
	inMemory = ids.Range{First: next.First, End: next.First}
	for size, runs := 0, 0; !next.Empty() && size < headSize && runs < headRuns; runs++ {
		span := b.memory.At(next.First)
		if span == nil {
			return inMemory, b.firstGap(ids.Range{First: next.First, End: s.next})
		}
		size += span.Value.run.Size()
		inMemory.End = span.End
		next = s.ready.First(ids.Range{First: span.End, End: math.MaxUint64})
	}
	return inMemory, ids.Range{}
}

// firstGap returns the first stretch of r that is not in memory.
func (b *bodies) firstGap(r ids.Range) ids.Range {
	for span := range b.memory.Overlapping(r) {
		if span.First > r.First {
			return ids.Range{First: r.First, End: span.First}
		}
		r.First = min(span.End, r.End)
	}
	return r
}

// bornBefore reports whether a run in r has a chunk born before cutoff.
func (b *bodies) bornBefore(r ids.Range, cutoff int64) bool {
	for span := range b.memory.Overlapping(r) {
		if span.Value.run.Chunk.Born() < cutoff {
			return true
		}
	}
	return false
}

// holdsOlderThan reports whether a run outside spared has a chunk born before cutoff.
func (b *bodies) holdsOlderThan(cutoff int64, spared ids.Range) (found bool) {
	if b.oldest >= cutoff {
		return false
	}
	b.oldest = math.MaxInt64
	for span := range b.memory.Overlapping(ids.Everything) {
		born := span.Value.run.Chunk.Born()
		b.oldest = min(b.oldest, born)
		if born < cutoff && span.Intersect(spared).Empty() {
			return true
		}
	}
	return false
}

// evict lets go of every run outside spared, adding to spill what the store does not have yet.
func (b *bodies) evict(spared ids.Range, live *ids.Set, spill *mail.Letter) {
	b.oldest = math.MinInt64
	b.memory.Filter(ids.Everything, func(span *ids.Span[resident]) bool {
		if !span.Intersect(spared).Empty() {
			return true
		}
		rest := span.Value.run
		for r := range live.Ranges(span.Range) {
			for !r.Empty() {
				stored := b.stored.First(r)
				if unstored := (ids.Range{First: r.First, End: stored.First}); !unstored.Empty() {
					rest = rest.From(unstored.First)
					spill.Runs = append(spill.Runs, rest.Slice(unstored).Retained())
					b.stored.Add(unstored)
				}
				r.First = stored.End
			}
		}
		rest.Chunk.Release()
		return false
	})
}
