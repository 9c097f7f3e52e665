package store

import (
	"github.com/klauspost/compress/s2"

	"leveret.example/leveret/shard/ids"
	"leveret.example/leveret/shard/message"
	"leveret.example/leveret/shard/store/record"
)

const (
	smallestCompressed = 512
	// lingering is the backlog from which a queue's messages are worth a slow compression.
	lingering = 2 << 20
	// longestBackoff is the most blocks that go by without an attempt at compression.
	longestBackoff = 64
)

// backoff spaces out attempts at compression while they do not pay.
type backoff struct{ skip, length uint8 }

// placement is a block that enters the index once it is synced.
type placement struct {
	queue      *queue
	lane       int
	firstRange int // in batch.ranges, up to the next placement's
	extent     extent
}

// batch packs runs into blocks and puts them in the log.
type batch struct {
	files      *logFiles
	placements []placement
	ranges     []ids.Range

	// The open block.
	open   placement
	flags  record.Flags
	body   []byte // the first run's own memory, or staged
	staged []byte

	head, compressed []byte
}

func (b *batch) reset() {
	clear(b.placements)
	b.placements, b.ranges, b.open = b.placements[:0], b.ranges[:0], placement{}
}

// add takes a run, whose memory must last until closeBlock.
func (b *batch) add(q *queue, run message.Run, flags record.Flags) {
	lane := persistent
	if !run.Persistent {
		lane, flags = transient, flags|record.Transient
	}
	if len(b.body) > 0 && (q != b.open.queue || flags != b.flags || run.First < b.ranges[len(b.ranges)-1].End) {
		b.closeBlock()
	}
	blockSize := b.files.limits.blockSize
	for run.Count > 0 {
		front, rest := run.Cut(uint64(run.Count), blockSize-len(b.body))
		if len(b.body) > 0 && len(b.body)+front.Size() > 2*blockSize {
			b.closeBlock() // a large message is not staged
			continue
		}
		if len(b.body) == 0 {
			b.open, b.flags = placement{queue: q, lane: lane, firstRange: len(b.ranges)}, flags
			b.ranges, b.body, b.staged = append(b.ranges, front.IDs()), front.Records(), b.staged[:0]
		} else {
			if len(b.staged) == 0 {
				b.staged = append(b.staged, b.body...)
			}
			b.staged = append(b.staged, front.Records()...)
			b.ranges, b.body = ids.Append(b.ranges, front.IDs()), b.staged
		}
		if len(b.body) >= blockSize {
			b.closeBlock()
		}
		run = rest
	}
}

func (b *batch) closeBlock() {
	if len(b.body) == 0 {
		return
	}
	ranges, writer := b.ranges[b.open.firstRange:], b.files.writer
	header := record.Header{Kind: record.Messages, Flags: b.flags, Queue: uint64(b.open.queue.id), Index: ranges[0].First}
	body := b.compress()
	if len(body) < len(b.body) {
		header.Flags |= record.Compressed
	}
	b.head = appendRanges(b.head[:0], ranges)
	start := writer.Position()
	writer.Put(header, b.head, body)
	b.open.extent = newExtent(start, int(writer.Position().Offset-start.Offset), ranges, len(b.body))
	b.placements, b.body = append(b.placements, b.open), nil
}

func newExtent(start record.Position, size int, ranges []ids.Range, rawSize int) extent {
	return extent{
		generation: start.Generation, offset: start.Offset, size: uint32(size),
		count: uint32(countIDs(ranges)), stored: uint32(size), raw: uint32(rawSize),
	}
}

// compress returns the open block's body as it is to be stored. For messages that are about to be
// consumed, compression pays only if it shrinks them greatly, which is also when it is quick.
func (b *batch) compress() []byte {
	size, q := len(b.body), b.open.queue
	if size < smallestCompressed || size > largestCompressed {
		return b.body
	}
	if q.compression.skip > 0 {
		q.compression.skip--
		return b.body
	}
	if needed := s2.MaxEncodedLen(size); needed > len(b.compressed) {
		b.compressed = make([]byte, needed+needed/4)
	}
	compressed := s2.Encode(b.compressed, b.body)
	smaller := len(compressed) <= size-size/8
	staying := b.flags != 0 || q.lanes[persistent].raw >= lingering
	if len(compressed) <= size/8 || smaller && staying {
		q.compression = backoff{}
	} else {
		length := min(2*q.compression.length+1, longestBackoff)
		q.compression = backoff{length, length}
	}
	if smaller {
		return compressed
	}
	return b.body
}

// apply enters the blocks in the index, and returns the bytes that they took.
func (b *batch) apply(x *index) (size int64) {
	for i, p := range b.placements {
		ranges := b.ranges[p.firstRange:]
		if i+1 < len(b.placements) {
			ranges = b.ranges[p.firstRange:b.placements[i+1].firstRange]
		}
		x.place(&p.queue.lanes[p.lane], ranges, p.extent)
		for _, r := range ranges {
			p.queue.waiting.Remove(r)
		}
		size += int64(p.extent.size)
	}
	return size
}
