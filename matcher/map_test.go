package matcher

import (
	"maps"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestMapAgreesWithTheBuiltInOne(t *testing.T) {
	mapKeys := rapid.StringOfN(rapid.RuneFrom([]rune{0, 'a'}), 0, maxPackedKey+3, -1)
	rapid.Check(t, func(t *rapid.T) {
		var m Map[int]
		model := map[string]*int{}
		t.Repeat(map[string]func(*rapid.T){
			"set": func(t *rapid.T) {
				key := mapKeys.Draw(t, "key")
				model[key] = new(int)
				m.Set(key, model[key])
			},
			"delete": func(t *rapid.T) {
				key := mapKeys.Draw(t, "key")
				delete(model, key)
				m.Delete(key)
			},
			"": func(t *rapid.T) {
				if key := mapKeys.Draw(t, "key"); m.Get([]byte(key)) != model[key] {
					t.Fatalf("wrong value for %q", key)
				}
				if got := maps.Collect(m.All()); m.Len() != len(model) || !maps.Equal(got, model) {
					t.Fatalf("holds %v with length %d, want %v", got, m.Len(), model)
				}
			},
		})
	})
}

func TestPackedTagsKeepEveryBit(t *testing.T) {
	seen := map[uint64]bool{0: true}
	for length := range maxPackedKey + 1 {
		for bit := -1; bit < 8*length; bit++ {
			key := make([]byte, length)
			if bit >= 0 {
				key[bit/8] = 1 << (bit % 8)
			}
			if seen[tagOf(key)] {
				t.Errorf("%q shares its tag", key)
			}
			seen[tagOf(key)] = true
		}
	}
}

func TestMapAllSkipsWhatTheLoopDeleted(t *testing.T) {
	var m Map[int]
	for i := range 100 {
		m.Set(strconv.Itoa(i), new(i))
	}
	visits := 0
	for range m.All() {
		visits++
		for key := range m.All() {
			m.Delete(key)
		}
	}
	if visits != 1 || m.Len() != 0 {
		t.Errorf("%d visits left %d keys, want 1 and 0", visits, m.Len())
	}
}

func TestMapShrinks(t *testing.T) {
	var m Map[int]
	for i := range 1000 {
		m.Set(strings.Repeat("k", i), new(i))
	}
	for i := range 999 {
		m.Delete(strings.Repeat("k", i+1))
	}
	if slots := len(*m.table.Load()); slots > 8 || m.Get(nil) == nil {
		t.Errorf("%d slots, and the last key holds %v", slots, m.Get(nil))
	}
}
