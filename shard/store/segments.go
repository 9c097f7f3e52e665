package store

import (
	"maps"
	"slices"

	"leveret.example/leveret/shard/store/disk"
	"leveret.example/leveret/shard/store/record"
)

const logSeries = "log"

// segment is one file of the log.
type segment struct {
	name  record.Name
	size  int64
	live  int64 // stored bytes of the extents in it
	spans int
	// evacuating tells the running sweep to copy what is live in it forward.
	evacuating bool
	// keep is set when it has damage that could not be copied aside.
	keep   bool
	reader *reader // nil unless it is among the open files
}

// logFiles is the life of the log's files: made or recycled, written, read, freed.
type logFiles struct {
	*folder
	limits     *limits
	segments   map[uint32]*segment // those that recovery or a read may need
	spares     []*segment          // those that it never will
	opened     []*segment          // oldest first
	generation uint32              // the highest in use

	active *segment // nil when the next write starts a file
	file   disk.File
	writer *record.Writer
	synced record.Position
	buffer []byte

	// letGo closes a removed file, which is when the system does the slow work of freeing it.
	letGo func(disk.File)
}

func (f *logFiles) inOrder() []*segment {
	segments := make([]*segment, 0, len(f.segments))
	for _, generation := range slices.Sorted(maps.Keys(f.segments)) {
		segments = append(segments, f.segments[generation])
	}
	return segments
}

// prepare makes sure that there is a file to write to.
func (f *logFiles) prepare() error {
	if len(f.buffer) < f.limits.writeBuffer {
		f.setBuffer(f.limits.writeBuffer)
	}
	if f.active != nil {
		return nil
	}
	f.generation++
	s := &segment{name: record.NewName(logSeries, f.generation)}
	path := f.path(s.name.String())
	if n := len(f.spares); n > 0 {
		spare := f.spares[n-1]
		f.spares = f.spares[:n-1]
		if err := f.disk.Rename(f.path(spare.name.String()), path); err != nil {
			f.remove(spare.name.String())
			return err
		}
		s.size = spare.size
	}
	file, err := f.disk.Create(path)
	if err != nil {
		f.remove(s.name.String())
		return err
	}
	f.active, f.segments[f.generation], f.file = s, s, file
	f.writer = record.NewWriter(file, s.name, f.buffer)
	f.writer.Synced = f.synced
	return f.disk.SyncFolder(f.dir)
}

func (f *logFiles) setBuffer(size int) {
	f.buffer = make([]byte, size)
	if f.writer != nil {
		f.writer.SetBuffer(f.buffer)
	}
}

func (f *logFiles) full() bool { return int64(f.writer.Position().Offset) >= f.limits.fileSize }

// finish writes out the records that were put, and syncs them if asked.
func (f *logFiles) finish(sync bool) error {
	f.active.size = max(f.active.size, disk.RoundUp(int64(f.writer.Position().Offset)))
	if !sync {
		return f.writer.Flush()
	}
	if err := f.writer.Sync(); err != nil {
		return err
	}
	f.synced = f.writer.Synced
	if f.full() {
		f.seal()
	}
	return nil
}

// seal ends the writing of the active file.
func (f *logFiles) seal() {
	if f.active != nil {
		f.file.Close()
		f.active, f.file, f.writer = nil, nil, nil
	}
}

// abandon leaves the active file after a failure: a second sync could report success for pages
// that the first discarded. What was not synced is given back.
func (f *logFiles) abandon() {
	s := f.active
	if s == nil {
		return
	}
	if f.synced.Generation != s.name.Generation {
		f.seal()
		delete(f.segments, s.name.Generation)
		f.remove(s.name.String())
		return
	}
	if size := disk.RoundUp(int64(f.synced.Offset)); f.file.Truncate(size) == nil {
		s.size = size
	}
	f.seal()
}

// replayFrom returns the position before which a checkpoint taken now makes the log needless.
func (f *logFiles) replayFrom() record.Position {
	switch {
	case f.active == nil:
		return record.Position{Generation: f.generation + 1, Offset: record.FileHeaderSize}
	case f.synced.Generation != f.generation:
		return record.Position{Generation: f.generation, Offset: record.FileHeaderSize}
	}
	return f.synced
}

func (f *logFiles) dead(s *segment) bool { return s.spans == 0 && s != f.active }

// free turns a file that no checkpoint refers to into a spare.
func (f *logFiles) free(s *segment) {
	f.closeReader(s)
	delete(f.segments, s.name.Generation)
	switch {
	case s.keep:
		f.keepWhole(s.name)
	case s.size > 2*f.limits.fileSize:
		f.remove(s.name.String())
	default:
		f.spares = append(f.spares, s)
	}
}

// removeSpare removes one spare if there are more than kept, and reports whether it did.
// Its room may come back a little later.
func (f *logFiles) removeSpare(kept int) bool {
	if len(f.spares) <= kept {
		return false
	}
	name := f.spares[0].name.String()
	if file, err := f.disk.Open(f.path(name)); err == nil {
		defer f.letGo(file)
	}
	f.remove(name)
	f.spares = slices.Delete(f.spares, 0, 1)
	return true
}

// removeSpares has their room back when it returns.
func (f *logFiles) removeSpares() {
	for _, s := range f.spares {
		f.remove(s.name.String())
	}
	f.spares = nil
}

// open returns a reader that is valid until the next call.
func (f *logFiles) open(s *segment) (r *reader, err error) {
	if s.reader == nil {
		if len(f.opened) == f.limits.openFiles {
			f.closeReader(f.opened[0])
		}
		if s.reader, err = f.openReader(s.name); err != nil {
			return nil, err
		}
		f.opened = append(f.opened, s)
	}
	return s.reader, nil
}

func (f *logFiles) closeReader(s *segment) {
	if s.reader != nil {
		s.reader.Close()
		s.reader = nil
		f.opened = slices.DeleteFunc(f.opened, func(other *segment) bool { return other == s })
	}
}

func (f *logFiles) closeReaders() {
	for len(f.opened) > 0 {
		f.closeReader(f.opened[0])
	}
}

// report is folder.report for a log file.
func (f *logFiles) report(s *segment, r *reader, hole record.Hole, synced int64) {
	s.keep = !f.folder.report(r, hole, synced) || s.keep
}
