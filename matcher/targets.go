package matcher

import "sync/atomic"

// targetList is a linked list that readers walk while the writer changes it. A removed link keeps
// its successor and is never reused, so a reader that stands on it still reaches the rest.
type targetList[T any] struct {
	first atomic.Pointer[link[T]]
}

type link[T any] struct {
	next     atomic.Pointer[link[T]]
	target   *T
	referrer *atomic.Pointer[link[T]] // what points at this link; the writer's
}

func (l *targetList[T]) add(b *Binding[T]) {
	b.link = &link[T]{target: b.Target, referrer: &l.first}
	if next := l.first.Load(); next != nil {
		next.referrer = &b.link.next
		b.link.next.Store(next)
	}
	l.first.Store(b.link)
}

// unlink takes the binding off whichever list it is on.
func (b *Binding[T]) unlink() {
	next := b.link.next.Load()
	if next != nil {
		next.referrer = b.link.referrer
	}
	b.link.referrer.Store(next)
	b.link = nil
}

func (l *targetList[T]) isEmpty() bool { return l.first.Load() == nil }

func (l *targetList[T]) appendTo(dst []*T) []*T {
	for at := l.first.Load(); at != nil; at = at.next.Load() {
		dst = append(dst, at.target)
	}
	return dst
}
