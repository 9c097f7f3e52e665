package matcher

import (
	"strings"
	"sync/atomic"
)

// word is the id of an interned word of some pattern.
type word uint32

const (
	noWord   word = iota // the root's
	starWord             // "*"
	hashWord             // "#"
	firstLiteral
)

// filterBit is the word's bit in a node's children. Literals share bits; wildcards have their own.
func (w word) filterBit() uint64 { return 1 << (w % 64) }

// nthLiteral skips the ids whose filter bits are the wildcards'.
func nthLiteral(n word) word {
	const literalBits = 64 - firstLiteral
	return n/literalBits*64 + firstLiteral + n%literalBits
}

// nodeID is a node's index in its trie.
type nodeID = uint32

const root nodeID = 0

// trie holds patterns in one hash table of fixed size. A node lies in the slot that its parent and
// word hash to, so one step down touches one place in memory. Nodes are never moved or removed.
type trie[T any] struct {
	nodes    []node[T]
	literals Map[literal]
	size     int // nodes in use besides the root; the writer's
}

type node[T any] struct {
	edge     atomic.Uint64 // parent and word; zero while the slot is free
	children atomic.Uint64 // the filter bits of the words that lead on from here
	targets  targetList[T]
}

// literal is an interned word. Its filter spares searches below nodes with so many children that
// their own filters are full.
type literal struct {
	word    word
	parents atomic.Uint32 // the bits of the nodes that it follows
}

func parentBit(id nodeID) uint32 { return 1 << (id % 32) }

func (l *literal) mayFollow(parent nodeID, children uint64) bool {
	return children&l.word.filterBit() != 0 && l.parents.Load()&parentBit(parent) != 0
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
			at = t.addChild(at, t.intern(text, at))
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

// intern returns the id of a word, and notes that it follows parent.
func (t *trie[T]) intern(text string, parent nodeID) word {
	switch text {
	case "*":
		return starWord
	case "#":
		return hashWord
	}
	l := t.literals.Get([]byte(text))
	if l == nil {
		l = &literal{word: nthLiteral(word(t.literals.Len()))}
		t.literals.Set(text, l)
	}
	l.parents.Or(parentBit(parent))
	return l.word
}
