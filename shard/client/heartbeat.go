package client

import (
	"errors"
	"time"

	"leveret.example/leveret/frame"
)

const (
	// The timer ticks twice an interval, and a client is dead after two silent intervals.
	ticksPerInterval = 2
	deadAfterTicks   = 2 * ticksPerInterval
	// ticksAlign puts the ticks of many idle connections into the same few wake-ups.
	ticksAlign = 10
)

var (
	errMissedHeartbeats = errors.New("missed heartbeats")
	errHandshakeTimeout = errors.New("the handshake timed out")
)

// heartbeat is what the socket's counters showed at the last tick.
type heartbeat struct {
	interval      time.Duration // zero for none
	read, written uint64
	silentTicks   int
}

func (c *connection) scheduleHeartbeat() {
	tick := c.interval / ticksPerInterval
	if tick == 0 {
		c.timer.Stop()
		return
	}
	c.timer.Reset(time.Until(time.Now().Add(tick).Round(tick / ticksAlign)))
}

func (c *connection) onTimer() {
	switch {
	case c.state < running:
		c.socket.Close(errHandshakeTimeout)
	case c.state > running:
		c.socket.Close(nil)
	default:
		c.beat()
	}
}

func (c *connection) beat() {
	// A client that we are not reading cannot be heard. Our own beats find out if it is gone.
	if c.silentTicks++; c.socket.BytesRead != c.read || c.socket.Paused() {
		c.silentTicks = 0
	}
	if c.silentTicks >= deadAfterTicks {
		c.socket.Close(errMissedHeartbeats)
		return
	}
	if c.socket.BytesWritten == c.written && c.socket.Unsent() == 0 {
		out := c.socket.Output()
		out.B = frame.AppendHeartbeat(out.B)
		c.socket.Flush()
	}
	c.read, c.written = c.socket.BytesRead, c.socket.BytesWritten
	c.scheduleHeartbeat()
}
