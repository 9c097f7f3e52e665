package store

import (
	"leveret.example/leveret/shard/store/disk"
)

// tidyState says how far an idle store has got with giving back space.
type tidyState uint8

const (
	awake tidyState = iota
	tidyDue
	tidySwept // a sweep has found nothing more to move
	tidy
)

// maintenance is the state of the work that is done between commits.
type maintenance struct {
	sweep           sweep
	tidying         tidyState
	reviewDue       bool
	checkpointDue   bool
	unmarked        bool  // no later record says that the last batch was synced
	sinceCheckpoint int64 // the cost of a replay, in bytes
	checkpointSize  int64
	// excessSpans is the extents that the last consolidation could not get rid of.
	excessSpans int
}

// rest tells the store that no letter has come for a while.
func (c *core) rest() {
	if c.tidying == awake {
		c.tidying = tidyDue
	}
}

// maintain does one bounded piece of work, if there is any.
func (c *core) maintain() bool {
	if c.reviewDue || c.index.released >= c.limits.fileSize/4 {
		c.review()
	}
	// A large index is written out less often, so that checkpoints stay a small part of all writes.
	const logPerCheckpoint = 16
	kept := c.limits.spareFiles
	if c.tidying != awake {
		kept = 0
	}
	switch {
	case c.checkpointDue || c.sinceCheckpoint >= max(c.limits.replaySize, logPerCheckpoint*c.checkpointSize):
		c.check(c.checkpoint(nil))
	case c.files.removeSpare(kept):
	case c.sweep.running:
		c.check(c.stepSweep())
	case c.index.spans > c.spanLimit():
		c.startSweep(c.limits.extentSize/smallestPieceShare, 2, noFile)
	case c.tidying == tidyDue:
		c.startTidying()
	case c.tidying == tidySwept:
		c.finishTidying()
	default:
		return false
	}
	return true
}

// spanLimit is the number of extents beyond which small ones are consolidated.
func (c *core) spanLimit() int {
	return c.limits.spans + c.excessSpans + 2*len(c.index.queues) + int(2*c.index.raw/int64(c.limits.extentSize))
}

// crowded reports whether commits must wait for consolidation, which they would otherwise outrun.
func (c *core) crowded() bool {
	return c.sweep.running && c.index.spans > c.spanLimit()+c.limits.spans/4
}

// usage is how the log's files are used.
type usage struct {
	dead, wasted int64 // bytes in files that are dead, and dead bytes in those that are sparse
	liveFiles    int
}

func (c *core) survey() (u usage) {
	for _, s := range c.files.segments {
		if c.files.dead(s) {
			u.dead += max(s.size, 1)
		} else if s != c.files.active {
			if u.liveFiles++; c.sparse(s) {
				u.wasted += s.size - s.live
			}
		}
	}
	return u
}

// sparse reports whether copying what is live in a file frees more than it writes.
func (c *core) sparse(s *segment) bool {
	return s.live < s.size/2 && (s != c.files.active || s.size-s.live > c.limits.idleWaste)
}

// review frees space while the store is busy. Files that are being drained in order die by
// themselves, so sparse ones are left alone until they waste a good deal.
func (c *core) review() {
	c.reviewDue, c.index.released = false, 0
	u := c.survey()
	if u.dead >= int64(c.limits.spareFiles-1)*c.limits.fileSize {
		c.checkpointDue = true
	}
	if u.wasted > max(c.limits.waste, c.index.raw/4) && !c.sweep.running {
		c.startSweep(0, 0, c.sparse)
	}
	if u.liveFiles >= reserveFrom && !c.reserved {
		c.setReserve(true)
	}
}

// startTidying moves what lies in sparse files or in many small pieces.
func (c *core) startTidying() {
	const smallShare, fewestPieces = 16, 8
	if c.unmarked {
		if c.check(c.commit(true)); c.stall != nil {
			return
		}
		c.unmarked = false
	}
	if s := c.files.active; s != nil && c.sparse(s) {
		c.files.seal()
	}
	c.startSweep(c.limits.extentSize/smallShare, fewestPieces, c.sparse)
	c.sweep.tidying = true
}

func (c *core) finishTidying() {
	u := c.survey()
	if u.dead > 0 {
		c.checkpointDue = true
		return
	}
	c.setReserve(u.liveFiles >= reserveFrom)
	c.tidying, c.excessSpans = tidy, 0
	c.files.closeReaders()
	c.files.setBuffer(disk.BlockSize)
	c.batch, c.loader = batch{files: &c.files}, loader{}
}
