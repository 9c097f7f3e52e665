package record

import (
	"bytes"
	"hash/crc32"

	"leveret.example/leveret/shard/store/disk"
)

// Source is the bytes of a file.
type Source interface {
	// From returns bytes from offset on: at least size of them, unless they end first. They are
	// valid until the next call.
	From(offset int64, size int) []byte
}

// Memory is a Source that holds a part of a file.
type Memory struct {
	Offset int64
	Bytes  []byte
}

// From implements Source.
func (m *Memory) From(offset int64, _ int) []byte {
	return m.Bytes[min(offset-m.Offset, int64(len(m.Bytes))):]
}

// Hole is a part of a file where a record is broken or missing.
type Hole struct {
	From, To int64
	Queue    uint64 // if Named
	Named    bool   // the record's header is intact, and is about a queue
}

// Scanner finds every intact record in a file, whatever lies between them.
type Scanner struct {
	Source Source
	Name   Name
	// End is where to start, and then the end of the last record or hole.
	End int64
	// Holes are those passed so far. One that starts below a synced position is damage; any other
	// may be a write that a crash tore.
	Holes []Hole
	// Synced, unless nil, collects the highest synced offset that is noted for each generation.
	Synced map[uint32]uint32
}

// Next returns the next intact record. Its payload is valid until the next call.
func (s *Scanner) Next() (Record, bool) {
	for {
		f, offset, found := s.nextFrame()
		if !found {
			return Record{}, false
		}
		if s.Synced != nil {
			s.Synced[f.synced.Generation] = max(s.Synced[f.synced.Generation], f.synced.Offset)
		}
		padding := offset == disk.RoundUp(s.End) && f.synced == Position{s.Name.Generation, uint32(s.End)}
		if offset > s.End && !padding {
			s.Holes = append(s.Holes, Hole{From: s.End, To: offset})
		}
		size := int(f.payloadSize)
		payload := s.Source.From(offset+HeaderSize, size)
		s.End = offset + HeaderSize + int64(size)
		if len(payload) >= size && crc32.Checksum(payload[:size], castagnoli) == f.payloadSum {
			return Record{f.Header, offset, payload[:size]}, true
		}
		s.Holes = append(s.Holes, Hole{offset, s.End, f.Queue, f.Kind.hasQueue()})
	}
}

// nextFrame searches for the stamp. When it finds only broken headers, they make a last hole.
func (s *Scanner) nextFrame() (frame, int64, bool) {
	var stamp [8]byte
	order.PutUint64(stamp[:], s.Name.Stamp)
	brokenTo := s.End
	for offset := s.End; ; {
		window := s.Source.From(offset, HeaderSize)
		switch at := bytes.Index(window, stamp[:]); {
		case at >= 0:
			offset += int64(at)
			if f, ok := decodeFrame(s.Source.From(offset, HeaderSize), offset); ok {
				return f, offset, true
			}
			brokenTo = disk.RoundUp(offset + HeaderSize)
			offset++
		case len(window) >= HeaderSize:
			offset += int64(len(window) - len(stamp) + 1)
		default:
			s.Expect(max(brokenTo, s.brokenStampTo(stamp)))
			return frame{}, 0, false
		}
	}
}

// brokenStampTo looks for half a stamp where the next record would be, so that damage to the
// stamp of the very last record is noticed too. It returns the end of that hole, or zero.
func (s *Scanner) brokenStampTo(stamp [8]byte) int64 {
	for _, offset := range [...]int64{s.End, disk.RoundUp(s.End)} {
		start := s.Source.From(offset, HeaderSize)
		if len(start) >= HeaderSize && (bytes.Equal(start[:4], stamp[:4]) || bytes.Equal(start[4:8], stamp[4:])) {
			return disk.RoundUp(offset + HeaderSize)
		}
	}
	return 0
}

// Expect notes a hole after the last record, if the records were known to reach further.
func (s *Scanner) Expect(end int64) {
	if end > s.End {
		s.Holes = append(s.Holes, Hole{From: s.End, To: end})
		s.End = end
	}
}
