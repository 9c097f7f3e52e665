package matcher

import "leveret.example/leveret/frame"

// NewDirect returns a matcher in which a binding matches the messages that have its key.
func NewDirect[T any]() Matcher[T] { return new(direct[T]) }

type direct[T any] struct {
	byKey Map[targetList[T]]
}

func (d *direct[T]) Bind(b *Binding[T]) {
	targets := d.byKey.Get([]byte(b.Key))
	if targets == nil {
		targets = new(targetList[T])
		d.byKey.Set(b.Key, targets)
	}
	targets.add(b)
}

func (d *direct[T]) Unbind(b *Binding[T]) {
	b.unlink()
	if d.byKey.Get([]byte(b.Key)).isEmpty() {
		d.byKey.Delete(b.Key)
	}
}

func (d *direct[T]) Match(dst []*T, key []byte, _ frame.Properties, _ *Scratch) []*T {
	if targets := d.byKey.Get(key); targets != nil {
		return targets.appendTo(dst)
	}
	return dst
}
