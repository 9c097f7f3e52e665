package process

import (
	"fmt"
	"runtime"
)

// Machine is the hardware and system that figures were measured on.
type Machine struct {
	Processor   string `json:"processor,omitempty"`
	Cores       int    `json:"cores"`
	MemoryBytes uint64 `json:"memory_bytes,omitempty"`
	System      string `json:"system"`
}

// ThisMachine describes the local machine, as far as the system tells.
func ThisMachine() Machine {
	machine := Machine{Processor: runtime.GOARCH, Cores: runtime.NumCPU(), System: runtime.GOOS}
	machine.addDetails()
	return machine
}

func (m Machine) String() string {
	if m.MemoryBytes == 0 {
		return fmt.Sprintf("%s, %d cores, %s", m.Processor, m.Cores, m.System)
	}
	return fmt.Sprintf("%s, %d cores, %.0f GiB, %s", m.Processor, m.Cores, float64(m.MemoryBytes)/(1<<30), m.System)
}
