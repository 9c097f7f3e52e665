package client

import (
	"leveret.example/leveret/frame"
	"leveret.example/leveret/shard/budget"
)

const (
	// maxUnsentReplies is how much a client may ask for without reading the answers.
	// Deliveries do not count: credit bounds them, and a client may well write before it reads.
	maxUnsentReplies = 32 << 20
	// lowWater is the unsent output below which consumers get their credit back.
	lowWater = 128 << 10
)

// publishWindows are the bytes that a shard's connections may have published and not had taken.
var publishWindows = budget.Budget{Total: 4 << 20, Least: 8 << 10, Most: 2 << 20}

// throttle is the reasons for not reading a connection.
type throttle struct {
	stalledOn     *channel // the next frame is for this one, which was busy
	publisher     budget.Member
	publishWindow int
	inFlight      int
	unsentReplies int
	blocked       bool // it published during an alarm

	creditors []*consumer // those owed credit once the output has drained
}

func (c *connection) updatePause() {
	if c.stalledOn != nil && !c.stalledOn.busy() {
		c.stalledOn = nil
	}
	pause := c.state == draining && !c.drained ||
		c.state == running && (c.stalledOn != nil || c.inFlight > c.publishWindow || c.unsentReplies > maxUnsentReplies || c.blocked)
	if pause == c.socket.Paused() {
		return
	}
	if pause {
		c.socket.Pause()
	} else {
		c.socket.Resume()
	}
}

// countPublished also keeps reads within the window, since what has been read is held too.
func (c *connection) countPublished(size int) {
	c.inFlight += size
	c.publishWindow = c.host.publishWindows.Share(&c.publisher, c.host.now)
	c.socket.LimitReads(c.publishWindow)
}

func (c *connection) countReply(size int) {
	c.unsentReplies += size
	c.updatePause()
}

func (c *connection) block(reason string) {
	c.blocked = true
	c.updatePause()
	if c.can("connection.blocked") {
		c.send(0, frame.ConnectionBlocked{Reason: reason})
	}
}

func (c *connection) unblock() {
	if c.blocked && c.state == running && c.can("connection.blocked") {
		c.send(0, frame.ConnectionUnblocked{})
	}
	c.blocked = false
	c.updatePause()
}

// Sent lets go on whatever was waiting for the output to drain.
func (c *connection) Sent() {
	unsent := c.socket.Unsent()
	c.unsentReplies = min(c.unsentReplies, unsent)
	c.updatePause()
	if unsent < lowWater {
		for _, owed := range c.creditors {
			owed.returnCredit()
		}
		clear(c.creditors)
		c.creditors = c.creditors[:0]
	}
}
