package store

import (
	"maps"
	"slices"

	"leveret.example/leveret/shard/ids"
	"leveret.example/leveret/shard/mail"
)

// joinGap is the most bytes of other records that an extent reaches across: reading them costs
// about as much as one more read would.
const joinGap = 8 << 10

// extent is a stretch of a log file that holds every live message in a range of a lane's ids.
type extent struct {
	generation, offset, size uint32
	// The live messages: their number, and estimates of their bytes on disk and in memory.
	count, stored, raw uint32
}

type span = ids.Span[extent]

// share returns the extent with only count of its messages.
func (e extent) share(count uint64) extent {
	e.stored = uint32(uint64(e.stored) * count / uint64(e.count))
	e.raw = uint32(uint64(e.raw) * count / uint64(e.count))
	e.count = uint32(count)
	return e
}

// lane is a queue's messages of one durability. With a lane each, persistent and transient
// messages can alternate and still fill large extents.
type lane struct {
	live   ids.Set
	spans  ids.Index[extent]
	raw    int64
	recent uint64 // an id in the span that was placed last
	peak   int    // the most spans since the list was last rebuilt
}

const (
	persistent = iota
	transient
	laneCount
)

// queue is all that the store knows of one queue.
type queue struct {
	id          mail.QueueID
	lanes       [laneCount]lane
	waiting     ids.Set // in letters that are not yet written
	lost        ids.Set // to damage, and not yet forgotten
	next        uint64
	durable     bool // has had a persistent message, so its ids must go on from next after a restart
	compression backoff
}

// index says where every live message is, and how much of each file is live.
type index struct {
	queues   map[mail.QueueID]*queue
	segments map[uint32]*segment
	// extentSize bounds what one extent holds, and so one read.
	extentSize uint32
	spans      int
	raw        int64
	released   int64 // stored bytes that have died since maintenance last looked
}

func (x *index) queue(id mail.QueueID) *queue {
	q := x.queues[id]
	if q == nil {
		q = &queue{id: id}
		x.queues[id] = q
	}
	return q
}

func (x *index) queueIDs() []mail.QueueID { return slices.Sorted(maps.Keys(x.queues)) }

// account adds an extent to the totals, or with a sign of -1 takes it off.
func (x *index) account(l *lane, e extent, sign int64) {
	if e.count == 0 {
		return
	}
	s := x.segments[e.generation]
	s.spans += int(sign)
	s.live += sign * int64(e.stored)
	x.spans += int(sign)
	x.raw += sign * int64(e.raw)
	l.raw += sign * int64(e.raw)
}

func (x *index) insert(l *lane, r ids.Range, e extent) {
	if e.count > 0 {
		l.spans.Insert(r, e)
		l.peak = max(l.peak, l.spans.Len())
		x.account(l, e, 1)
	}
}

// extract removes the span that holds id, and leaves its ids live.
func (x *index) extract(l *lane, id uint64) (taken span) {
	l.spans.Filter(ids.One(id), func(s *span) bool {
		taken = *s
		return false
	})
	x.account(l, taken.Value, -1)
	return taken
}

// forget reports whether the lane had any of the ids.
func (x *index) forget(l *lane, r ids.Range) bool {
	before := l.live.Len()
	l.spans.Filter(r, func(s *span) bool {
		left := s.Value.share(uint64(s.Value.count) - l.live.Remove(s.Intersect(r)))
		x.account(l, s.Value, -1)
		x.account(l, left, 1)
		x.released += int64(s.Value.stored - left.stored)
		s.Value = left
		return left.count > 0
	})
	l.shrink()
	return l.live.Len() < before
}

// shrink gives back the room of a list that was once long, which adds up over thousands of queues.
func (l *lane) shrink() {
	const keptSpans = 4
	if l.peak > l.spans.Len()*3/2+keptSpans {
		var rebuilt ids.Index[extent]
		for s := range l.spans.Overlapping(ids.Everything) {
			rebuilt.Insert(s.Range, s.Value)
		}
		l.spans, l.peak = rebuilt, rebuilt.Len()
	}
}

func (x *index) drop(q *queue) {
	for i := range q.lanes {
		x.forget(&q.lanes[i], ids.Everything)
	}
	delete(x.queues, q.id)
}

// place notes that the messages with the given ascending ids are now in e, wherever they were before.
func (x *index) place(l *lane, ranges []ids.Range, e extent) {
	if last := l.spans.Last(); last != nil && last.End > ranges[0].First {
		for _, r := range ranges {
			x.forget(l, r)
		}
	}
	for len(ranges) > 0 {
		// A span may reach across ids that are absent, but not across those that lie elsewhere.
		n := 1
		for n < len(ranges) && l.live.First(ids.Range{First: ranges[n-1].End, End: ranges[n].First}).Empty() {
			n++
		}
		hull := ids.Range{First: ranges[0].First, End: ranges[n-1].End}
		x.vacate(l, hull)
		x.extend(l, hull, e.share(countIDs(ranges[:n])))
		for _, r := range ranges[:n] {
			l.live.Add(r)
		}
		ranges = ranges[n:]
	}
}

// vacate cuts back the spans that reach into r, which holds no live id.
func (x *index) vacate(l *lane, r ids.Range) {
	for _, id := range [...]uint64{r.First, r.End - 1} {
		if l.spans.At(id) == nil {
			continue
		}
		s := x.extract(l, id)
		for _, side := range [...]ids.Range{{First: s.First, End: r.First}, {First: r.End, End: s.End}} {
			if !side.Empty() {
				x.insert(l, side, s.Value.share(l.live.Count(side)))
			}
		}
	}
}

// extend adds a span, joined to the one placed last if they are neighbours both by id and on disk.
func (x *index) extend(l *lane, r ids.Range, e extent) {
	if s := l.spans.At(l.recent); s != nil && s.End <= r.First && x.joinable(s.Value, e) &&
		l.live.First(ids.Range{First: s.End, End: r.First}).Empty() {
		before := x.extract(l, l.recent)
		r.First = before.First
		e.size, e.offset = e.offset+e.size-before.Value.offset, before.Value.offset
		e.count += before.Value.count
		e.stored += before.Value.stored
		e.raw += before.Value.raw
	}
	x.insert(l, r, e)
	l.recent = r.First
}

func (x *index) joinable(a, b extent) bool {
	end := a.offset + a.size
	return a.generation == b.generation && end <= b.offset && b.offset-end <= joinGap &&
		b.offset+b.size-a.offset <= x.extentSize && a.raw+b.raw <= x.extentSize
}
