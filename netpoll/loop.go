// Package netpoll is an event loop for stream sockets, with their buffers and timers.
// It knows no AMQP.
//
// Only Wake, Do, Stop, Loaded and Released may be called from other goroutines.
package netpoll

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	gnet "github.com/panjf2000/gnet/v2/pkg/errors"
	"github.com/panjf2000/gnet/v2/pkg/netpoll"
	"github.com/valyala/bytebufferpool"
)

// Worker is the loop's owner, which has work of its own between socket reads.
type Worker interface {
	// Work does a bounded amount of it.
	Work()
	// Idle reports whether none is left. Whoever adds some from another goroutine calls Wake.
	Idle() bool
}

// Loop serves its connections in turns. A turn reads once from each that has input, lets the
// worker work, and then writes once to each that has output. Bulk connections come last, and share
// one read's worth of each turn, so that the rest wait no longer for a hundred of them than for one.
type Loop struct {
	poller   *netpoll.Poller
	doorbell doorbell
	worker   Worker
	stopping atomic.Bool
	workTime workTime
	released atomic.Int64

	conns      map[int]*Conn
	readable   connList
	bulk       connList // readable too
	unflushed  connList
	closing    connList
	outputs    outputBuffers
	readBuffer []byte // shared: a connection keeps only what its handler leaves

	// Each loop has its own pools, since every Put adds to a counter.
	leftovers, sealed bytebufferpool.Pool

	taskLock sync.Mutex
	tasks    []func()
	hasTasks atomic.Bool
}

// NewLoop returns a loop that is not running yet.
func NewLoop(worker Worker) (*Loop, error) {
	poller, err := netpoll.OpenPoller()
	if err != nil {
		return nil, err
	}
	l := &Loop{poller: poller, worker: worker, conns: map[int]*Conn{}}
	l.outputs.timer = l.NewTimer(l.outputs.dropSpare)
	if err := l.doorbell.open(poller); err != nil {
		return nil, errors.Join(err, poller.Close())
	}
	return l, nil
}

// Run serves until Stop, and then closes every connection.
func (l *Loop) Run() error {
	err := l.poller.Polling(l.onEvent)
	for _, c := range l.conns {
		c.Close(nil)
	}
	l.closing.drain((*Conn).finishClose)
	if errors.Is(err, gnet.ErrEngineShutdown) {
		return nil
	}
	return err
}

// Close frees the loop's descriptors, once Run has returned.
func (l *Loop) Close() error {
	l.doorbell.close()
	return l.poller.Close()
}

// Stop makes Run return.
func (l *Loop) Stop() {
	l.stopping.Store(true)
	l.Wake()
}

// Wake asks for a turn. It costs one atomic load while the loop is busy.
func (l *Loop) Wake() { l.doorbell.ring() }

// Do runs task on the loop. Tasks run in order. It takes a lock, so it is not for the message path.
func (l *Loop) Do(task func()) {
	l.taskLock.Lock()
	l.tasks = append(l.tasks, task)
	l.hasTasks.Store(true)
	l.taskLock.Unlock()
	l.Wake()
}

// onEvent only notes what a socket is ready for. The poller has no end-of-batch hook, so the
// doorbell's own event stands in for one: every batch of events leads to one turn.
func (l *Loop) onEvent(fd int, event netpoll.IOEvent, flags netpoll.IOFlags) error {
	if fd != l.doorbell.readEnd {
		if c := l.conns[fd]; c != nil {
			c.onEvent(event, flags)
		}
		return nil
	}
	if l.stopping.Load() {
		return gnet.ErrEngineShutdown
	}
	l.workTime.begin()
	l.turn()
	if l.idle() {
		l.workTime.end(time.Since(start))
		l.doorbell.silence()
		if !l.idle() { // work that came while the bell was still ringing did not ring it
			l.Wake()
		}
	}
	return nil
}

func (l *Loop) idle() bool {
	return l.readable.empty() && l.bulk.empty() && l.unflushed.empty() && l.closing.empty() &&
		!l.hasTasks.Load() && !l.stopping.Load() && l.worker.Idle()
}

func (l *Loop) turn() {
	l.runTasks()
	l.worker.Work()
	bulkWaiting := len(l.bulk.waiting) // one that is listed during this turn has had its read
	l.readable.drain(l.read)
	if bulkWaiting > 0 {
		l.flush()
		l.readBulk(bulkWaiting)
	}
	l.flush()
	l.closing.drain((*Conn).finishClose)
}

func (l *Loop) read(c *Conn) {
	c.read()
	l.worker.Work()
}

// readBulk serves up to count connections, in the order in which they came.
func (l *Loop) readBulk(count int) {
	served := 0
	for taken := uint64(0); served < count && taken < readSize; served++ {
		c := l.bulk.waiting[served]
		before := c.BytesRead
		l.read(c)
		taken += c.BytesRead - before
	}
	l.bulk.waiting = slices.Delete(l.bulk.waiting, 0, served)
}

func (l *Loop) flush() {
	l.unflushed.drain(func(c *Conn) {
		c.listedUnflushed = false
		c.Flush()
	})
}

func (l *Loop) runTasks() {
	if !l.hasTasks.Load() {
		return
	}
	l.taskLock.Lock()
	tasks := l.tasks
	l.tasks = nil
	l.hasTasks.Store(false)
	l.taskLock.Unlock()
	for _, task := range tasks {
		task()
	}
}

// connList is connections that wait for a stage of the turn.
type connList struct{ waiting, spare []*Conn }

func (list *connList) add(c *Conn) { list.waiting = append(list.waiting, c) }

func (list *connList) empty() bool { return len(list.waiting) == 0 }

// drain visits those that wait now. Any added meanwhile wait for the next turn.
func (list *connList) drain(visit func(*Conn)) {
	batch := list.waiting
	list.waiting = list.spare[:0]
	for _, c := range batch {
		visit(c)
	}
	clear(batch)
	list.spare = batch
}
