package store

import (
	"errors"
	"io/fs"
	"log/slog"
	"path/filepath"

	"leveret.example/leveret/shard/store/disk"
	"leveret.example/leveret/shard/store/record"
)

const fillerSize = 64 << 10

// folder is the data folder.
type folder struct {
	disk   Disk
	dir    string
	logger *slog.Logger
}

func newFolder(d Disk, dir string, logger *slog.Logger) *folder {
	if d == nil {
		d = disk.Real{}
	}
	if logger == nil {
		logger = slog.Default()
	}
	return &folder{d, dir, logger}
}

func (f *folder) path(name string) string { return filepath.Join(f.dir, name) }

// list returns the files of a series, oldest first.
func (f *folder) list(series string) (names []record.Name, err error) {
	files, err := f.disk.List(f.dir)
	for _, file := range files {
		if name, ok := record.ParseName(file); ok && name.Series == series {
			names = append(names, name)
		}
	}
	return names, err
}

// remove is for files that nothing needs: one that stays is found again at the next start.
func (f *folder) remove(name string) {
	if err := f.disk.Remove(f.path(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		f.logger.Warn("cannot remove a file that is no longer needed", "error", err)
	}
}

// filler starts with a header, so that even a file that only holds room says what it is.
var filler = record.AppendFileHeader(make([]byte, 0, fillerSize), record.Version)[:fillerSize]

// grow lengthens a file as far as the disk allows, and returns its size. Blocks that were written,
// unlike those merely allocated, can be overwritten and synced with no work for the file system.
func grow(file disk.File, wanted int64) int64 {
	size, err := file.Size()
	for size = disk.RoundDown(size); size < wanted && err == nil; {
		var written int
		written, err = file.WriteAt(filler[:min(wanted-size, fillerSize)], size)
		size += int64(written)
	}
	return size
}
