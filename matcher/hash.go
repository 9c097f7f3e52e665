package matcher

import (
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
)

// maxPackedKey is the longest key that its tag holds whole. Equal tags then mean equal keys.
const maxPackedKey = 7

// Clients choose the keys, so they must not be able to predict collisions.
var (
	tagSeed    = maphash.MakeSeed()
	spreadSeed = rand.Uint64()
)

// tagOf returns a short key packed under its length, or the hash of a long one. It is never zero.
func tagOf(key []byte) uint64 {
	n := uint(len(key))
	var packed uint64
	switch {
	case n > maxPackedKey:
		return maphash.Bytes(tagSeed, key) | 1<<63
	case n >= 4:
		packed = uint64(binary.LittleEndian.Uint32(key)) | uint64(binary.LittleEndian.Uint32(key[n-4:]))<<(8*(n-4))
	case n > 0:
		packed = uint64(key[0]) | uint64(key[n/2])<<8 | uint64(key[n-1])<<16
	}
	return packed | uint64(n+1)<<56
}

// spread mixes x so that its low bits can choose a slot.
func spread(x uint64) uint64 {
	const goldenRatio = 0x9E3779B97F4A7C15
	high, low := bits.Mul64(x^spreadSeed, goldenRatio)
	return (high ^ low) * goldenRatio >> 32
}

// slotsFor returns the least power of two that this many entries fill no more than half.
func slotsFor(entries int) int { return 1 << bits.Len(uint(2*entries-1)) }
