package ids

import (
	"cmp"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestIndexAgreesWithASortedList(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var index Index[uint64]
		var model []Range
		overlaps := func(r Range) func(Range) bool {
			return func(other Range) bool { return !other.Intersect(r).Empty() }
		}
		t.Repeat(map[string]func(*rapid.T){
			"insert": func(t *rapid.T) {
				if r := drawRange(t, 0).Limit(20); !r.Empty() && !slices.ContainsFunc(model, overlaps(r)) {
					index.Insert(r, r.First)
					model = append(model, r)
					slices.SortFunc(model, func(a, b Range) int { return cmp.Compare(a.First, b.First) })
				}
			},
			"remove the odd": func(t *rapid.T) {
				if r := drawRange(t, 0); !r.Empty() {
					index.Filter(r, func(span *Span[uint64]) bool { return span.Value%2 == 0 })
					model = slices.DeleteFunc(model, func(other Range) bool { return overlaps(r)(other) && other.First%2 == 1 })
				}
			},
			"": func(t *rapid.T) {
				var got []Range
				for span := range index.Overlapping(Everything) {
					got = append(got, span.Range)
				}
				if !slices.Equal(got, model) || index.Len() != len(model) {
					t.Fatalf("holds %v (%d), want %v", got, index.Len(), model)
				}
				if last := index.Last(); len(model) > 0 && last.Range != model[len(model)-1] {
					t.Fatalf("the last is %v, in %v", last.Range, model)
				}
				id := drawRange(t, 0).First
				span, at := index.At(id), slices.IndexFunc(model, overlaps(One(id)))
				if (span != nil) != (at >= 0) || span != nil && span.Value != model[at].First {
					t.Fatalf("At(%d) = %v, in %v", id, span, model)
				}
			},
		})
	})
}

func TestIndexStaysSmallBehindOneOldSpan(t *testing.T) {
	var index Index[int]
	index.Insert(One(0), 0)
	index.Insert(One(1), 0)
	for id := uint64(2); id < 100_000; id++ {
		index.Insert(One(id), 0)
		index.Filter(One(id-1), func(*Span[int]) bool { return false })
	}
	if cap(index.spans) > 16 {
		t.Errorf("room for %d spans to hold %d", cap(index.spans), index.Len())
	}
}
