// Package faulty is a disk in memory that does, by a seed, all that a real one may: it loses what
// was not synced, tears writes, fills up, fails and rots. It has one folder, and is for one
// goroutine at a time.
package faulty

import (
	"io/fs"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"syscall"

	"leveret.example/leveret/shard/store/disk"
)

// Disk implements disk.Disk. Its exported fields may change between calls.
type Disk struct {
	// Capacity is the most bytes that files may hold; zero for no limit.
	Capacity int64
	// WriteFaults and ReadFaults are the chances that an operation fails with EIO.
	WriteFaults, ReadFaults float64
	// IgnoreSyncs makes File.Sync succeed and do nothing.
	IgnoreSyncs bool
	// CrashAfter, unless zero, is the number of operations until the one that ends Run.
	CrashAfter int

	// FailedSyncs counts those since the last power cut, OpenFiles the handles not closed, and
	// Written all bytes.
	FailedSyncs, OpenFiles int
	Written                int64

	random  *rand.Rand
	names   map[string]*inode
	durable map[string]*inode
	changes []change // to names, since the folder was synced
}

// change is a file's move from one name to another. A creation has no from, a removal no to.
type change struct {
	inode    *inode
	from, to string
}

func (c change) applyTo(names map[string]*inode) {
	if names[c.from] == c.inode {
		delete(names, c.from)
	}
	if c.to != "" {
		names[c.to] = c.inode
	}
}

// New returns an empty disk that works.
func New(random *rand.Rand) *Disk {
	return &Disk{random: random, names: map[string]*inode{}, durable: map[string]*inode{}}
}

type crash struct{}

// Run calls work, and reports whether CrashAfter cut it short, as kill -9 would.
func (d *Disk) Run(work func()) (crashed bool) {
	defer func() {
		if cause := recover(); cause == (crash{}) {
			crashed = true
		} else if cause != nil {
			panic(cause)
		}
	}()
	work()
	return false
}

// operate comes before every operation.
func (d *Disk) operate(faults float64) error {
	if d.CrashAfter > 0 {
		if d.CrashAfter--; d.CrashAfter == 0 {
			panic(crash{})
		}
	}
	if faults > 0 && d.random.Float64() < faults {
		return syscall.EIO
	}
	return nil
}

// CutPower keeps any part of what was not synced. Changes to one file's name last only in order.
func (d *Disk) CutPower() {
	dropped := map[*inode]bool{}
	for _, c := range d.changes {
		if dropped[c.inode] = dropped[c.inode] || d.random.IntN(2) == 0; !dropped[c.inode] {
			c.applyTo(d.durable)
		}
	}
	d.names, d.changes, d.FailedSyncs = maps.Clone(d.durable), nil, 0
	for _, name := range d.Names() {
		d.names[name].cutPower(d.random)
	}
}

// Names returns the files, sorted.
func (d *Disk) Names() []string { return slices.Sorted(maps.Keys(d.names)) }

// Contents returns a file's bytes, which the caller must not change.
func (d *Disk) Contents(name string) []byte { return d.names[name].cached }

// Used returns the bytes in all files.
func (d *Disk) Used() (size int64) {
	for _, n := range d.names {
		size += int64(len(n.cached))
	}
	return size
}

// Flip turns one bit of a file over.
func (d *Disk) Flip(name string, offset, bit int) {
	for _, data := range [][]byte{d.names[name].cached, d.names[name].durable} {
		if offset < len(data) {
			data[offset] ^= 1 << bit
		}
	}
}

// BreakSector makes reads of the block around offset fail from now on.
func (d *Disk) BreakSector(name string, offset int64) {
	d.names[name].broken = append(d.names[name].broken, disk.RoundDown(offset))
}

func (d *Disk) change(c change) {
	c.applyTo(d.names)
	d.changes = append(d.changes, c)
}

func (d *Disk) find(path string, faults float64) (*inode, error) {
	if err := d.operate(faults); err != nil {
		return nil, err
	}
	if n := d.names[filepath.Base(path)]; n != nil {
		return n, nil
	}
	return nil, fs.ErrNotExist
}

// Open implements disk.Disk.
func (d *Disk) Open(path string) (disk.File, error) {
	n, err := d.find(path, d.ReadFaults)
	if err != nil {
		return nil, err
	}
	d.OpenFiles++
	return &file{disk: d, inode: n}, nil
}

// Create implements disk.Disk.
func (d *Disk) Create(path string) (disk.File, error) {
	if err := d.operate(d.WriteFaults); err != nil {
		return nil, err
	}
	name := filepath.Base(path)
	if d.names[name] == nil {
		d.change(change{inode: &inode{dirty: map[int64]bool{}}, to: name})
	}
	d.OpenFiles++
	return &file{disk: d, inode: d.names[name]}, nil
}

// Rename implements disk.Disk.
func (d *Disk) Rename(from, to string) error {
	n, err := d.find(from, d.WriteFaults)
	if err == nil {
		d.change(change{n, filepath.Base(from), filepath.Base(to)})
	}
	return err
}

// Remove implements disk.Disk.
func (d *Disk) Remove(path string) error {
	n, err := d.find(path, d.WriteFaults)
	if err == nil {
		d.change(change{inode: n, from: filepath.Base(path)})
	}
	return err
}

// List implements disk.Disk.
func (d *Disk) List(string) ([]string, error) {
	if err := d.operate(d.ReadFaults); err != nil {
		return nil, err
	}
	return d.Names(), nil
}

// SyncFolder implements disk.Disk.
func (d *Disk) SyncFolder(string) error {
	if err := d.operate(d.WriteFaults); err != nil {
		return err
	}
	d.durable, d.changes = maps.Clone(d.names), nil
	return nil
}
