// Package ids holds the sets and indexes of message ids and delivery tags. Their size follows
// how irregular the ids are, not how many there are.
package ids

import "math"

// Range is the ids from First up to, and not including, End.
type Range struct{ First, End uint64 }

// Everything holds every id.
var Everything = Range{0, math.MaxUint64}

// One returns the range that holds only id.
func One(id uint64) Range { return Range{id, id + 1} }

// Len returns the number of ids.
func (r Range) Len() uint64 { return r.End - r.First }

// Empty reports whether the range holds no id.
func (r Range) Empty() bool { return r.First >= r.End }

// Intersect returns the ids that both ranges hold.
func (r Range) Intersect(other Range) Range {
	first := max(r.First, other.First)
	return Range{first, max(first, min(r.End, other.End))}
}

// Limit returns at most the first n ids.
func (r Range) Limit(n uint64) Range { return Range{r.First, r.First + min(r.Len(), n)} }

// Append adds r to a list, growing the last range when r follows on from it.
func Append(list []Range, r Range) []Range {
	if n := len(list); n > 0 && list[n-1].End == r.First {
		list[n-1].End = r.End
		return list
	}
	return append(list, r)
}
