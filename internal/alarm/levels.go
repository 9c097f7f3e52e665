package alarm

import (
	"runtime/metrics"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"golang.org/x/sys/unix"
)

// Gauges read the levels that the watermarks are compared with.
type Gauges interface {
	UsedMemory() uint64
	FreeDisk() (uint64, error)
}

// System is the gauges of this process and of the file system that holds Dir.
type System struct{ Dir string }

func availableMemory() uint64 {
	total, _ := memlimit.FromSystem() // it works on every system that the broker builds for
	if limit, err := memlimit.FromCgroup(); err == nil {
		return min(limit, total)
	}
	return total
}

// UsedMemory is what the runtime has taken from the system and not given back.
func (System) UsedMemory() uint64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64() - samples[1].Value.Uint64()
}

// FreeDisk is the space that an unprivileged user may still fill.
func (s System) FreeDisk() (uint64, error) {
	var stat unix.Statfs_t
	err := unix.Statfs(s.Dir, &stat)
	return stat.Bavail * uint64(stat.Bsize), err
}
