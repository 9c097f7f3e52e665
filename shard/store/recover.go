package store

import (
	"fmt"

	"leveret.example/leveret/shard/ids"
	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/store/record"
)

// recovery rebuilds the index from the last checkpoint and the log after it.
type recovery struct {
	*core
	from     record.Position
	scans    []scan
	synced   map[uint32]uint32
	replayed bool
	damaged  bool
	block    block
	fresh    []ids.Range
}

// scan is what was found in one file. Its holes are judged last, as later files tell what was synced.
type scan struct {
	segment      *segment
	scanner      record.Scanner
	headerIntact bool
}

func openCore(options Options, sizes limits) (*core, []Recovered, error) {
	c := newCore(options, sizes)
	r := recovery{core: c, synced: map[uint32]uint32{}}
	recovered, err := r.run()
	if err != nil {
		c.closeFiles()
		return nil, nil, fmt.Errorf("opening the message store in %s: %w", options.Dir, err)
	}
	if r.damaged && c.Damaged != nil {
		c.Damaged(0, false)
	}
	// This ends the clean stop, if there was one, and settles what a torn tail left.
	c.check(c.checkpoint(nil))
	return c, recovered, nil
}

func (r *recovery) run() ([]Recovered, error) {
	names, err := r.files.list(logSeries)
	if err != nil {
		return nil, err
	}
	saved, err := r.readCheckpoint(len(names) > 0)
	if err != nil {
		return nil, err
	}
	r.from = saved.replayFrom
	r.files.generation = r.from.Generation
	for _, name := range names {
		r.files.segments[name.Generation] = &segment{name: name}
		r.files.generation = max(r.files.generation, name.Generation)
	}
	r.restore(saved)
	for _, s := range r.files.inOrder() {
		if err := r.scanFile(s); err != nil {
			return nil, err
		}
	}
	if err := r.reportDamage(); err != nil {
		return nil, err
	}
	return r.result(saved), nil
}

func (r *recovery) readCheckpoint(expected bool) (snapshot, error) {
	var copies [][]byte
	var err error
	if r.checkpoints, copies, _, err = openJournal(r.files.folder, checkpointSeries, r.limits.journalRoom); err != nil {
		return snapshot{}, err
	}
	for _, encoded := range copies {
		if saved, ok := decodeCheckpoint(encoded); ok {
			return saved, nil
		}
	}
	if r.damaged = expected; expected {
		r.Logger.Error(indexRebuilt, "folder", r.Dir)
	}
	return snapshot{}, nil
}

func (r *recovery) restore(saved snapshot) {
	for i := range saved.queues {
		from := &saved.queues[i]
		q := r.index.queue(from.id)
		l := &q.lanes[persistent]
		q.next, q.durable, l.live = from.next, true, from.live
		for _, s := range from.spans {
			if r.files.segments[s.Value.generation] != nil {
				r.index.insert(l, s.Range, s.Value)
				continue
			}
			r.damaged = true
			r.Logger.Error(damageFound, "file", r.missingFile(s.Value.generation), "offset", s.Value.offset,
				"queue", uint64(q.id), "count", l.live.Remove(s.Range), "error", "the file is missing")
		}
		from.spans = nil
	}
}

func (r *recovery) missingFile(generation uint32) string {
	return r.files.path(fmt.Sprintf("%s-%010d-*", logSeries, generation))
}

// scanFile checks a file's version, and replays what the checkpoint does not cover.
func (r *recovery) scanFile(s *segment) error {
	file, err := r.files.openReader(s.name)
	if err != nil {
		return err
	}
	defer file.Close()
	s.size = file.size
	result := scan{segment: s, scanner: record.Scanner{Name: s.name, End: record.FileHeaderSize, Synced: r.synced}}
	if result.headerIntact, err = file.checkHeader(); err != nil {
		return err
	}
	if s.name.Generation >= r.from.Generation {
		scanner := &result.scanner
		if scanner.Source = file; s.name.Generation == r.from.Generation {
			scanner.End = int64(r.from.Offset)
		}
		for found, ok := scanner.Next(); ok; found, ok = scanner.Next() {
			r.replay(s, &found)
		}
		scanner.Source, s.keep = nil, file.unreadable
		// A killed broker's last writes may be only in the page cache. If they cannot be saved now,
		// they were never confirmed.
		if err := file.Sync(); err != nil {
			r.Logger.Warn("cannot sync the end of the log", "error", err)
		}
	}
	r.scans = append(r.scans, result)
	return file.err
}

func (r *recovery) replay(s *segment, found *record.Record) {
	r.replayed = true
	id := mail.QueueID(found.Queue)
	q := r.index.queues[id]
	switch {
	case found.Kind == record.Drop && q != nil:
		r.index.drop(q)
	case found.Kind == record.Forget && q != nil && r.block.decode(found):
		for _, settled := range r.block.ranges {
			r.index.forget(&q.lanes[persistent], settled)
			q.next = max(q.next, settled.End)
		}
	case found.Kind == record.Messages && found.Flags&record.Transient == 0 && r.block.decode(found):
		q = r.index.queue(id)
		ranges, l := r.block.ranges, &q.lanes[persistent]
		q.durable, q.next = true, max(q.next, ranges[len(ranges)-1].End)
		start := record.Position{Generation: s.name.Generation, Offset: uint32(found.Offset)}
		e := newExtent(start, found.Size(), ranges, r.block.rawSize)
		// Of two appends the later was confirmed, since the earlier failed. Of an original and a
		// copy it is the copy whose sync may have failed.
		if found.Flags&record.Moved != 0 {
			ranges = r.absent(l, ranges)
		}
		if len(ranges) > 0 {
			r.index.place(l, ranges, e)
		}
	}
}

// absent returns the parts of ranges that the lane lacks.
func (r *recovery) absent(l *lane, ranges []ids.Range) []ids.Range {
	r.fresh = r.fresh[:0]
	for _, rest := range ranges {
		for !rest.Empty() {
			held := l.live.First(rest)
			if held.First > rest.First {
				r.fresh = append(r.fresh, ids.Range{First: rest.First, End: held.First})
			}
			rest.First = held.End
		}
	}
	return r.fresh
}

func (r *recovery) reportDamage() error {
	for _, result := range r.scans {
		s, scanner := result.segment, result.scanner
		synced := int64(r.synced[s.name.Generation])
		if s.name.Generation >= r.from.Generation {
			scanner.Expect(synced)
		}
		// The header of a file that holds nothing may be torn or missing, and matters to nobody.
		if !result.headerIntact && (synced > 0 || s.spans > 0) {
			scanner.Holes = append(scanner.Holes, fileHeaderHole)
		}
		for _, hole := range scanner.Holes {
			file, err := r.files.open(s)
			if err != nil {
				return err
			}
			r.damaged = r.damaged || hole != fileHeaderHole && hole.From < synced
			r.files.report(s, file, hole, synced)
		}
	}
	for generation := range r.synced {
		if r.from.Generation > 0 && generation >= r.from.Generation && r.files.segments[generation] == nil {
			r.damaged = true
			r.Logger.Error(damageFound, "file", r.missingFile(generation), "offset", 0, "error", "the file is missing")
		}
	}
	return nil
}

func (r *recovery) result(saved snapshot) (recovered []Recovered) {
	for i, id := range r.index.queueIDs() {
		q := r.index.queues[id]
		deliveredBelow := q.next
		if !r.replayed {
			deliveredBelow = saved.queues[i].deliveredBelow
		}
		recovered = append(recovered, Recovered{id, q.lanes[persistent].live.Clone(), q.next, deliveredBelow})
	}
	return recovered
}
