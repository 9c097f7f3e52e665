package bench

import "math/bits"

const (
	pageWords   = 64
	pageNumbers = 64 * pageWords
)

type page struct {
	words [pageWords]uint64
	count int
}

// sequenceSet is a set of sequence numbers that stays small while it is nearly a prefix of them.
type sequenceSet struct {
	floor uint64           // pages below this are full and forgotten
	pages map[uint64]*page // nil stands for a full page
	spare *page
	count uint64
	end   uint64 // one past the highest member
}

// add inserts a range and returns how many of its numbers are new.
func (s *sequenceSet) add(first, count uint64) (added uint64) {
	s.end = max(s.end, first+count)
	for count > 0 {
		span := min(count, pageNumbers-first%pageNumbers)
		added += s.addToPage(first/pageNumbers, first%pageNumbers, span)
		first, count = first+span, count-span
	}
	s.count += added
	return added
}

func (s *sequenceSet) addToPage(index, first, count uint64) uint64 {
	p, full := s.page(index)
	if full {
		return 0
	}
	if p == nil {
		p = s.newPage(index)
	}
	before := p.count
	for count > 0 {
		span := min(count, 64-first%64)
		mask := lowBits(span) << (first % 64)
		p.count += bits.OnesCount64(mask &^ p.words[first/64])
		p.words[first/64] |= mask
		first, count = first+span, count-span
	}
	if p.count == pageNumbers {
		s.retire(index, p)
	}
	return uint64(p.count - before)
}

func lowBits(count uint64) uint64 { return 1<<count - 1 }

func (s *sequenceSet) page(index uint64) (p *page, full bool) {
	p, present := s.pages[index]
	return p, index < s.floor || present && p == nil
}

func (s *sequenceSet) newPage(index uint64) *page {
	if s.pages == nil {
		s.pages = map[uint64]*page{}
	}
	p := s.spare
	if p == nil {
		p = new(page)
	}
	*p, s.spare, s.pages[index] = page{}, nil, p
	return p
}

func (s *sequenceSet) retire(index uint64, p *page) {
	s.pages[index], s.spare = nil, p
	for {
		if _, full := s.page(s.floor); !full {
			return
		}
		delete(s.pages, s.floor)
		s.floor++
	}
}

// missing counts the numbers below end that are in neither set.
func (s *sequenceSet) missing(other *sequenceSet, end uint64) (count uint64) {
	for index := max(s.floor, other.floor); index*pageNumbers < end; index++ {
		mine, mineFull := s.page(index)
		theirs, theirsFull := other.page(index)
		if mineFull || theirsFull {
			continue
		}
		for word, first := 0, index*pageNumbers; word < pageWords && first < end; word, first = word+1, first+64 {
			count += uint64(bits.OnesCount64(lowBits(min(64, end-first)) &^ mine.word(word) &^ theirs.word(word)))
		}
	}
	return count
}

func (p *page) word(index int) uint64 {
	if p == nil {
		return 0
	}
	return p.words[index]
}
