package shard

import "sync/atomic"

// activity lets one watcher sleep for as long as every shard does.
type activity struct {
	awaited atomic.Pointer[chan struct{}]
}

// NextTurn returns a channel that is closed when any shard next works. It replaces the last one.
func (a *activity) NextTurn() <-chan struct{} {
	turn := make(chan struct{})
	a.awaited.Store(&turn)
	return turn
}

// noteTurn only reads, unless it is the first since NextTurn.
func (a *activity) noteTurn() {
	if turn := a.awaited.Load(); turn != nil && a.awaited.CompareAndSwap(turn, nil) {
		close(*turn)
	}
}
