package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"leveret.example/leveret/shard/store/record"
)

// The log's messages for bytes that fail their checks.
const (
	damageFound  = "damaged data is not served"
	tornDropped  = "dropped a write that was not known to be complete"
	headerBroken = "a file's header is broken, which costs no record"
	indexRebuilt = "no intact checkpoint: reading the whole log, so settled messages may return"
)

var fileHeaderHole = record.Hole{To: record.FileHeaderSize}

// report logs a hole and copies its bytes aside. It returns false if damage is not wholly copied,
// in which case the file itself must be kept. A hole at or above the synced offset is a torn write.
func (f *folder) report(r *reader, hole record.Hole, synced int64) (copied bool) {
	torn := hole.From >= synced
	level, text, suffix := slog.LevelError, damageFound, "damaged"
	if hole == fileHeaderHole {
		level, text = slog.LevelWarn, headerBroken
	} else if torn {
		level, text, suffix = slog.LevelWarn, tornDropped, "torn"
	}
	details := []any{"file", f.path(r.name.String()), "offset", hole.From, "bytes", hole.To - hole.From}
	if hole.Named {
		details = append(details, "queue", hole.Queue)
	}
	aside := f.path(fmt.Sprintf("%s.%d.%s", r.name, hole.From, suffix))
	err := f.copyAside(r, hole, aside)
	if err == nil {
		details = append(details, "kept", aside)
	} else {
		details = append(details, "error", err)
	}
	f.logger.Log(context.Background(), level, text, details...)
	return (torn || err == nil) && !r.unreadable
}

func (f *folder) copyAside(r *reader, hole record.Hole, path string) error {
	file, err := f.disk.Create(path)
	if err != nil {
		return err
	}
	defer file.Close()
	size, err := r.Size()
	hole.To = max(hole.From, min(hole.To, size))
	buffer := make([]byte, min(hole.To-hole.From, scanWindow))
	for at := hole.From; at < hole.To && err == nil; at += scanWindow {
		piece := buffer[:min(hole.To-at, scanWindow)]
		if err = r.read(piece, at); err == nil {
			_, err = file.WriteAt(piece, at-hole.From)
		}
	}
	return errors.Join(err, file.Sync(), f.disk.SyncFolder(f.dir))
}

// keepWhole takes a file out of its series.
func (f *folder) keepWhole(name record.Name) {
	path := f.path(name.String())
	if err := f.disk.Rename(path, path+".damaged"); err != nil {
		f.logger.Warn("cannot set a damaged file aside", "error", err)
	}
}
