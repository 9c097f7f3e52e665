package matcher

import (
	"strings"
	"sync/atomic"

	"leveret.example/leveret/frame"
)

// NewTopic returns a matcher whose binding keys are patterns of words separated by dots, in which
// "*" stands for one word and "#" for zero or more. A word may be empty; the empty key has no words.
func NewTopic[T any]() Matcher[T] { return new(topic[T]) }

type topic[T any] struct {
	trie   atomic.Pointer[trie[T]] // nil while nothing is bound
	roster roster[T]
}

func (t *topic[T]) Bind(b *Binding[T]) {
	t.roster.add(b)
	current, needed := t.trie.Load(), wordCount(b.Key)
	switch {
	case current == nil:
		t.rebuild(needed)
	case current.hasRoomFor(needed):
		current.add(b)
	default:
		t.rebuild(current.size + needed)
	}
}

func (t *topic[T]) Unbind(b *Binding[T]) {
	b.unlink()
	if !t.roster.remove(b) {
		return
	}
	words := 0
	for _, live := range t.roster.bindings {
		words += wordCount(live.Key)
	}
	t.rebuild(min(words, t.trie.Load().size))
}

// rebuild compiles the live bindings, which need at most maxNodes, into a new trie.
func (t *topic[T]) rebuild(maxNodes int) {
	if len(t.roster.bindings) == 0 {
		t.trie.Store(nil)
		return
	}
	// Room for a node per binding keeps rebuilds rare even when most bindings share a pattern.
	fresh := newTrie[T](max(maxNodes, len(t.roster.bindings)))
	for _, b := range t.roster.bindings {
		fresh.add(b)
	}
	t.trie.Store(fresh)
}

func (t *topic[T]) Match(dst []*T, key []byte, _ frame.Properties, scratch *Scratch) []*T {
	if current := t.trie.Load(); current != nil {
		return current.match(dst, key, &scratch.topic)
	}
	return dst
}

func wordCount(pattern string) int {
	if pattern == "" {
		return 0
	}
	return strings.Count(pattern, ".") + 1
}
