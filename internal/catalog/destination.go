package catalog

import (
	"sync/atomic"

	"leveret.example/leveret/matcher"
)

// Destination is the queue or the exchange that a binding leads to.
type Destination struct {
	queue    *Queue
	exchange *Exchange
	slot     slot
	incoming matcher.Map[Binding]
	applied  atomic.Pointer[Applied]
}

func (d *Destination) name() string {
	if d.queue != nil {
		return d.queue.Name
	}
	return d.exchange.Name
}

func (d *Destination) kind() string {
	if d.queue != nil {
		return KindQueue
	}
	return KindExchange
}

// identity tells a queue from an exchange of the same name, and survives a restart.
func (d *Destination) identity() string { return d.kind() + " " + d.name() }

func (d *Destination) durable() bool {
	if d.queue != nil {
		return d.queue.Durable
	}
	return d.exchange.Durable
}

// retire drops the bindings that lead to a removed destination, and frees its slot.
func (c *Catalog) retire(d *Destination) {
	c.noteIfFederated(d)
	for b := range values(&d.incoming) {
		b.detach()
	}
	c.slots.free = append(c.slots.free, d.slot.index)
}

// slot is a dense index, for the tables that each shard keeps. Indexes are reused; serials only rise.
type slot struct {
	index  int
	serial uint64
}

type slots struct {
	free   []int
	count  int
	serial uint64
}

func (s *slots) take() slot {
	s.serial++
	if last := len(s.free) - 1; last >= 0 {
		index := s.free[last]
		s.free = s.free[:last]
		return slot{index, s.serial}
	}
	s.count++
	return slot{s.count - 1, s.serial}
}
