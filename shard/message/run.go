package message

import (
	"iter"

	"leveret.example/leveret/shard/ids"
)

// MaxRunLength bounds the walk to a message in the middle of a run.
const MaxRunLength = 1024

// Run is messages that lie end to end in one chunk and have consecutive ids. It is the unit in
// which messages move, so most work is done once a run. Whoever keeps a run owns one reference
// to its chunk.
type Run struct {
	Chunk       *Chunk
	First       uint64 // the first message's id; until a queue has it, its number on its channel
	Start, End  uint32 // offsets in the chunk
	Count       uint32
	Persistent  bool // the messages must survive a restart
	Expiring    bool // some message may have an expiration property
	Redelivered bool
}

// Records returns the messages' bytes.
func (r *Run) Records() []byte { return r.Chunk.Bytes[r.Start:r.End] }

// Size returns the length of Records.
func (r *Run) Size() int { return int(r.End - r.Start) }

// IDs returns the messages' ids.
func (r *Run) IDs() ids.Range { return ids.Range{First: r.First, End: r.First + uint64(r.Count)} }

// Extend grows r over next if next follows on from it, and reports whether it did.
// No reference changes hands.
func (r *Run) Extend(next *Run) bool {
	if r.Chunk != next.Chunk || r.End != next.Start || r.First+uint64(r.Count) != next.First ||
		r.Persistent != next.Persistent || r.Count+next.Count > MaxRunLength {
		return false
	}
	r.End, r.Count, r.Expiring = next.End, r.Count+next.Count, r.Expiring || next.Expiring
	return true
}

// Cut splits off up to count messages from the front, stopping early once they fill size bytes.
// No reference changes hands.
func (r Run) Cut(count uint64, size int) (front, rest Run) {
	front, rest = r, r
	if count < uint64(r.Count) || size < r.Size() {
		front.End, front.Count = r.Start, 0
		for uint64(front.Count) < count && front.Size() < size {
			front.End += uint32(RecordSize(r.Chunk.Bytes[front.End:]))
			front.Count++
		}
	}
	rest.First, rest.Start, rest.Count = r.First+uint64(front.Count), front.End, r.Count-front.Count
	return front, rest
}

// CutWhile splits off the messages at the front that match. No reference changes hands.
func (r Run) CutWhile(match func(Message) bool) (front, rest Run) {
	var m Message
	var count uint64
	for records := r.Records(); len(records) > 0; count++ {
		if records = m.Read(records); !match(m) {
			break
		}
	}
	return r.Cut(count, r.Size())
}

// All yields the messages with their ids.
func (r Run) All() iter.Seq2[uint64, Message] {
	return func(yield func(uint64, Message) bool) {
		var m Message
		for id, records := r.First, r.Records(); len(records) > 0; id++ {
			if records = m.Read(records); !yield(id, m) {
				return
			}
		}
	}
}

// Front returns the first message.
func (r *Run) Front() (m Message) {
	m.Read(r.Records())
	return m
}

// BodySize returns the size of all the bodies.
func (r *Run) BodySize() (size int64) {
	for _, m := range r.All() {
		size += int64(len(m.Body))
	}
	return size
}

// From returns the messages from id on, which r holds. No reference changes hands.
func (r Run) From(id uint64) Run {
	_, rest := r.Cut(id-r.First, r.Size())
	return rest
}

// Slice returns the messages with the given ids, all of which r holds. No reference changes hands.
func (r Run) Slice(want ids.Range) Run {
	front, _ := r.From(want.First).Cut(want.Len(), r.Size())
	return front
}

// Retained returns the run with a reference of its own.
func (r Run) Retained() Run {
	r.Chunk.Retain()
	return r
}
