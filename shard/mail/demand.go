package mail

import "sync/atomic"

// Demand is how a federated queue tells its links that it has idle consumers and no messages.
// The queue's shard sets it, and any goroutine may read it.
type Demand struct{ current atomic.Pointer[demandState] }

type demandState struct {
	wanted   bool
	outdated chan struct{}
}

// NewDemand returns that of a queue that wants nothing.
func NewDemand() *Demand {
	d := new(Demand)
	d.current.Store(&demandState{outdated: make(chan struct{})})
	return d
}

// Set never waits.
func (d *Demand) Set(wanted bool) {
	if d.current.Load().wanted != wanted {
		close(d.current.Swap(&demandState{wanted, make(chan struct{})}).outdated)
	}
}

// Get returns whether the queue wants messages, and a channel that closes when that changes.
func (d *Demand) Get() (wanted bool, outdated <-chan struct{}) {
	state := d.current.Load()
	return state.wanted, state.outdated
}
