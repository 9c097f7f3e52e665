package matcher

import (
	"math/bits"

	"leveret.example/leveret/frame"
)

// searchCost is roughly how many words of a bitset can be scanned in the time of one search.
const searchCost = 16

// headersScratch is the state of one match against a headerIndex.
type headersScratch struct {
	fields     idSet
	terms      []*term // two for each member of fields, its presence and its value; nil if unused
	value      []byte
	candidates []candidate
	covered    []uint64 // by column; meaningful only in the candidates' cells
}

// candidate is the rows of one block that a term anchors.
type candidate struct {
	block uint32
	rows  uint64
}

func (x *headerIndex[T]) match(dst []*T, headers frame.Table, s *headersScratch) []*T {
	x.findTerms(headers, s)
	s.candidates = appendCandidates(s.candidates[:0], &x.always)
	for _, t := range s.terms {
		if t != nil {
			s.candidates = appendCandidates(s.candidates, t)
		}
	}

	// Loaded after the anchors, the columns hold every candidate's whole row.
	columns := x.columns.load()
	s.covered = extended(s.covered, len(columns))
	covered := s.covered[:len(columns)]
	for _, c := range s.candidates {
		for at := int(c.block) + 1; at < len(columns) && columns[at].required.Load()&c.rows != 0; at++ {
			covered[at] = 0
		}
	}
	for i, t := range s.terms {
		if t != nil {
			coverCandidates(covered, t.others.words.load(), s.candidates)
			s.terms[i] = nil // or an idle reader would keep a replaced index alive
		}
	}
	for _, c := range s.candidates {
		rows := c.rows
		for at := int(c.block) + 1; at < len(columns); at++ {
			required := columns[at].required.Load() & c.rows
			if required == 0 {
				break // rows fill their columns from the left
			}
			rows &^= required &^ covered[at]
		}
		for ; rows != 0; rows &= rows - 1 {
			if target := columns[c.block].targets[bits.TrailingZeros64(rows)].Load(); target != nil {
				dst = append(dst, target)
			}
		}
	}
	return dst
}

// findTerms looks the headers up. Of several with one name, the last counts, as in RabbitMQ.
func (x *headerIndex[T]) findTerms(headers frame.Table, s *headersScratch) {
	s.fields.reset()
	s.terms = s.terms[:0]
	for len(headers) > 0 {
		name, value, rest, _ := headers.Next()
		headers = rest
		f := x.fields.Get(name)
		if f == nil {
			continue
		}
		position, added := s.fields.add(f.id)
		if added {
			s.terms = append(s.terms, &f.present, nil)
		}
		s.value = appendMessageValue(s.value[:0], value)
		s.terms[2*position+1] = f.values.Get(s.value)
	}
}

func appendCandidates(candidates []candidate, t *term) []candidate {
	words := t.anchors.words.load()
	for i := range words {
		candidates = append(candidates, candidate{words[i].block, words[i].rows.Load()})
	}
	return candidates
}

// coverCandidates marks a term's cells. For a term that is far more common than the candidates, it
// marks only those in the candidates' blocks.
func coverCandidates(covered []uint64, words []bitsetWord, candidates []candidate) {
	if len(words) <= searchCost*len(candidates) {
		cover(covered, words)
		return
	}
	for _, c := range candidates {
		cover(covered, wordsOfBlock(words, c.block))
	}
}

func cover(covered []uint64, words []bitsetWord) {
	for i := range words {
		// The writer may have added columns since the match began.
		if w := &words[i]; int(w.column) < len(covered) {
			covered[w.column] |= w.rows.Load()
		}
	}
}
