package matcher

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"leveret.example/leveret/frame"
)

const hashedKeys = 20_000

// weighted returns a consistent hash with a binding for each pair of a name and a weight.
func weighted(pairs ...string) (Matcher[string], []*Binding[string]) {
	m := NewConsistentHash(HashOn{}, func(name *string) string { return *name })
	var bindings []*Binding[string]
	for pair := range slices.Chunk(pairs, 2) {
		bindings = append(bindings, &Binding[string]{Target: &pair[0], Key: pair[1]})
		m.Bind(bindings[len(bindings)-1])
	}
	return m, bindings
}

func ownersOfKeys(m Matcher[string]) (owners []string) {
	for key := range hashedKeys {
		for _, target := range m.Match(nil, []byte(strconv.Itoa(key)), frame.NoProperties, nil) {
			owners = append(owners, *target)
		}
	}
	return owners
}

func TestConsistentHashFollowsWeights(t *testing.T) {
	m, _ := weighted("a", "1", "b", "2", "c", "7")
	shares := map[string]float64{}
	for _, owner := range ownersOfKeys(m) {
		shares[owner] += 1.0 / hashedKeys
	}
	for name, want := range map[string]float64{"a": 0.1, "b": 0.2, "c": 0.7} {
		if math.Abs(shares[name]-want) > 0.01 {
			t.Errorf("%s has a share of %.3f, want %.1f", name, shares[name], want)
		}
	}
}

func TestConsistentHashMovesKeysOnlyToOrFromTheChangedTarget(t *testing.T) {
	few, _ := weighted("a", "1", "b", "3")
	many, bindings := weighted("x", "1", "b", "3", "y", "2", "a", "1", "z", "1")
	before := ownersOfKeys(few)
	for key, owner := range ownersOfKeys(many) {
		if owner != before[key] && owner < "x" {
			t.Fatalf("key %d moved from %s to %s", key, before[key], owner)
		}
	}
	for _, extra := range []int{0, 2, 4} {
		many.Unbind(bindings[extra])
	}
	if !slices.Equal(ownersOfKeys(many), before) {
		t.Error("the same bindings, made in another order, route differently")
	}
	many.Unbind(bindings[1])
	many.Unbind(bindings[3])
	if owners := ownersOfKeys(many); owners != nil {
		t.Errorf("%d keys route without a binding", len(owners))
	}
}

// An upgrade must not move keys away from the queues that hold their earlier messages.
func TestConsistentHashNeverChanges(t *testing.T) {
	m, _ := weighted("a", "1", "b", "1", "c", "2")
	if got, want := strings.Join(ownersOfKeys(m)[:12], ""), "bccbccbbbcac"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestConsistentHashReadsOneField(t *testing.T) {
	header := func(value frame.Value) frame.Properties {
		return frame.NoProperties.With(frame.Headers, frame.Table(nil).With("id", value))
	}
	byHeader, byID := HashOn{frame.Headers, "id"}, HashOn{Property: frame.MessageID}
	seven := byHeader.hash([]byte("a"), header(frame.IntValue(7)))
	if seven != byHeader.hash([]byte("b"), header(frame.Value{Kind: frame.KindInt8, Data: []byte{7}})) {
		t.Error("the routing key or the header's width counts")
	}
	if seven == byHeader.hash([]byte("a"), header(frame.IntValue(8))) {
		t.Error("the header does not count")
	}
	if byID.hash(nil, frame.NoProperties.With(frame.MessageID, []byte("1"))) == byID.hash(nil, frame.NoProperties) {
		t.Error("the property does not count")
	}
}
