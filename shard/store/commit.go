package store

import (
	"cmp"
	"slices"
	"time"

	"leveret.example/leveret/shard/ids"
	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/store/record"
)

// recordCost is what a record adds to the time and memory of a replay, in bytes of log.
const recordCost = 1 << 10

// tombstone is ids that are settled, or with no ids, a queue that is deleted.
type tombstone struct {
	queue mail.QueueID
	ids.Range
}

func (c *core) bury(q *queue, r ids.Range) {
	if !q.durable {
		return
	}
	if n := len(c.tombstones); n > c.tombstonesWritten && !r.Empty() {
		if last := &c.tombstones[n-1]; last.queue == q.id && last.End == r.First && !last.Empty() {
			last.End = r.End
			return
		}
	}
	c.tombstones = append(c.tombstones, tombstone{q.id, r})
}

// commit writes the oldest letters, whatever their queues, and hands them back. Only a commit of
// nothing but tombstones goes without a sync: a later sync that failed would lose even transient
// messages that had been let go.
func (c *core) commit(sync bool) error {
	count := 0
	for c.committed = 0; count < len(c.appends) && c.committed < c.limits.commitSize; count++ {
		for i := range c.appends[count].Runs {
			c.committed += c.appends[count].Runs[i].Size()
		}
	}
	letters := c.appends[:count]
	if err := c.begin(); err != nil {
		return err
	}
	c.putLetters(letters)
	if err := c.end(sync || count > 0 || len(c.syncs) > 0); err != nil {
		return err
	}
	for _, l := range letters {
		c.Done(l)
	}
	c.appends = slices.Delete(c.appends, 0, count)
	return nil
}

// begin starts a batch with the tombstones. They go first because one may cover ids that were
// appended after it.
func (c *core) begin() error {
	c.batch.reset()
	if err := c.files.prepare(); err != nil {
		return c.fail(err)
	}
	b := &c.batch
	for rest := c.tombstones[c.tombstonesWritten:]; len(rest) > 0; {
		first := rest[0]
		header := record.Header{Kind: record.Drop, Queue: uint64(first.queue), Index: first.First}
		b.head, rest = b.head[:0], rest[1:]
		if !first.Empty() {
			b.ranges = append(b.ranges, first.Range)
			for len(rest) > 0 && rest[0].queue == first.queue && rest[0].First >= b.ranges[len(b.ranges)-1].End {
				b.ranges, rest = append(b.ranges, rest[0].Range), rest[1:]
			}
			header.Kind, b.head, b.ranges = record.Forget, appendRanges(b.head, b.ranges), b.ranges[:0]
		}
		c.files.writer.Put(header, b.head, nil)
		c.sinceCheckpoint += int64(record.HeaderSize + len(b.head))
	}
	c.tombstonesWritten = len(c.tombstones)
	return nil
}

// putLetters writes each lane's messages together, leaving out those that are already settled.
func (c *core) putLetters(letters []*mail.Letter) {
	c.sorted = append(c.sorted[:0], letters...)
	slices.SortStableFunc(c.sorted, func(a, b *mail.Letter) int { return cmp.Compare(a.Queue, b.Queue) })
	for _, wanted := range [...]bool{true, false} {
		for _, l := range c.sorted {
			q := c.index.queues[l.Queue]
			for i := 0; q != nil && i < len(l.Runs); i++ {
				if run := l.Runs[i]; run.Persistent == wanted {
					for r := range q.waiting.Ranges(run.IDs()) {
						run = run.From(r.First)
						c.batch.add(q, run.Slice(r), 0)
					}
				}
			}
		}
	}
	c.batch.closeBlock()
	clear(c.sorted)
}

// end finishes a batch. The index learns of its blocks only once they are durable.
func (c *core) end(sync bool) error {
	sync = sync || c.files.full() || len(c.tombstones) >= c.limits.tombstones
	if sync && len(c.batch.placements) == 0 {
		c.files.writer.Put(record.Header{Kind: record.Mark}, nil, nil)
	}
	started := time.Now()
	if err := c.files.finish(sync); err != nil {
		return c.fail(err)
	}
	if sync && c.Synced != nil {
		c.Synced(time.Since(started))
	}
	c.unmarked = true
	if sync {
		c.sinceCheckpoint += c.batch.apply(&c.index) + recordCost*int64(len(c.batch.placements))
		c.reviewDue = c.reviewDue || c.files.active == nil
		c.tombstonesDurable(c.tombstonesWritten)
	}
	return nil
}

func (c *core) fail(err error) error {
	c.files.abandon()
	c.tombstonesWritten = 0
	return err
}

func (c *core) tombstonesDurable(count int) {
	c.tombstones, c.tombstonesWritten = slices.Delete(c.tombstones, 0, count), 0
	for _, l := range c.syncs {
		c.Done(l)
	}
	clear(c.syncs)
	c.syncs = c.syncs[:0]
}
