package store

import (
	"slices"

	"leveret.example/leveret/shard/ids"
	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/message"
	"leveret.example/leveret/shard/store/disk"
)

// serveFetches answers the oldest Fetches, and stops soon enough for the next commit. Reads get as
// much of the disk as the last commit had, so that a flood of publishes does not starve consumers.
func (c *core) serveFetches() {
	served := 0
	for cost := 0; served < len(c.fetches) && cost < max(c.limits.extentSize, c.committed); served++ {
		l := c.fetches[served]
		if err := c.fetch(l); err != nil {
			c.Logger.Error("cannot read: the queue waits", "queue", uint64(l.Queue), "error", err)
			c.postponed = append(c.postponed, l)
		} else {
			c.Done(l)
		}
		cost += c.loader.cost
	}
	c.fetches = slices.Delete(c.fetches, 0, served)
}

func (c *core) fetch(l *mail.Letter) error {
	c.loader.cost = 0
	q := c.index.queues[l.Queue]
	if q == nil || len(l.IDs) == 0 {
		l.IDs = l.IDs[:0]
		return nil
	}
	defer c.loader.release()
	want := l.IDs[0]
	end, err := c.gather(q, want)
	if err != nil && end == want.First {
		return err
	}
	c.handOver(l, end)
	l.IDs = l.IDs[:0]
	for r := range q.lost.Ranges(want) {
		l.IDs = append(l.IDs, r)
	}
	return nil
}

// gather loads messages from the start of want, and returns the id at which they first break off.
func (c *core) gather(q *queue, want ids.Range) (end uint64, err error) {
	ld := &c.loader
	c.gathered.Remove(ids.Everything)
	rest := want
	for !rest.Empty() && err == nil {
		// With two lanes, what was loaded of one is of use only along with the other.
		lane := slices.IndexFunc(q.lanes[:], func(l lane) bool { return l.live.Contains(rest.First) })
		enough := ld.size >= c.limits.extentSize/2 || ld.cost >= 2*c.limits.extentSize
		before := len(ld.runs)
		switch {
		case enough && (c.gathered.Len() == rest.First-want.First || ld.cost >= 3*c.limits.extentSize):
			return rest.First, nil
		case lane >= 0:
			err = c.load(q, lane, *q.lanes[lane].spans.At(rest.First), rest)
		case q.waiting.Contains(rest.First):
			c.loadWaiting(q, rest)
		default:
			return rest.First, nil
		}
		for i := range ld.runs[before:] {
			c.gathered.Add(ld.runs[before+i].IDs())
		}
		if unbroken := c.gathered.First(rest); unbroken.First == rest.First {
			rest.First = unbroken.End
		}
	}
	return rest.First, err
}

// loadWaiting takes messages from the start of want out of the letters that are not yet written.
func (c *core) loadWaiting(q *queue, want ids.Range) {
	want = q.waiting.First(want)
	for _, l := range c.appends {
		for i := 0; l.Queue == q.id && i < len(l.Runs); i++ {
			if held := l.Runs[i].IDs().Intersect(want); held.First == want.First && !held.Empty() {
				run, _ := l.Runs[i].From(held.First).Cut(min(held.Len(), message.MaxRunLength), c.limits.extentSize)
				run.Redelivered = false
				c.loader.add(run)
				c.loader.cost += run.Size()
				if want.First = run.IDs().End; c.loader.size >= c.limits.extentSize/2 {
					return
				}
			}
		}
	}
}

// handOver gives the letter the loaded runs below end. If they would pin far more memory than
// they fill, it gets a copy.
func (c *core) handOver(l *mail.Letter, end uint64) {
	ld := &c.loader
	ld.sort()
	runs, size := ld.runs, 0
	for i := range runs {
		if runs[i].First >= end {
			runs = runs[:i]
			break
		}
		size += runs[i].Size()
	}
	if size == 0 || ld.pinned <= size+size/2+disk.BlockSize {
		for _, run := range runs {
			l.Runs = append(l.Runs, run.Retained())
		}
		return
	}
	chunk, used := c.Pool.Get(size), uint32(0)
	for _, run := range runs {
		copied := uint32(copy(chunk.Bytes[used:], run.Records()))
		run.Chunk, run.Start, run.End = chunk, used, used+copied
		if n := len(l.Runs); used == 0 || !l.Runs[n-1].Extend(&run) {
			l.Runs = append(l.Runs, run.Retained())
		}
		used += copied
	}
	chunk.Release()
}
