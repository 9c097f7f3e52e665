// Package shard is one core's world: an event loop that owns some connections and some queues,
// and the mailboxes that join the shards of a node.
package shard

import (
	"time"

	"leveret.example/leveret/netpoll"
	"leveret.example/leveret/shard/client"
	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/queue"
)

// roundsPerWork lets a publish become a delivery, and its confirm come back, within one turn.
const roundsPerWork = 2

// keeper takes the letters to queues: the queues themselves, or in a cluster, their replicas.
type keeper interface {
	SetTime(now int64)
	Handle(*mail.Letter)
	EndBatch()
	NextWakeup() int64
}

// shard is the worker of its loop.
type shard struct {
	box     mail.Box
	group   *Group
	loop    *netpoll.Loop
	clients *client.Host
	queues  *queue.Host
	keeper  keeper
	cluster

	timer   *netpoll.Timer
	timerAt int64 // zero when it is not set
}

// Work handles the letters that have come, and those that they send to this shard.
func (s *shard) Work() {
	s.group.noteTurn()
	for round := 0; round < roundsPerWork && !s.Idle(); round++ {
		s.handleBatch()
	}
	if s.queues.SweepDue() {
		s.queues.Sweep()
		// An idle shard's queues may be what holds the memory.
		for _, other := range s.group.shards {
			other.loop.Wake()
		}
	}
}

func (s *shard) handleBatch() {
	now := netpoll.Now()
	s.keeper.SetTime(now)
	for l := range s.box.Batch() {
		if l.ForQueue() {
			s.keeper.Handle(l)
		} else {
			s.clients.Handle(l, now)
		}
	}
	s.runErrands()
	s.keeper.EndBatch()
	if at := s.keeper.NextWakeup(); at != 0 && (s.timerAt == 0 || at < s.timerAt) {
		s.timerAt = at
		s.timer.Reset(time.Duration(at-now) * time.Millisecond)
	}
}

func (s *shard) onTimer() {
	s.timerAt = 0
	s.handleBatch()
}

// Idle reports whether nothing waits.
func (s *shard) Idle() bool { return s.box.Empty() && len(s.errands) == 0 }
