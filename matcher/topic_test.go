package matcher

import (
	"slices"
	"strings"
	"testing"
)

func TestTopicPatterns(t *testing.T) {
	for _, c := range []struct {
		pattern, key string
		want         int
	}{
		{"", "", 1}, {"#", "", 1}, {"#.#", "", 1}, {"*", "", 0}, {"", ".", 0},
		{"*", ".", 0}, {"*.*", ".", 1}, {".", ".", 1}, {"a.*", "a.", 1}, {"a.*", "a", 0}, {"a.*.b", "a..b", 1},
		{"a.#", "a", 1}, {"#.a", "a", 1}, {"a.#.b", "a.b", 1}, {"a.#.b", "a.b.c", 0}, {"#.b.#", "b.b.b", 1},
		{"a*", "ab", 0}, {"a*", "a*", 1}, {"a", "*", 0}, {"a", "#", 0}, {"*", "#", 1},
		// Backtracking would never finish these.
		{strings.Repeat("#.a.", 60) + "b", strings.Repeat("a.", 127) + "b", 1},
		{strings.Repeat("#.", 127) + "b", strings.Repeat("a.", 127) + "c", 0},
	} {
		m := NewTopic[int]()
		m.Bind(&Binding[int]{Key: c.pattern, Target: new(int)})
		if got := len(m.Match(nil, []byte(c.key), nil, new(Scratch))); got != c.want {
			t.Errorf("%q matched %q %d times, want %d", c.pattern, c.key, got, c.want)
		}
	}
}

func TestTopicWithMoreWordsThanFilterBits(t *testing.T) {
	bindings := shape{binding: tenantPattern}.bindings(500)
	m := NewTopic[int]()
	for _, b := range bindings {
		m.Bind(b)
	}
	var scratch Scratch
	for i := range bindings {
		msg := keyf("app.t%d.eu.%s", i, []string{"created", "created", "other", "deleted"}[i%4])
		if got := matched(m, msg, &scratch); !slices.Equal(got, []int{i}) {
			t.Errorf("%s matched %v", msg.key, got)
		}
	}
}
