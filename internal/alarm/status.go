package alarm

import "strings"

// Status is the levels now, their limits, and the alarms in force.
type Status struct {
	Memory, MemoryLimit    uint64
	FreeDisk               *uint64 // nil if it cannot be read
	DiskReserve            uint64
	MemoryAlarm, DiskAlarm bool
}

// Status reads the gauges.
func (w *Watcher) Status() Status {
	w.lock.Lock()
	defer w.lock.Unlock()
	status := Status{
		Memory: w.gauges.UsedMemory(), MemoryLimit: w.memoryLimit, DiskReserve: w.diskReserve,
		MemoryAlarm: strings.Contains(w.reason, "memory"), DiskAlarm: strings.Contains(w.reason, "disk"),
	}
	if free, err := w.gauges.FreeDisk(); err == nil {
		status.FreeDisk = &free
	}
	return status
}
