// Package store keeps messages on disk: one log for the whole node, written by one goroutine, with
// a sparse index in memory. It also holds the catalog's journal. docs/storage.md gives the rules
// and the format.
package store

import (
	"log/slog"
	"sync"
	"time"

	"leveret.example/leveret/shard/ids"
	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/message"
	"leveret.example/leveret/shard/store/disk"
)

// restDelay is how long no letter must come before the store gives back all the space it can.
const restDelay = time.Second

// Disk is the file system that the store uses.
type Disk = disk.Disk

// Options says where a store lives and whom it tells.
type Options struct {
	Dir    string
	Disk   Disk // nil for the real one
	Pool   *message.Pool
	Logger *slog.Logger
	// Done gets every submitted letter back, once, and must be quick. Appends come back in the
	// order submitted; other letters may overtake them.
	Done func(*mail.Letter)
	// Stalled gets the cause when writes start failing, and nil when they work again. Open itself
	// may call it.
	Stalled func(cause error)
	// Synced, if set, is told how long each synced write of the log took.
	Synced func(time.Duration)
	// Damaged, if set, is told of synced records that are lost, before the store gives them up for good.
	// During Open it cannot say whose they were.
	Damaged func(queue mail.QueueID, known bool)
}

// Recovered is a queue that has had persistent messages and was not dropped.
type Recovered struct {
	Queue mail.QueueID
	Live  ids.Set // persistent and not settled
	Next  uint64  // above every id that the store knows of
	// DeliveredBelow is as given to Close, but at most Next. After a crash it is Next.
	DeliveredBelow uint64
}

// Store is the message store of one node.
type Store struct {
	box      mail.Box
	doorbell chan struct{}
	stop     chan map[mail.QueueID]uint64
	stopped  chan error
	once     sync.Once
	closeErr error
	freeing  sync.WaitGroup
	freeTurn sync.Mutex
}

// Lock makes the data folder if need be, private to this user, and keeps other brokers out of it.
func Lock(dir string) (*disk.Tenure, error) { return disk.Lock(dir) }

// Open recovers the store in a folder that the caller has locked.
func Open(options Options) (*Store, []Recovered, error) {
	if options.Stalled == nil {
		options.Stalled = func(error) {}
	}
	c, recovered, err := openCore(options, defaultLimits)
	if err != nil {
		return nil, nil, err
	}
	s := &Store{
		doorbell: make(chan struct{}, 1),
		stop:     make(chan map[mail.QueueID]uint64, 1),
		stopped:  make(chan error),
	}
	c.files.letGo = s.closeAside
	go s.run(c)
	return s, recovered, nil
}

// Submit gives the store an Append, Forget, Fetch or Drop. It never waits. No call may follow Close.
func (s *Store) Submit(l *mail.Letter) {
	s.box.Post(l)
	select {
	case s.doorbell <- struct{}{}:
	default:
	}
}

// Close finishes what was submitted and syncs it. If the disk is failing it returns an error, and
// the unfinished letters go back with Then cleared.
func (s *Store) Close(deliveredBelow map[mail.QueueID]uint64) error {
	s.once.Do(func() {
		s.stop <- deliveredBelow
		s.closeErr = <-s.stopped
		s.freeing.Wait()
	})
	return s.closeErr
}

// closeAside keeps reads and commits from waiting while a file's pages and blocks are freed.
// Files take turns, or they would crowd the shards off the cores.
func (s *Store) closeAside(file disk.File) {
	s.freeing.Go(func() {
		s.freeTurn.Lock()
		defer s.freeTurn.Unlock()
		file.Close()
	})
}

func (s *Store) takeLetters(c *core) {
	for l := s.box.Take(); l != nil; l = s.box.Take() {
		c.accept(l)
	}
}

func (s *Store) run(c *core) {
	rest := time.NewTimer(restDelay)
	var retry <-chan time.Time
	busy := make(chan struct{})
	close(busy)
	for {
		s.takeLetters(c)
		wake := s.doorbell
		if c.step() {
			wake = busy
		}
		if retry == nil && c.failing() {
			retry = time.After(c.retryDelay)
		}
		if c.tidying == awake {
			rest.Reset(restDelay)
		}
		select {
		case <-wake:
		case <-rest.C:
			c.rest()
		case <-retry:
			retry = nil
			c.retry()
		case deliveredBelow := <-s.stop:
			s.takeLetters(c)
			s.stopped <- c.close(deliveredBelow)
			return
		}
	}
}
