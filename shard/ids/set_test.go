package ids

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

const universe = 700

func drawRange(t *rapid.T, base uint64) Range {
	first := rapid.Uint64Range(0, universe-1).Draw(t, "first")
	length := rapid.OneOf(rapid.Uint64Range(0, 3), rapid.Uint64Range(0, 300)).Draw(t, "length")
	return Range{base + first, base + min(first+length, universe)}
}

func TestSetAgreesWithAnArrayOfBooleans(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		base := rapid.SampledFrom([]uint64{0, 61, 255 << 48}).Draw(t, "base")
		var set Set
		var model [universe]bool
		paint := func(change func(Range) uint64, value bool) func(*rapid.T) {
			return func(t *rapid.T) {
				r, changed := drawRange(t, base), uint64(0)
				for id := r.First; id < r.End; id++ {
					if model[id-base] != value {
						model[id-base] = value
						changed++
					}
				}
				if got := change(r); got != changed {
					t.Fatalf("%v changed %d ids, want %d", r, got, changed)
				}
			}
		}
		members := func(within Range) (ranges []Range, count uint64) {
			for id := within.First; id < within.End; id++ {
				if model[id-base] {
					ranges, count = Append(ranges, One(id)), count+1
				}
			}
			return ranges, count
		}
		t.Repeat(map[string]func(*rapid.T){
			"add":    paint(set.Add, true),
			"remove": paint(set.Remove, false),
			"": func(t *rapid.T) {
				all, count := members(Range{base, base + universe})
				if got := slices.Collect(set.Ranges(Everything)); !slices.Equal(got, all) || set.Len() != count {
					t.Fatalf("holds %v (%d), want %v (%d)", got, set.Len(), all, count)
				}
				within := drawRange(t, base)
				want, _ := members(within)
				if got := slices.Collect(set.Ranges(within)); !slices.Equal(got, want) {
					t.Fatalf("within %v holds %v, want %v", within, got, want)
				}
				if got := set.Contains(within.First); got != model[within.First-base] {
					t.Fatalf("Contains(%d) = %v", within.First, got)
				}
			},
		})
	})
}

func TestRegularPatternsTakeConstantSpace(t *testing.T) {
	var set Set
	for id := uint64(0); id < 100_000; id += 2 {
		set.Add(One(id))
	}
	set.Add(Range{200_000, 1 << 40})
	if len(set.steps) > 6 {
		t.Errorf("%d steps for a pattern and a range", len(set.steps))
	}
}
