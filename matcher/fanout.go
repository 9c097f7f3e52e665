package matcher

import "leveret.example/leveret/frame"

// NewFanout returns a matcher in which every binding matches every message.
func NewFanout[T any]() Matcher[T] { return new(fanout[T]) }

type fanout[T any] struct {
	targets targetList[T]
}

func (f *fanout[T]) Bind(b *Binding[T]) { f.targets.add(b) }

func (f *fanout[T]) Unbind(b *Binding[T]) { b.unlink() }

func (f *fanout[T]) Match(dst []*T, _ []byte, _ frame.Properties, _ *Scratch) []*T {
	return f.targets.appendTo(dst)
}
