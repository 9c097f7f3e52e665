package matcher

import (
	"strings"
	"sync/atomic"
)

// nodeID is a node's index in its trie. The root is nobody's child, so its id also means none.
type nodeID = uint32

const (
	root nodeID = 0
	// hashWord marks the nodes of "#". Those of "*" need no mark.
	hashWord = ^root
)

// trie holds patterns in arrays of fixed size. Nodes are never moved or removed.
//
// A large trie costs what its cache misses cost. So nodes lie in the order of making, which keeps a
// pattern's tail together, and a word is interned as its first node, which for an id is its only one.
type trie[T any] struct {
	nodes []node[T]
	words Map[node[T]]
	// repeats is a hash table, by parent and word, of the nodes that are not their word's first.
	repeats []atomic.Uint32
	size    int // nodes in use besides the root; the writer's
}

type node[T any] struct {
	parent nodeID
	word   nodeID // the first node with the same text

	// Two filters spare searches in repeats.
	literals atomic.Uint32 // the bits of the words that lead on from here
	parents  atomic.Uint32 // in a word's first node, the bits of its repeats' parents

	star, hash atomic.Uint32 // the children that wildcards lead to
	targets    targetList[T]
}

func filterBit(id nodeID) uint32 { return 1 << (id % 32) }

func (n *node[T]) isLeaf() bool { return n.literals.Load()|n.star.Load()|n.hash.Load() == 0 }

func newTrie[T any](maxNodes int) *trie[T] {
	slots := slotsFor(maxNodes + 1)
	return &trie[T]{nodes: make([]node[T], slots/2), repeats: make([]atomic.Uint32, slots)}
}

func (t *trie[T]) hasRoomFor(nodes int) bool { return t.size+nodes < len(t.nodes) }

// child returns the node that a word leads to, given the word's first node.
func (t *trie[T]) child(parent nodeID, first *node[T]) nodeID {
	switch {
	case first.parent == parent:
		return first.word
	case first.parents.Load()&filterBit(parent) == 0, t.nodes[parent].literals.Load()&filterBit(first.word) == 0:
		return root
	}
	id, _ := t.findRepeat(parent, first.word)
	return id
}

// findRepeat returns a node and its slot, or else the free slot where it belongs.
func (t *trie[T]) findRepeat(parent, word nodeID) (id nodeID, slot *atomic.Uint32) {
	for i := spread(uint64(parent)<<32 | uint64(word)); ; i++ {
		slot = &t.repeats[i&uint64(len(t.repeats)-1)]
		if id = slot.Load(); id == root || t.nodes[id].parent == parent && t.nodes[id].word == word {
			return id, slot
		}
	}
}

func (t *trie[T]) add(b *Binding[T]) {
	at := root
	if b.Key != "" {
		for text := range strings.SplitSeq(b.Key, ".") {
			at = t.addChild(at, text)
		}
	}
	t.nodes[at].targets.add(b)
}

func (t *trie[T]) addChild(parent nodeID, text string) nodeID {
	from := &t.nodes[parent]
	switch text {
	case "*":
		return t.fill(&from.star, parent, root)
	case "#":
		return t.fill(&from.hash, parent, hashWord)
	}
	first := t.words.Get([]byte(text))
	if first == nil {
		first = &t.nodes[t.newNode(parent, nodeID(t.size+1))]
		t.words.Set(text, first)
	}
	from.literals.Or(filterBit(first.word))
	if first.parent == parent {
		return first.word
	}
	first.parents.Or(filterBit(parent))
	_, slot := t.findRepeat(parent, first.word)
	return t.fill(slot, parent, first.word)
}

// fill returns the node that a slot names, and first makes it if there is none.
func (t *trie[T]) fill(slot *atomic.Uint32, parent, word nodeID) nodeID {
	if slot.Load() == root {
		slot.Store(t.newNode(parent, word))
	}
	return slot.Load()
}

// newNode sets the plain fields, which readers may read once they have been shown the node.
func (t *trie[T]) newNode(parent, word nodeID) nodeID {
	t.size++
	t.nodes[t.size].parent, t.nodes[t.size].word = parent, word
	return nodeID(t.size)
}
