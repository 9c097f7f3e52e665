package ids

import (
	"encoding/binary"
	"math/bits"
)

// Encode appends the set's binary form: the number of steps as a varint, then for each step its
// distance from the one before as a varint, and its word of bits, little-endian.
func (s *Set) Encode(dst []byte) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(s.steps)))
	var word uint64
	for _, at := range s.steps {
		dst = binary.AppendUvarint(dst, at.word-word)
		dst = binary.LittleEndian.AppendUint64(dst, at.bits)
		word = at.word
	}
	return dst
}

// DecodeSet reads what Encode wrote, and returns the bytes after it.
func DecodeSet(src []byte) (s Set, rest []byte, ok bool) {
	const lastWord = 1 << 63 / wordBits
	count, size := binary.Uvarint(src)
	if size <= 0 {
		return Set{}, nil, false
	}
	src = src[size:]
	var previous step
	for i := range count {
		distance, size := binary.Uvarint(src)
		if size <= 0 || len(src) < size+8 || distance > lastWord-previous.word || distance == 0 && i > 0 {
			return Set{}, nil, false
		}
		at := step{previous.word + distance, binary.LittleEndian.Uint64(src[size:])}
		if at.bits == previous.bits {
			return Set{}, nil, false
		}
		s.count += distance * uint64(bits.OnesCount64(previous.bits))
		s.steps, previous, src = append(s.steps, at), at, src[size+8:]
	}
	if previous.bits != 0 {
		return Set{}, nil, false
	}
	return s, src, true
}
