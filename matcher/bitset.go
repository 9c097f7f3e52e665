package matcher

import "sync/atomic"

// bitset is a sparse set of cells of a headerIndex. It keeps only words that have a bit set, in the
// order of their blocks.
type bitset struct {
	words      list[bitsetWord]
	emptyWords int // the writer's
}

// bitsetWord has a bit for each row of one column.
type bitsetWord struct {
	block, column uint32
	rows          atomic.Uint64
}

// add sets a row's bit. No word of the set may belong to a later block.
func (s *bitset) add(block, column uint32, row uint64) {
	words := s.words.load()
	for i := len(words) - 1; i >= 0 && words[i].block == block; i-- {
		if words[i].column == column {
			if words[i].rows.Or(row) == 0 {
				s.emptyWords--
			}
			return
		}
	}
	s.words.extend(func(w *bitsetWord) {
		w.block, w.column = block, column
		w.rows.Store(row)
	})
}

// remove clears a row's bit, which is set, in a set with one word per block.
func (s *bitset) remove(block uint32, row uint64) {
	words := s.words.load()
	if wordsOfBlock(words, block)[0].rows.And(^row) == row {
		s.emptyWords++
	}
	if 2*s.emptyWords <= len(words) {
		return
	}
	kept := make([]bitsetWord, 0, len(words)-s.emptyWords)
	for i := range words {
		if words[i].rows.Load() != 0 {
			kept = append(kept, words[i:i+1]...)
		}
	}
	s.words.store(kept)
	s.emptyWords = 0
}

// wordsOfBlock searches by hand because the slices package would copy words as they change.
func wordsOfBlock(words []bitsetWord, block uint32) []bitsetWord {
	start := 0
	for limit := len(words); start < limit; {
		if middle := (start + limit) / 2; words[middle].block < block {
			start = middle + 1
		} else {
			limit = middle
		}
	}
	end := start
	for end < len(words) && words[end].block == block {
		end++
	}
	return words[start:end]
}
