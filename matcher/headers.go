package matcher

import (
	"sync/atomic"

	"leveret.example/leveret/frame"
)

// NewHeaders returns a matcher that compares a message's headers with the bindings' arguments.
// Those must have passed [CheckHeadersBinding].
func NewHeaders[T any]() Matcher[T] { return new(headers[T]) }

type headers[T any] struct {
	index  atomic.Pointer[headerIndex[T]] // nil while nothing is bound
	roster roster[T]
}

func (h *headers[T]) Bind(b *Binding[T]) {
	h.roster.add(b)
	if index := h.index.Load(); index != nil {
		index.add(b)
	} else {
		h.rebuild()
	}
}

func (h *headers[T]) Unbind(b *Binding[T]) {
	h.index.Load().remove(b)
	if h.roster.remove(b) {
		h.rebuild()
	}
}

func (h *headers[T]) rebuild() {
	if len(h.roster.bindings) == 0 {
		h.index.Store(nil)
		return
	}
	fresh := new(headerIndex[T])
	for _, b := range h.roster.bindings {
		fresh.add(b)
	}
	h.index.Store(fresh)
}

func (h *headers[T]) Match(dst []*T, _ []byte, properties frame.Properties, scratch *Scratch) []*T {
	if index := h.index.Load(); index != nil {
		return index.match(dst, properties.Headers(), &scratch.headers)
	}
	return dst
}
