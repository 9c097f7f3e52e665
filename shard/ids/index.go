package ids

import (
	"iter"
	"slices"
)

// keptCapacity is the most room that an index keeps beyond four times what it holds.
const keptCapacity = 1024

// Span is a range of ids and what belongs to them.
type Span[T any] struct {
	Range
	Value   T
	removed bool
}

// Index holds spans that do not overlap, in order. Adding at the end and removing anywhere take
// constant time on average. The zero value is empty. A *Span is valid until the next change.
type Index[T any] struct {
	spans []Span[T] // a removed span keeps its range, for the search, until it is swept
	head  int       // every span before it is removed
	count int
}

// Len returns the number of spans.
func (x *Index[T]) Len() int { return x.count }

// search returns the position of the first span that ends after id.
func (x *Index[T]) search(id uint64) int {
	low, high := x.head, len(x.spans)
	if low < high && x.spans[low].End > id {
		return low
	}
	for low < high {
		if middle := int(uint(low+high) >> 1); x.spans[middle].End <= id {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low
}

// At returns the span that holds id, or nil.
func (x *Index[T]) At(id uint64) *Span[T] {
	if i := x.search(id); i < len(x.spans) && x.spans[i].First <= id && !x.spans[i].removed {
		return &x.spans[i]
	}
	return nil
}

// Last returns the highest span, or nil. Its End may be raised.
func (x *Index[T]) Last() *Span[T] {
	if x.count == 0 {
		return nil
	}
	return &x.spans[len(x.spans)-1]
}

// Insert adds a span that overlaps no other.
func (x *Index[T]) Insert(r Range, value T) {
	span := Span[T]{Range: r, Value: value}
	if last := x.Last(); last == nil || last.End <= r.First {
		x.spans = append(x.spans, span)
	} else {
		from := x.search(r.First)
		to := from
		for to < len(x.spans) && x.spans[to].First < r.End {
			to++
		}
		if to == x.head && x.head > 0 { // reuse the room in front
			x.head--
			from--
		}
		x.spans = slices.Replace(x.spans, from, to, span)
	}
	x.count++
}

// Overlapping yields the spans that share an id with r.
func (x *Index[T]) Overlapping(r Range) iter.Seq[*Span[T]] {
	return func(yield func(*Span[T]) bool) {
		for i := x.search(r.First); i < len(x.spans) && x.spans[i].First < r.End; i++ {
			if !x.spans[i].removed && !yield(&x.spans[i]) {
				return
			}
		}
	}
}

// Filter calls keep on each span that shares an id with r, and removes those it returns false for.
func (x *Index[T]) Filter(r Range, keep func(*Span[T]) bool) {
	for span := range x.Overlapping(r) {
		if !keep(span) {
			*span = Span[T]{Range: span.Range, removed: true}
			x.count--
		}
	}
	x.sweep()
}

// sweep leaves no removed span at either end, and at most about as many as live ones.
func (x *Index[T]) sweep() {
	for len(x.spans) > x.head && x.spans[len(x.spans)-1].removed {
		x.spans = x.spans[:len(x.spans)-1]
	}
	for x.head < len(x.spans) && x.spans[x.head].removed {
		x.head++
	}
	if len(x.spans) > 2*x.count {
		x.spans, x.head = slices.DeleteFunc(x.spans, func(s Span[T]) bool { return s.removed }), 0
		if cap(x.spans) > 4*x.count+keptCapacity {
			x.spans = append([]Span[T](nil), x.spans...)
		}
	}
}
