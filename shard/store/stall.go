package store

import (
	"errors"
	"syscall"
	"time"
)

const (
	firstRetry = 10 * time.Millisecond
	lastRetry  = 500 * time.Millisecond

	// reserveFile holds the room to empty one sparse file on a full disk. It is there only while
	// live messages lie in at least reserveFrom files.
	reserveFile = "reserve"
	reserveFrom = 3
)

// check stalls the store if a write has failed.
func (c *core) check(err error) {
	if err != nil && c.stall == nil {
		c.stall = err
		c.Logger.Error("cannot write: nothing is confirmed until the disk works again", "error", err)
		c.Stalled(err)
	}
}

// failing reports whether retry should be called, after retryDelay.
func (c *core) failing() bool { return c.stall != nil || len(c.postponed) > 0 }

// retry tries again what the disk refused, after freeing all the space that it can.
func (c *core) retry() {
	c.fetches, c.postponed = append(c.fetches, c.postponed...), nil
	c.retryDelay = min(2*c.retryDelay, lastRetry)
	if c.stall == nil {
		return
	}
	freeErr := c.freeSpace()
	err := c.commit(true)
	if freeErr == nil && errors.Is(err, syscall.ENOSPC) && c.squeeze() {
		err = c.commit(true)
	}
	if freeErr == nil && err == nil {
		c.stall, c.retryDelay = nil, firstRetry
		c.Logger.Info("the disk works again")
		c.Stalled(nil)
	}
}

// freeSpace works on a full disk, since a checkpoint overwrites room that it already has. That
// also makes the tombstones durable.
func (c *core) freeSpace() (err error) {
	c.files.removeSpares()
	if c.survey().dead > 0 || len(c.tombstones) > 0 || len(c.syncs) > 0 || c.checkpointDue {
		err = c.checkpoint(nil)
		c.files.removeSpares()
	}
	return err
}

// squeeze spends the reserve on emptying the sparsest file, and reports whether that worked.
// Otherwise a few messages in each file would keep a drained disk full.
func (c *core) squeeze() bool {
	var sparsest *segment
	for _, s := range c.files.inOrder() {
		if c.sparse(s) && s.size >= c.limits.fileSize && (sparsest == nil || s.live < sparsest.live) {
			sparsest = s
		}
	}
	if sparsest == nil {
		return false
	}
	c.setReserve(false)
	defer c.setReserve(true)
	c.startSweep(0, 0, func(s *segment) bool { return s == sparsest })
	for c.sweep.running {
		if c.stepSweep() != nil {
			return false
		}
	}
	return c.freeSpace() == nil
}

// setReserve does its best: a store without a reserve merely lacks a last resort.
func (c *core) setReserve(wanted bool) {
	if !wanted {
		c.reserved = false
		c.files.remove(reserveFile)
	} else if file, err := c.files.disk.Create(c.files.path(reserveFile)); err == nil {
		size := c.limits.fileSize * 3 / 4
		c.reserved = grow(file, size) >= size
		file.Close()
	}
}
