package faulty

import (
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"slices"
	"syscall"

	"leveret.example/leveret/shard/store/disk"
)

const sectorSize = 512

// inode is a file's bytes as reads see them, and as a power cut would leave them.
type inode struct {
	cached, durable []byte
	dirty           map[int64]bool // blocks, by offset
	broken          []int64
}

func resized(data []byte, size int64) []byte {
	return append(data[:min(size, int64(len(data)))], make([]byte, max(0, size-int64(len(data))))...)
}

func blockAt(data []byte, offset int64) []byte {
	size := int64(len(data))
	return data[min(offset, size):min(offset+disk.BlockSize, size)]
}

func (n *inode) takeDirty() []int64 {
	blocks := slices.Sorted(maps.Keys(n.dirty))
	clear(n.dirty)
	return blocks
}

// writeBackBadly lets each dirty block reach the disk whole, in part, as noise, or not at all.
func (n *inode) writeBackBadly(random *rand.Rand) {
	if random.IntN(4) > 0 {
		n.durable = resized(n.durable, int64(len(n.cached)))
	}
	whole := random.Float64() * 1.2
	for _, offset := range n.takeDirty() {
		from, to := blockAt(n.cached, offset), blockAt(n.durable, offset)
		if random.Float64() < whole {
			copy(to, from)
			continue
		}
		torn := random.IntN(2) == 0
		for at := 0; torn && at < min(len(from), len(to)); at += sectorSize {
			sector := to[at:min(at+sectorSize, len(to))]
			if outcome := random.IntN(8); outcome < 4 {
				copy(sector, from[at:])
			} else if outcome == 4 {
				for i := range sector {
					sector[i] = byte(random.Uint32())
				}
			}
		}
	}
}

func (n *inode) cutPower(random *rand.Rand) {
	n.writeBackBadly(random)
	n.cached = append(n.cached[:0], n.durable...)
}

type file struct {
	disk *Disk
	*inode
	closed bool
}

func (f *file) check(faults float64) error {
	if f.closed {
		return fs.ErrClosed
	}
	return f.disk.operate(faults)
}

func (f *file) ReadAt(dst []byte, offset int64) (int, error) {
	if err := f.check(f.disk.ReadFaults); err != nil {
		return 0, err
	}
	for _, block := range f.broken {
		if block < offset+int64(len(dst)) && offset < block+disk.BlockSize {
			return 0, syscall.EIO
		}
	}
	if n := copy(dst, f.cached[min(offset, int64(len(f.cached))):]); n < len(dst) {
		return n, io.EOF
	}
	return len(dst), nil
}

func (f *file) WriteAt(src []byte, offset int64) (int, error) {
	d := f.disk
	err := f.check(d.WriteFaults)
	if err != nil {
		src = src[:d.random.IntN(len(src)+1)]
	} else if d.Capacity > 0 {
		if room := disk.RoundDown(int64(len(f.cached))+max(0, d.Capacity-d.Used())) - offset; room < int64(len(src)) {
			src, err = src[:max(0, room)], syscall.ENOSPC
		}
	}
	if len(src) == 0 {
		return 0, err
	}
	end := offset + int64(len(src))
	f.cached = resized(f.cached, max(end, int64(len(f.cached))))
	for block := disk.RoundDown(offset); block < end; block += disk.BlockSize {
		f.dirty[block] = true
	}
	d.Written += int64(len(src))
	return copy(f.cached[offset:], src), err
}

// Sync, when it fails, marks the blocks clean whether or not they were written, as Linux does.
// They may stay in the cache, to be read until the power is cut.
func (f *file) Sync() error {
	d := f.disk
	if err := f.check(d.WriteFaults); err != nil {
		d.FailedSyncs++
		if d.random.IntN(2) == 0 {
			f.cutPower(d.random)
		} else {
			f.writeBackBadly(d.random)
		}
		return err
	}
	if !d.IgnoreSyncs {
		f.durable = resized(f.durable, int64(len(f.cached)))
		for _, offset := range f.takeDirty() {
			copy(blockAt(f.durable, offset), blockAt(f.cached, offset))
		}
	}
	return nil
}

func (f *file) Size() (int64, error) { return int64(len(f.cached)), f.check(f.disk.ReadFaults) }

func (f *file) Truncate(size int64) error {
	err := f.check(f.disk.WriteFaults)
	if err == nil {
		f.cached = resized(f.cached, size)
	}
	return err
}

func (f *file) StartWriteBack(_, _ int64) {}

func (f *file) Close() error {
	if f.closed {
		return fs.ErrClosed
	}
	f.closed = true
	f.disk.OpenFiles--
	return nil
}
