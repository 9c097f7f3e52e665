package store

import (
	"errors"
	"fmt"
	"time"

	"leveret.example/leveret/shard/ids"
	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/store/disk"
)

// core is the store without its goroutine and its clock. Its driver gives it letters with accept,
// calls step while that finds work, and calls retry and rest when time has passed.
type core struct {
	Options
	limits      limits
	index       index
	files       logFiles
	checkpoints *Journal
	batch       batch
	loader      loader
	gathered    ids.Set // what the Fetch in hand has loaded
	maintenance

	appends   []*mail.Letter // not yet written, oldest first
	sorted    []*mail.Letter // those of one commit, by queue
	committed int            // their bytes
	syncs     []*mail.Letter // Forgets that wait for the tombstones to be durable
	fetches   []*mail.Letter
	postponed []*mail.Letter // Fetches whose read failed

	tombstones        []tombstone // not yet durable
	tombstonesWritten int

	stall      error // why writes wait for retry
	retryDelay time.Duration
	reserved   bool // the reserve file is whole
}

func newCore(options Options, sizes limits) *core {
	c := &core{Options: options, limits: sizes, retryDelay: firstRetry}
	segments := map[uint32]*segment{}
	c.index = index{queues: map[mail.QueueID]*queue{}, segments: segments, extentSize: uint32(sizes.extentSize)}
	c.files = logFiles{folder: newFolder(options.Disk, options.Dir, options.Logger), limits: &c.limits, segments: segments}
	c.files.letGo = func(file disk.File) { file.Close() }
	c.batch.files = &c.files
	c.Logger = c.files.logger
	return c
}

// accept applies a letter to memory. It never touches the disk.
func (c *core) accept(l *mail.Letter) {
	c.tidying = awake
	switch l.Kind {
	case mail.Append:
		c.acceptAppend(l)
	case mail.Fetch:
		c.fetches = append(c.fetches, l)
	case mail.Forget:
		if q := c.index.queues[l.Queue]; q != nil {
			for _, r := range l.IDs {
				c.forget(q, r)
			}
		}
		if l.Flags&mail.Sync != 0 {
			c.syncs = append(c.syncs, l)
		} else {
			c.Done(l)
		}
	case mail.Drop:
		if q := c.index.queues[l.Queue]; q != nil {
			c.index.drop(q)
			c.bury(q, ids.Range{})
		}
		c.Done(l)
	default:
		panic(fmt.Sprintf("store: letter of kind %d", l.Kind))
	}
}

func (c *core) acceptAppend(l *mail.Letter) {
	q := c.index.queue(l.Queue)
	var unbroken ids.Range
	for i := range l.Runs {
		run := &l.Runs[i]
		if run.First != unbroken.End {
			q.waiting.Add(unbroken)
			unbroken.First = run.First
		}
		unbroken.End = run.IDs().End
		q.next, q.durable = max(q.next, unbroken.End), q.durable || run.Persistent
	}
	q.waiting.Add(unbroken)
	c.appends = append(c.appends, l)
}

func (c *core) forget(q *queue, r ids.Range) {
	if r.End = min(r.End, q.next); r.Empty() {
		return
	}
	q.lost.Remove(r)
	c.index.forget(&q.lanes[transient], r)
	// A message that is still waiting may be on disk all the same, from a write that failed.
	if waited := q.waiting.Remove(r) > 0; c.index.forget(&q.lanes[persistent], r) || waited {
		c.bury(q, r)
	}
}

// step does a bounded amount of each kind of work, and reports whether there may be more.
func (c *core) step() bool {
	if c.stall == nil && !c.crowded() && c.unwritten() {
		c.check(c.commit(false))
	}
	c.serveFetches()
	maintained := c.stall == nil && c.maintain()
	return maintained || len(c.fetches) > 0 || c.stall == nil && c.unwritten()
}

func (c *core) unwritten() bool {
	return len(c.appends) > 0 || len(c.syncs) > 0 || c.tombstonesWritten < len(c.tombstones)
}

// close finishes the letters and writes a last checkpoint. A letter that the disk leaves unfinished
// goes back with no Then, so that nobody takes it for a confirm.
func (c *core) close(deliveredBelow map[mail.QueueID]uint64) error {
	c.retry()
	for c.stall == nil && c.unwritten() {
		c.check(c.commit(false))
	}
	for len(c.fetches) > 0 {
		c.serveFetches()
	}
	if deliveredBelow == nil {
		deliveredBelow = map[mail.QueueID]uint64{}
	}
	c.files.seal()
	err := c.checkpoint(deliveredBelow)
	if len(c.appends) > 0 {
		err = errors.Join(fmt.Errorf("unconfirmed messages were not written: %w", c.stall), err)
	}
	for _, letters := range [][]*mail.Letter{c.appends, c.syncs, c.postponed} {
		for _, l := range letters {
			l.Then = 0
			c.Done(l)
		}
	}
	c.files.removeSpares()
	c.closeFiles()
	return err
}

func (c *core) closeFiles() {
	c.files.seal()
	c.files.closeReaders()
	if c.checkpoints != nil {
		c.checkpoints.closeFile()
	}
}
