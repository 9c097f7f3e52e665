package alarm

import (
	"runtime/metrics"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"golang.org/x/sys/unix"
)

func availableMemory() uint64 {
	total, _ := memlimit.FromSystem() // it works on every system that the broker builds for
	if limit, err := memlimit.FromCgroup(); err == nil {
		return min(limit, total)
	}
	return total
}

// usedMemory is what the runtime has taken from the system and not given back.
func usedMemory() uint64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64() - samples[1].Value.Uint64()
}

func freeDisk(dir string) (uint64, error) {
	var stat unix.Statfs_t
	err := unix.Statfs(dir, &stat)
	return stat.Bavail * uint64(stat.Bsize), err
}
