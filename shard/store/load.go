package store

import (
	"cmp"
	"errors"
	"io/fs"
	"math"
	"slices"

	"github.com/klauspost/compress/s2"

	"leveret.example/leveret/shard/ids"
	"leveret.example/leveret/shard/message"
	"leveret.example/leveret/shard/store/record"
)

// seekCost is what one more read costs, in bytes of a longer one.
const seekCost = 2 << 10

// loader collects runs that are read back, for a Fetch or for copying forward.
type loader struct {
	runs   []message.Run // each with a reference
	size   int           // of the runs
	pinned int           // of the chunks that were taken for them
	cost   int           // of the reads, in bytes; the caller resets it

	missing ids.Set // the live ids of the extent in hand that have not turned up yet
	memory  record.Memory
	block   block
}

func (ld *loader) add(run message.Run) {
	ld.runs = append(ld.runs, run.Retained())
	ld.size += run.Size()
}

func (ld *loader) sort() {
	slices.SortFunc(ld.runs, func(a, b message.Run) int { return cmp.Compare(a.First, b.First) })
}

func (ld *loader) release() {
	for i := range ld.runs {
		ld.runs[i].Chunk.Release()
	}
	clear(ld.runs)
	ld.runs, ld.size, ld.pinned = ld.runs[:0], 0, 0
}

// load adds the wanted, live messages of a span to the loader. Those that damage has taken move
// to the queue's lost ids. An error means that the disk may do better later.
func (c *core) load(q *queue, lane int, s span, want ids.Range) error {
	ld, segment := &c.loader, c.index.segments[s.Value.generation]
	ld.missing.Remove(ids.Everything)
	for r := range q.lanes[lane].live.Ranges(s.Range) {
		ld.missing.Add(r)
	}
	r, err := c.files.open(segment)
	if errors.Is(err, fs.ErrNotExist) {
		c.Logger.Error(damageFound, "file", c.files.path(segment.name.String()), "offset", s.Value.offset,
			"queue", uint64(q.id), "error", err)
		c.loseMissing(q, lane)
		return nil
	} else if err != nil {
		return err
	}
	offset, size := int64(s.Value.offset), int(s.Value.size)
	chunk := c.Pool.Get(size)
	defer chunk.Release()
	if err := r.read(chunk.Bytes[:size], offset); err != nil {
		return err
	}
	ld.pinned += len(chunk.Bytes)
	ld.cost += max(size, int(s.Value.raw)) + seekCost

	end := offset + int64(size)
	ld.memory = record.Memory{Offset: offset, Bytes: chunk.Bytes[:size]}
	scanner := record.Scanner{Source: &ld.memory, Name: segment.name, End: offset}
	for found, ok := scanner.Next(); ok; found, ok = scanner.Next() {
		if found.Kind == record.Messages && found.Queue == uint64(q.id) &&
			(found.Flags&record.Transient != 0) == (lane == transient) && ld.block.decode(&found) {
			bodyEnd := uint32(scanner.End - offset)
			body := message.Run{Chunk: chunk, Start: bodyEnd - uint32(len(ld.block.body)), End: bodyEnd}
			body.Persistent = lane == persistent
			c.takeBlock(body, found.Flags, want)
		}
	}
	ld.memory.Bytes = nil
	if ld.missing.Len() > 0 {
		if scanner.Expect(end); len(scanner.Holes) == 0 {
			scanner.Holes = []record.Hole{{From: offset, To: end}}
		}
		for _, hole := range scanner.Holes {
			if !hole.Named {
				hole.Queue, hole.Named = uint64(q.id), true
			}
			c.files.report(segment, r, hole, math.MaxInt64)
		}
		c.loseMissing(q, lane)
	}
	return nil
}

// takeBlock adds what is wanted of the loader's block, whose body lies in the given run.
func (c *core) takeBlock(body message.Run, flags record.Flags, want ids.Range) {
	ld := &c.loader
	ranges := ld.block.ranges
	hull := ids.Range{First: ranges[0].First, End: ranges[len(ranges)-1].End}
	if !ld.missing.First(hull.Intersect(want)).Empty() {
		if flags&record.Compressed != 0 {
			body.Chunk, body.Start, body.End = c.Pool.Get(ld.block.rawSize), 0, uint32(ld.block.rawSize)
			defer body.Chunk.Release()
			ld.pinned += len(body.Chunk.Bytes)
			if _, err := s2.Decode(body.Chunk.Bytes, ld.block.body); err != nil {
				return
			}
		}
		if !message.WellFormed(body.Records(), countIDs(ranges)) {
			return
		}
		body.Count = uint32(countIDs(ranges))
		for _, r := range ranges {
			var run message.Run
			body.First = r.First
			run, body = body.Cut(r.Len(), math.MaxInt)
			for wanted := range ld.missing.Ranges(r.Intersect(want)) {
				for run = run.From(wanted.First); run.First < wanted.End; {
					var front message.Run
					front, run = run.Cut(min(wanted.End-run.First, message.MaxRunLength), math.MaxInt)
					ld.add(front)
				}
			}
		}
	}
	for _, r := range ranges {
		ld.missing.Remove(r)
	}
}

func (c *core) loseMissing(q *queue, lane int) {
	c.Logger.Error("messages are lost to damage", "queue", uint64(q.id), "count", c.loader.missing.Len())
	if c.Damaged != nil {
		c.Damaged(q.id, true)
	}
	for r := range c.loader.missing.Ranges(ids.Everything) {
		c.index.forget(&q.lanes[lane], r)
		q.lost.Add(r)
		c.bury(q, r)
	}
}
