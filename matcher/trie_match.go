package matcher

import "bytes"

// topicScratch is the state of a walk down a trie.
type topicScratch struct {
	states   []nodeID // the nodes that the words so far lead to
	previous []nodeID
	finished []nodeID // "#" nodes with no children: they match whatever follows
	looping  bool     // whether states holds a "#" node, which it then does to the end
	entered  idSet    // the "#" nodes entered while looping
}

// match walks all paths at once, a word at a time. A node is in the set of states at most once,
// so no pattern costs more than its length times the key's.
func (t *trie[T]) match(dst []*T, key []byte, s *topicScratch) []*T {
	s.states, s.finished, s.looping = s.states[:0], s.finished[:0], false
	s.entered.reset()
	t.enter(root, s)
	for start := 0; len(key) > 0 && start <= len(key) && len(s.states) > 0; {
		text := key[start:]
		if dot := bytes.IndexByte(text, '.'); dot >= 0 {
			text = text[:dot]
		}
		t.step(text, s)
		start += len(text) + 1
	}
	for _, id := range s.states {
		dst = t.nodes[id].targets.appendTo(dst)
	}
	for _, id := range s.finished {
		dst = t.nodes[id].targets.appendTo(dst)
	}
	return dst
}

// step moves every state over one word of the key.
func (t *trie[T]) step(text []byte, s *topicScratch) {
	var first *node[T]
	lookedUp := false // a word that only wildcards take, often an id, is never hashed
	s.previous, s.states = s.states, s.previous[:0]
	for _, id := range s.previous {
		n := &t.nodes[id]
		if n.word == hashWord {
			s.states = append(s.states, id)
		}
		if !lookedUp && n.literals.Load() != 0 {
			first, lookedUp = t.words.Get(text), true
		}
		if first != nil {
			if next := t.child(id, first); next != root {
				t.enter(next, s)
			}
		}
		if next := n.star.Load(); next != root {
			t.enter(next, s)
		}
	}
}

// enter adds a node to the states, with the "#" nodes that it reaches over zero words.
func (t *trie[T]) enter(id nodeID, s *topicScratch) {
	s.states = append(s.states, id)
	for id = t.nodes[id].hash.Load(); id != root; id = t.nodes[id].hash.Load() {
		// Only a node below another "#" can be reached twice.
		if s.looping {
			if _, added := s.entered.add(id); !added {
				return
			}
		}
		if t.nodes[id].isLeaf() {
			s.finished = append(s.finished, id)
			return
		}
		s.states, s.looping = append(s.states, id), true
	}
}
