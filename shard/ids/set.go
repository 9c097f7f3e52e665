package ids

import (
	"iter"
	"math"
	"math/bits"
	"slices"
)

const (
	wordBits = 64
	allBits  = math.MaxUint64
)

// step gives the value of every bitmap word from its own up to the next step's.
type step struct{ word, bits uint64 }

// Set is a bitmap in which equal neighbouring words are stored once. A range, or a pattern such
// as every other id, takes a few steps however long it is; random ids take two bits each.
// The zero value is empty. Ids stay below 1<<63.
type Set struct {
	steps []step // ascending; neighbours differ; words before the first and from the last are zero
	count uint64
}

// Len returns the number of ids.
func (s *Set) Len() uint64 { return s.count }

// Clone returns an independent copy.
func (s *Set) Clone() Set { return Set{slices.Clone(s.steps), s.count} }

// Add inserts r and returns how many of its ids were new.
func (s *Set) Add(r Range) uint64 {
	added := s.paint(r, allBits)
	s.count += added
	return added
}

// Remove deletes r and returns how many of its ids were present.
func (s *Set) Remove(r Range) uint64 {
	if s.count == 0 {
		return 0
	}
	r.End = min(r.End, s.steps[len(s.steps)-1].word*wordBits)
	removed := s.paint(r, 0)
	s.count -= removed
	return removed
}

// Contains reports whether id is present.
func (s *Set) Contains(id uint64) bool {
	i := s.find(id / wordBits)
	return i >= 0 && s.steps[i].bits>>(id%wordBits)&1 != 0
}

// First returns the lowest unbroken range of members that lies within the given one.
// It is empty when there is none.
func (s *Set) First(within Range) Range {
	first := s.seek(within.First, 0)
	if first >= within.End {
		return Range{within.End, within.End}
	}
	return Range{first, min(within.End, s.seek(first, allBits))}
}

// Ranges yields the members within a range, lowest first. The set may change meanwhile.
func (s *Set) Ranges(within Range) iter.Seq[Range] {
	return func(yield func(Range) bool) {
		for r := s.First(within); !r.Empty() && yield(r); {
			r = s.First(Range{r.End, within.End})
		}
	}
}

// Count returns the number of members within a range.
func (s *Set) Count(within Range) (count uint64) {
	for r := range s.Ranges(within) {
		count += r.Len()
	}
	return count
}

// find returns the index of the step that covers word, or -1 before the first.
func (s *Set) find(word uint64) int {
	low, high := 0, len(s.steps)
	for low < high {
		if middle := int(uint(low+high) >> 1); s.steps[middle].word <= word {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low - 1
}

// seek returns the first member at or after from, or with flip set, the first non-member.
func (s *Set) seek(from, flip uint64) uint64 {
	for i := s.find(from / wordBits); ; i++ {
		word := flip
		if i >= 0 {
			word ^= s.steps[i].bits
		}
		if rest := word >> (from % wordBits); rest != 0 {
			return from + uint64(bits.TrailingZeros64(rest))
		}
		if i+1 == len(s.steps) {
			return math.MaxUint64
		}
		end := s.steps[i+1].word
		if next := from/wordBits + 1; word != 0 && next < end {
			return next*wordBits + uint64(bits.TrailingZeros64(word))
		}
		from = end * wordBits
	}
}

// paint gives r's bits the value that they have in fill, in up to three strokes: the partial
// word at each end and the whole words between.
func (s *Set) paint(r Range, fill uint64) (changed uint64) {
	for first := r.First; first < r.End; {
		word := first / wordBits
		end, mask := word+1, uint64(allBits)<<(first%wordBits)
		if r.End < end*wordBits {
			mask &= 1<<(r.End%wordBits) - 1
		} else if mask == allBits {
			end = r.End / wordBits
		}
		changed += s.paintWords(word, end, mask, fill)
		first = end * wordBits
	}
	return changed
}

func (s *Set) paintWords(word, end, mask, fill uint64) (changed uint64) {
	first, last := s.split(word), s.split(end)
	for i := first; i < last; i++ {
		at := &s.steps[i]
		flipped := (at.bits ^ fill) & mask
		at.bits ^= flipped
		changed += uint64(bits.OnesCount64(flipped)) * (s.steps[i+1].word - at.word)
	}

	var previous uint64
	if first > 0 {
		previous = s.steps[first-1].bits
	}
	kept := first
	for _, at := range s.steps[first : last+1] {
		if at.bits != previous {
			s.steps[kept], previous = at, at.bits
			kept++
		}
	}
	if kept <= last {
		s.steps = append(s.steps[:kept], s.steps[last+1:]...)
	}
	return changed
}

// split makes a step start at word and returns its index.
func (s *Set) split(word uint64) int {
	i := s.find(word)
	added := step{word: word}
	if i >= 0 {
		if s.steps[i].word == word {
			return i
		}
		added.bits = s.steps[i].bits
	}
	s.steps = append(s.steps, added)
	copy(s.steps[i+2:], s.steps[i+1:])
	s.steps[i+1] = added
	return i + 1
}
