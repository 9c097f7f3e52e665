package store

import (
	"encoding/binary"
	"math"

	"github.com/klauspost/compress/s2"

	"leveret.example/leveret/shard/ids"
	"leveret.example/leveret/shard/store/record"
)

const (
	// idLimit is above every id.
	idLimit = math.MaxInt64
	// largestCompressed bounds the memory that compression takes.
	largestCompressed = 1 << 20
)

// decoder reads varints. After the first fault it is failed, and yields zeros.
type decoder struct {
	rest   []byte
	failed bool
}

// number returns the next varint, which must not exceed limit.
func (d *decoder) number(limit uint64) uint64 {
	value, size := binary.Uvarint(d.rest)
	if d.failed || size <= 0 || value > limit {
		d.failed = true
		return 0
	}
	d.rest = d.rest[size:]
	return value
}

func (d *decoder) uint32() uint32 { return uint32(d.number(math.MaxUint32)) }

// count returns the length of a list, each of whose items takes at least a byte.
func (d *decoder) count() uint64 { return d.number(uint64(len(d.rest))) }

// rangeAfter reads what appendRangeAfter wrote.
func (d *decoder) rangeAfter(previous uint64) ids.Range {
	first := previous + d.number(idLimit-previous)
	r := ids.Range{First: first, End: first + d.number(idLimit-first)}
	d.failed = d.failed || r.Empty()
	return r
}

func appendNumbers(dst []byte, numbers ...uint64) []byte {
	for _, number := range numbers {
		dst = binary.AppendUvarint(dst, number)
	}
	return dst
}

func appendRangeAfter(dst []byte, previous uint64, r ids.Range) []byte {
	return appendNumbers(dst, r.First-previous, r.Len())
}

// appendRanges encodes ascending ranges, for a record whose Index is the first id.
func appendRanges(dst []byte, ranges []ids.Range) []byte {
	dst = appendNumbers(dst, uint64(len(ranges)))
	previous := ranges[0].First
	for _, r := range ranges {
		dst, previous = appendRangeAfter(dst, previous, r), r.End
	}
	return dst
}

// block is the payload of a Messages record, or without a body, of a Forget record.
type block struct {
	ranges  []ids.Range
	body    []byte
	rawSize int // of the messages, once decompressed
}

// decode reuses the block's list of ranges.
func (b *block) decode(found *record.Record) bool {
	d := decoder{rest: found.Payload, failed: found.Index > idLimit}
	b.ranges = b.ranges[:0]
	previous := found.Index
	for range d.count() {
		r := d.rangeAfter(previous)
		b.ranges, previous = append(b.ranges, r), r.End
	}
	b.body, b.rawSize = d.rest, len(d.rest)
	if found.Flags&record.Compressed != 0 {
		var err error
		if b.rawSize, err = s2.DecodedLen(b.body); err != nil || b.rawSize > largestCompressed {
			return false
		}
	}
	return !d.failed && len(b.ranges) > 0 && (found.Kind != record.Messages || countIDs(b.ranges) <= uint64(b.rawSize))
}

func countIDs(ranges []ids.Range) (count uint64) {
	for _, r := range ranges {
		count += r.Len()
	}
	return count
}
