package matcher

import "sync/atomic"

// list is a slice that the writer appends to while readers use the part they have loaded.
type list[E any] struct {
	items atomic.Pointer[[]E]
}

func (l *list[E]) load() []E {
	if items := l.items.Load(); items != nil {
		return *items
	}
	return nil
}

func (l *list[E]) store(items []E) { l.items.Store(&items) }

// extend adds a zero element, lets fill set it before readers can see it, and returns its index.
func (l *list[E]) extend(fill func(*E)) int {
	items := l.load()
	index := len(items)
	items = extended(items, index+1)
	fill(&items[index])
	l.store(items)
	return index
}
