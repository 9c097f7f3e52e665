package matcher

import (
	"strings"
	"sync/atomic"
)

// word is the id of an interned word of some pattern.
type word uint32

const (
	noWord   word = iota // in no pattern
	starWord             // "*"
	hashWord             // "#"
	firstLiteral
)

// filterBit is the word's bit in a node's children. Literals share bits; wildcards have their own.
func (w word) filterBit() uint64 {
	if w < firstLiteral {
		return 1 << w
	}
	return 1 << (firstLiteral + w%(64-firstLiteral))
}

// nodeID is a node's index in its trie.
type nodeID = uint32

const root nodeID = 0

// trie holds patterns in one hash table of fixed size. A node lies in the slot that its parent and
// word hash to, so one step down touches one place in memory. Nodes are never moved or removed.
type trie[T any] struct {
	nodes    []node[T]
	literals Map[word]
	size     int // nodes in use besides the root; the writer's
}

type node[T any] struct {
	edge     atomic.Uint64 // parent and word; zero while the slot is free
	children atomic.Uint64 // the filter bits of the words that lead on from here
	targets  targetList[T]
}

func edgeOf(parent nodeID, w word) uint64 { return uint64(parent)<<32 | uint64(w) }

func (n *node[T]) word() word { return word(n.edge.Load()) }

func newTrie[T any](maxNodes int) *trie[T] {
	t := &trie[T]{nodes: make([]node[T], slotsFor(maxNodes+1))}
	t.nodes[root].edge.Store(edgeOf(^root, noWord))
	return t
}

func (t *trie[T]) hasRoomFor(nodes int) bool { return t.size+nodes < len(t.nodes)/2 }

// child returns the node that w leads to, or else the free slot where that node belongs.
func (t *trie[T]) child(parent nodeID, w word) (id nodeID, found bool) {
	edge := edgeOf(parent, w)
	for id = nodeID(spread(edge)); ; id++ {
		id &= nodeID(len(t.nodes) - 1)
		if held := t.nodes[id].edge.Load(); held == edge || held == 0 {
			return id, held != 0
		}
	}
}

func (t *trie[T]) add(b *Binding[T]) {
	at := root
	if b.Key != "" {
		for text := range strings.SplitSeq(b.Key, ".") {
			at = t.addChild(at, t.intern(text))
		}
	}
	t.nodes[at].targets.add(b)
}

func (t *trie[T]) addChild(parent nodeID, w word) nodeID {
	id, found := t.child(parent, w)
	if !found {
		// In this order, a reader that sees a wildcard's bit is sure to find its node.
		t.nodes[id].edge.Store(edgeOf(parent, w))
		t.nodes[parent].children.Or(w.filterBit())
		t.size++
	}
	return id
}

func (t *trie[T]) intern(text string) word {
	switch text {
	case "*":
		return starWord
	case "#":
		return hashWord
	}
	if known := t.literals.Get([]byte(text)); known != nil {
		return *known
	}
	w := firstLiteral + word(t.literals.Len())
	t.literals.Set(text, &w)
	return w
}
