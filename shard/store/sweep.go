package store

import (
	"math"

	"leveret.example/leveret/shard/ids"
	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/store/record"
)

const (
	// Consolidation starts with pieces below this share of an extent, and goes on to larger ones
	// only if that is not enough. So a message is copied a few times at most.
	smallestPieceShare = 128
	pieceGrowth        = 8
	// visitCost is what looking at a span costs, in bytes read.
	visitCost = 64
)

// sweep is one pass over the index, in steps. It copies forward the extents in files that are
// being evacuated, and joins neighbouring small extents.
type sweep struct {
	queues []mail.QueueID // still to visit
	lane   int
	next   uint64

	small   int // extents that hold less are joined...
	fewest  int // ...where at least this many are neighbours
	tidying bool
	moved   bool
	running bool
	group   []span
}

func (c *core) startSweep(small, fewest int, evacuate func(*segment) bool) {
	c.sweep = sweep{queues: c.index.queueIDs(), small: small, fewest: fewest, running: true}
	for _, s := range c.files.segments {
		s.evacuating = s != c.files.active && evacuate(s)
	}
}

func noFile(*segment) bool { return false }

// stepSweep copies a bounded amount, as one batch.
func (c *core) stepSweep() error {
	s, ld := &c.sweep, &c.loader
	begun := false
	for ld.cost = 0; len(s.queues) > 0 && ld.cost < c.limits.stepSize; {
		q := c.index.queues[s.queues[0]]
		if q == nil || s.lane == laneCount {
			s.queues, s.lane, s.next = s.queues[1:], 0, 0
			continue
		}
		lane := s.lane
		if !c.nextGroup(&q.lanes[lane]) {
			continue
		}
		if !begun {
			if err := c.begin(); err != nil {
				return err
			}
			begun = true
		}
		c.moveGroup(q, lane)
	}
	if begun {
		if err := c.end(true); err != nil {
			return err
		}
		s.moved = s.moved || len(c.batch.placements) > 0
	}
	if len(s.queues) == 0 {
		c.finishSweep()
	}
	return nil
}

// nextGroup moves past the lane's next neighbours, and reports whether they are to be copied.
func (c *core) nextGroup(l *lane) bool {
	s := &c.sweep
	s.group = s.group[:0]
	size, cost, worthwhile := 0, 0, false
	for at := range l.spans.Overlapping(ids.Range{First: s.next, End: math.MaxUint64}) {
		c.loader.cost += visitCost
		leaving := c.index.segments[at.Value.generation].evacuating
		size += int(at.Value.raw)
		cost += int(at.Value.size) + seekCost
		if worthwhile && (size > c.limits.extentSize || cost > c.limits.stepSize) {
			return true
		}
		s.next = at.End
		if !leaving && int(at.Value.raw) >= s.small {
			return worthwhile
		}
		s.group = append(s.group, *at)
		worthwhile = worthwhile || leaving || len(s.group) >= s.fewest
	}
	c.loader.cost += visitCost
	s.lane, s.next = s.lane+1, 0
	return worthwhile
}

// moveGroup leaves an extent that cannot be read where it is.
func (c *core) moveGroup(q *queue, lane int) {
	ld := &c.loader
	for _, s := range c.sweep.group {
		if err := c.load(q, lane, s, ids.Everything); err != nil {
			c.Logger.Warn("cannot read messages to move them", "queue", uint64(q.id), "error", err)
			break
		}
	}
	ld.sort()
	for _, run := range ld.runs {
		c.batch.add(q, run, record.Moved)
	}
	c.batch.closeBlock()
	ld.release()
}

func (c *core) finishSweep() {
	done := c.sweep
	c.sweep = sweep{}
	c.reviewDue = c.reviewDue || done.moved
	switch {
	case done.tidying:
		if !done.moved && c.tidying == tidyDue {
			c.tidying = tidySwept
		}
	case done.small > 0:
		c.excessSpans = 0
		excess := c.index.spans - (c.spanLimit() - c.limits.spans/2)
		if larger := done.small * pieceGrowth; excess > 0 && larger <= c.limits.extentSize/2 {
			c.startSweep(larger, done.fewest, noFile)
		} else {
			c.excessSpans = max(0, excess)
		}
	}
}
