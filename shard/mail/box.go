package mail

import (
	"iter"
	"sync/atomic"
)

// Box takes letters from any goroutine without a lock, and gives them to one reader in the order
// posted. Posting never waits: what bounds a box is the credit that its senders need.
// The zero value is empty.
type Box struct {
	newest atomic.Pointer[Letter]
	_      [56]byte // the reader's field gets a cache line of its own
	taken  *Letter
}

// Post adds a letter.
func (b *Box) Post(l *Letter) {
	for {
		l.next = b.newest.Load()
		if b.newest.CompareAndSwap(l.next, l) {
			return
		}
	}
}

// Take returns the oldest letter, or nil. Only the reader calls it.
func (b *Box) Take() *Letter {
	if b.taken == nil && b.newest.Load() != nil {
		for l := b.newest.Swap(nil); l != nil; {
			l.next, b.taken, l = b.taken, l, l.next
		}
	}
	l := b.taken
	if l != nil {
		b.taken, l.next = l.next, nil
	}
	return l
}

// Batch yields the letters that have been posted so far, and none that are posted meanwhile.
// Only the reader calls it.
func (b *Box) Batch() iter.Seq[*Letter] {
	return func(yield func(*Letter) bool) {
		for more := !b.Empty(); more; {
			l := b.Take()
			more = b.taken != nil
			if !yield(l) {
				return
			}
		}
	}
}

// Empty reports whether Take would return nil. Only the reader calls it.
func (b *Box) Empty() bool { return b.taken == nil && b.newest.Load() == nil }

// Sender posts a letter to a shard's box and wakes the shard.
type Sender interface {
	Send(shard int, l *Letter)
}
