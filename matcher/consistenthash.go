package matcher

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"math"
	"strconv"
	"sync/atomic"

	"leveret.example/leveret/frame"
)

// HashOn chooses what a consistent hash reads from a message. The zero value is the routing key.
type HashOn struct {
	Property frame.Property
	Header   string // when Property is frame.Headers
}

// NewConsistentHash returns a matcher in which each message matches one binding, whose key is its
// weight. The choice depends only on the targets' names and weights, not on the order of binding.
//
// Each binding draws a lot for the message and the best one wins (rendezvous hashing), so a new
// target takes keys from the others and no key moves between those.
func NewConsistentHash[T any](on HashOn, name func(*T) string) Matcher[T] {
	return &consistentHash[T]{on: on, name: name}
}

// CheckHashBinding reports whether a binding key is a weight.
func CheckHashBinding(key string) error {
	//nolint:revive,staticcheck // RabbitMQ's texts
	switch weight, err := strconv.ParseInt(key, 10, 64); {
	case err != nil:
		return fmt.Errorf("The binding key must be an integer: <<%q>>", key)
	case weight < 1:
		return errors.New("The binding key must be greater than 0")
	}
	return nil
}

type consistentHash[T any] struct {
	on       HashOn
	name     func(*T) string
	entrants list[entrant[T]]
	unbound  int // entrants without a binding
}

type entrant[T any] struct {
	seed    uint64
	weight  float64
	binding atomic.Pointer[Binding[T]] // nil once unbound
}

func (h *consistentHash[T]) Bind(b *Binding[T]) { h.enter(&h.entrants, b) }

func (h *consistentHash[T]) enter(entrants *list[entrant[T]], b *Binding[T]) {
	weight, _ := strconv.ParseInt(b.Key, 10, 64)
	b.rosterIndex = entrants.extend(func(c *entrant[T]) {
		c.seed, c.weight = stableHash([]byte(h.name(b.Target))), float64(max(weight, 1))
		c.binding.Store(b)
	})
}

func (h *consistentHash[T]) Unbind(b *Binding[T]) {
	entrants := h.entrants.load()
	entrants[b.rosterIndex].binding.Store(nil)
	if h.unbound++; 2*h.unbound <= len(entrants) {
		return
	}
	var live list[entrant[T]]
	for i := range entrants {
		if kept := entrants[i].binding.Load(); kept != nil {
			h.enter(&live, kept)
		}
	}
	h.entrants.store(live.load())
	h.unbound = 0
}

func (h *consistentHash[T]) Match(dst []*T, key []byte, properties frame.Properties, _ *Scratch) []*T {
	var (
		hash     = h.on.hash(key, properties)
		entrants = h.entrants.load()
		winner   *Binding[T]
		best     float64
	)
	for i := range entrants {
		c := &entrants[i]
		lot := (float64(int64(stableMix(hash+c.seed)>>12)) + 0.5) / (1 << 52)
		if c.weight <= best*(1-lot) {
			continue // -ln(lot) is at least 1-lot, which spares most logarithms
		}
		if score, b := c.weight/-math.Log(lot), c.binding.Load(); score > best && b != nil {
			winner, best = b, score
		}
	}
	if winner == nil {
		return dst
	}
	return append(dst, winner.Target)
}

func (on HashOn) hash(key []byte, properties frame.Properties) uint64 {
	switch on.Property {
	case 0:
		return stableHash(key)
	case frame.Headers:
		value, _ := properties.Headers().Get(on.Header)
		if n, ok := value.Int(); ok { // clients choose different widths for one number
			var wide [8]byte
			binary.BigEndian.PutUint64(wide[:], uint64(n))
			return stableHash(wide[:])
		}
		return stableHash(value.Data)
	}
	return stableHash(properties.Get(on.Property))
}

// stableHash must never change: it decides which queue holds a key's earlier messages.
func stableHash(b []byte) uint64 {
	h := fnv.New64a()
	_, _ = h.Write(b) // it never fails
	return stableMix(h.Sum64())
}

// stableMix is SplitMix64's finalizer.
func stableMix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xBF58476D1CE4E5B9
	x = (x ^ x>>27) * 0x94D049BB133111EB
	return x ^ x>>31
}
