package store

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"syscall"

	"leveret.example/leveret/shard/store/disk"
	"leveret.example/leveret/shard/store/record"
)

const (
	catalogSeries = "catalog"
	journalBuffer = 32 << 10
)

// Journal is a small synchronous log of opaque entries, for one goroutine at a time. It moves
// between two files that both have room to spare, so it goes on working on a full disk.
type Journal struct {
	folder     *folder
	series     string
	generation uint32        // the highest that was ever tried
	current    record.Name   // no Generation until there is a file
	end        int64         // of the current file's last entry: what follows was never promised
	keep       bool          // the current file has damage that could not be copied aside
	stale      []record.Name // files of the series that are not the current one
	file       disk.File
	writer     *record.Writer // nil when the next entry must go to a new file
	size, room int64          // of the current file, and what it should have beyond twice its contents
	buffer     []byte
}

// OpenJournal opens the catalog's journal, and returns every intact entry, also those that follow
// damage. Damage is reported at each start until the next Rewrite.
func OpenJournal(d Disk, dir string, logger *slog.Logger) (j *Journal, entries [][]byte, damaged bool, err error) {
	return openCatalog(newFolder(d, dir, logger), defaultLimits.journalRoom)
}

// OpenSeries opens a small journal beside the catalog's. It writes nothing until it is given an entry.
func OpenSeries(d Disk, dir, series string, logger *slog.Logger) (j *Journal, entries [][]byte, damaged bool, err error) {
	return openJournal(newFolder(d, dir, logger), series, disk.BlockSize)
}

func openCatalog(f *folder, room int64) (j *Journal, entries [][]byte, damaged bool, err error) {
	j, entries, damaged, err = openJournal(f, catalogSeries, room)
	if err != nil {
		return nil, nil, false, err
	}
	// What was read may be only in the page cache, and the room is best claimed early.
	if err := j.replace(entries, damaged); err != nil {
		j.folder.logger.Warn("cannot write the catalog", "error", err)
	}
	return j, entries, damaged, nil
}

func openJournal(f *folder, series string, room int64) (j *Journal, entries [][]byte, damaged bool, err error) {
	j = &Journal{folder: f, series: series, room: room, buffer: make([]byte, journalBuffer)}
	names, err := f.list(series)
	if err == nil && len(names) > 0 {
		j.stale, j.current = names[:len(names)-1], names[len(names)-1]
		j.generation = j.current.Generation
		entries, damaged, err = j.read()
	}
	if err == nil {
		// The newest file's name must be durable before anything is given up on its word.
		err = f.disk.SyncFolder(f.dir)
	}
	if err != nil {
		return nil, nil, false, fmt.Errorf("opening the %s in %s: %w", series, f.dir, err)
	}
	j.retireStale()
	return j, entries, damaged, nil
}

// read returns the current file's entries, up to j.end if that is known, and then sets it.
func (j *Journal) read() (entries [][]byte, damaged bool, err error) {
	if j.current.Generation == 0 {
		return nil, false, nil
	}
	r, err := j.folder.openReader(j.current)
	if err != nil {
		return nil, false, err
	}
	defer r.Close()
	headerIntact, err := r.checkHeader()
	if err != nil {
		return nil, false, err
	}
	if j.end > 0 {
		r.size = min(r.size, j.end)
	}
	scanner := record.Scanner{Source: r, Name: j.current, End: record.FileHeaderSize, Synced: map[uint32]uint32{}}
	if !headerIntact {
		j.keep = !j.folder.report(r, fileHeaderHole, r.size) || j.keep
	}
	end := scanner.End
	for found, ok := scanner.Next(); ok; found, ok = scanner.Next() {
		if found.Kind == record.Entry {
			entries = append(entries, bytes.Clone(found.Payload))
		}
		damaged, end = damaged || found.Kind == record.Gap, scanner.End
	}
	if r.err != nil {
		return nil, false, r.err
	}
	synced := max(j.end, int64(scanner.Synced[j.current.Generation]))
	if synced == 0 {
		synced = max(r.size, scanner.End+1) // a file gets its name only once it ends in a mark
	}
	scanner.Expect(synced)
	for _, hole := range scanner.Holes {
		j.keep = !j.folder.report(r, hole, synced) || j.keep
		damaged = damaged || hole.From < synced
	}
	j.end = max(end, synced)
	return entries, damaged, nil
}

// Append adds an entry, and returns nil once it is synced. After an error the entry may still be
// there at the next start, unless a later Append or Rewrite succeeds.
func (j *Journal) Append(entry []byte) error {
	if j.writer != nil && int64(j.writer.Position().Offset)+int64(len(entry))+2*disk.BlockSize <= j.size {
		j.writer.Put(record.Header{Kind: record.Entry}, nil, entry)
		if j.writer.Sync() == nil {
			j.noteSynced()
			return nil
		}
	}
	// Packing the entries into the other file wins back their padding, and leaves a failed write behind.
	j.closeFile()
	entries, damaged, err := j.read()
	if err != nil {
		return err
	}
	return j.replace(append(entries, entry), damaged)
}

// noteSynced lets a later start tell damage to the last entry from a torn write.
func (j *Journal) noteSynced() {
	j.end = int64(j.writer.Synced.Offset)
	j.writer.Put(record.Header{Kind: record.Mark}, nil, nil)
	if j.writer.Flush() != nil {
		j.closeFile()
	}
}

// Rewrite replaces all entries at once. After an error either the old or the new are on disk, and
// a later Append adds to the old.
func (j *Journal) Rewrite(entries [][]byte) error { return j.replace(entries, false) }

func (j *Journal) replace(entries [][]byte, damaged bool) error {
	j.closeFile()
	j.generation++
	name := record.NewName(j.series, j.generation)
	if err := j.fillSpare(name, entries, damaged); err != nil {
		j.closeFile()
		return err
	}
	f := j.folder
	err := f.disk.Rename(f.path(j.spare()), f.path(name.String()))
	if err == nil {
		if err = f.disk.SyncFolder(f.dir); err != nil {
			j.stale = append(j.stale, name)
		}
	}
	if err != nil {
		j.closeFile()
		return err
	}
	if j.keep {
		f.keepWhole(j.current)
	} else if j.current.Generation > 0 {
		j.stale = append(j.stale, j.current)
	}
	j.current, j.keep = name, false
	j.retireStale()
	if spare, err := f.disk.Create(f.path(j.spare())); err == nil {
		j.makeRoom(spare, int64(j.writer.Synced.Offset))
		spare.Close()
	}
	j.noteSynced()
	return nil
}

func (j *Journal) spare() string { return j.series + "-spare" }

func (j *Journal) fillSpare(name record.Name, entries [][]byte, damaged bool) (err error) {
	if j.file, err = j.folder.disk.Create(j.folder.path(j.spare())); err != nil {
		return err
	}
	j.writer = record.NewWriter(j.file, name, j.buffer)
	if damaged {
		j.writer.Put(record.Header{Kind: record.Gap}, nil, nil)
	}
	for _, entry := range entries {
		j.writer.Put(record.Header{Kind: record.Entry}, nil, entry)
	}
	j.writer.Synced = j.writer.Position() // true by the time the file has its name
	j.writer.Put(record.Header{Kind: record.Mark}, nil, nil)
	if j.writer.Flush() == nil {
		j.size = j.makeRoom(j.file, int64(j.writer.Position().Offset))
	}
	if err = j.writer.Sync(); err != nil && !errors.Is(err, syscall.ENOSPC) {
		j.folder.remove(j.spare())
	}
	return err
}

// retireStale makes one old file the spare, and removes the others.
func (j *Journal) retireStale() {
	f := j.folder
	for i, name := range j.stale {
		if i > 0 || f.disk.Rename(f.path(name.String()), f.path(j.spare())) != nil {
			f.remove(name.String())
		}
	}
	j.stale = nil
}

// makeRoom sizes a file for the given contents, as far as the disk allows, and returns its size.
func (j *Journal) makeRoom(file disk.File, contents int64) int64 {
	wanted := disk.RoundUp(2*contents + j.room)
	size := grow(file, wanted)
	if size > 2*wanted && file.Truncate(wanted) == nil {
		return wanted
	}
	return size
}

func (j *Journal) closeFile() {
	if j.file != nil {
		j.file.Close()
	}
	j.file, j.writer = nil, nil
}

// Close lets go of the journal. Everything that Append accepted is already synced.
func (j *Journal) Close() (err error) {
	if j.writer != nil {
		err = j.writer.Sync()
	}
	j.closeFile()
	return err
}
