package disk

import (
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// writeTrust lets a busy log's writes rely on the check that ended its last sync.
	writeTrust = 5 * time.Millisecond
	// roomToRenew is the free space below which a file's own room is too precious to give up.
	roomToRenew = 64 << 20
)

// Fence returns the tenure's folder as a disk that changes nothing, and reports no sync as done,
// once the lock is lost.
//
// A frozen predecessor may wake in the middle of a write to a file that it has open. So Create,
// whose callers only ever overwrite, puts an empty file in place of one that was inherited.
func (t *Tenure) Fence(inner Disk) Disk {
	f := &fence{Disk: inner, tenure: t, inherited: map[string]bool{}}
	for _, name := range t.inherited {
		f.inherited[name] = true
	}
	return f
}

type fence struct {
	Disk
	tenure    *Tenure
	naming    sync.Mutex
	inherited map[string]bool // by present name
}

// changeNames runs a change whose paths go through the gate.
func (f *fence) changeNames(change func() error) error {
	f.naming.Lock()
	defer f.naming.Unlock()
	if err := f.tenure.Check(); err != nil {
		return err
	}
	if err := change(); err != nil {
		return cmp.Or(f.tenure.Check(), err) // a closed gate looks like a missing file
	}
	return nil
}

func (f *fence) Open(path string) (File, error) {
	file, err := f.Disk.Open(path)
	if err != nil {
		return nil, cmp.Or(f.tenure.Check(), err)
	}
	return fencedFile{file, f.tenure}, nil
}

func (f *fence) Create(path string) (file File, err error) {
	err = f.changeNames(func() error {
		if f.inherited[filepath.Base(path)] && hasRoom(f.tenure.folder, roomToRenew) {
			if err := f.remove(path); err != nil {
				return err
			}
		}
		created, err := f.Disk.Create(f.tenure.throughGate(path))
		if err == nil {
			file = fencedFile{created, f.tenure}
		}
		return err
	})
	return file, err
}

func (f *fence) Rename(from, to string) error {
	return f.changeNames(func() error {
		err := f.Disk.Rename(f.tenure.throughGate(from), f.tenure.throughGate(to))
		if err == nil {
			delete(f.inherited, filepath.Base(to))
			if f.inherited[filepath.Base(from)] {
				delete(f.inherited, filepath.Base(from))
				f.inherited[filepath.Base(to)] = true
			}
		}
		return err
	})
}

func (f *fence) Remove(path string) error {
	return f.changeNames(func() error { return f.remove(path) })
}

func (f *fence) remove(path string) error {
	err := f.Disk.Remove(f.tenure.throughGate(path))
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		delete(f.inherited, filepath.Base(path))
	}
	return err
}

func (f *fence) SyncFolder(folder string) error {
	return cmp.Or(f.Disk.SyncFolder(folder), f.tenure.Check())
}

func hasRoom(folder string, bytes uint64) bool {
	var stats unix.Statfs_t
	return unix.Statfs(folder, &stats) == nil && stats.Bavail*uint64(stats.Bsize) >= bytes
}

type fencedFile struct {
	File
	tenure *Tenure
}

func (f fencedFile) WriteAt(data []byte, offset int64) (int, error) {
	if err := f.tenure.checkUnlessWithin(writeTrust); err != nil {
		return 0, err
	}
	return f.File.WriteAt(data, offset)
}

func (f fencedFile) Truncate(size int64) error {
	if err := f.tenure.Check(); err != nil {
		return err
	}
	return f.File.Truncate(size)
}

// Sync checks last: what was synced before the gate closed is what every successor reads.
func (f fencedFile) Sync() error { return cmp.Or(f.File.Sync(), f.tenure.Check()) }
