package netpoll

import (
	"os"
	"sync/atomic"
	"syscall"

	"github.com/panjf2000/gnet/v2/pkg/netpoll"
	"golang.org/x/sys/unix"
)

// doorbell is a level-triggered pipe that holds one byte while the loop has work. A busy loop
// thus gets a turn after every poll at no cost. The poller's own Trigger allocates, and starves
// sockets when a task queues itself again.
type doorbell struct {
	readEnd, writeEnd int
	ringing           atomic.Bool
}

func (d *doorbell) open(poller *netpoll.Poller) error {
	var ends [2]int
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err := unix.Pipe(ends[:]); err != nil {
		return os.NewSyscallError("pipe", err)
	}
	d.readEnd, d.writeEnd = ends[0], ends[1]
	unix.CloseOnExec(d.readEnd)
	unix.CloseOnExec(d.writeEnd)
	err := poller.AddRead(&netpoll.PollAttachment{FD: d.readEnd}, false)
	if err != nil {
		d.close()
	}
	return err
}

// The pipe is never full when written nor empty when read, so neither call blocks or fails.

func (d *doorbell) ring() {
	if !d.ringing.Load() && d.ringing.CompareAndSwap(false, true) {
		_, _ = unix.Write(d.writeEnd, []byte{0})
	}
}

func (d *doorbell) silence() {
	_, _ = unix.Read(d.readEnd, []byte{0})
	d.ringing.Store(false)
}

// close leaves the bell ringing, so that a late timer does not write to a reused descriptor.
func (d *doorbell) close() {
	d.ringing.Store(true)
	_ = unix.Close(d.readEnd)
	_ = unix.Close(d.writeEnd)
}
