package record

import "hash/crc32"

// HeaderSize is the size of a record without its payload.
const HeaderSize = 56

// Kind says what a record's payload is.
type Kind uint8

// The kinds.
const (
	Mark     Kind = iota + 1 // none: the record is there for its Synced
	Messages                 // a block of Queue's messages, from Index on
	Forget                   // ranges of Queue's ids that are settled
	Drop                     // none: Queue is deleted
	Entry                    // a journal's entry
	Gap                      // none: a journal once lost entries to damage
)

func (k Kind) hasQueue() bool { return k == Messages || k == Forget || k == Drop }

// Flags qualify a Messages record.
type Flags uint8

// The flags.
const (
	Transient  Flags = 1 << iota // void after a restart
	Compressed                   // the messages are an S2 block
	Moved                        // a copy of messages that were written before
)

// Header says what a record is about.
type Header struct {
	Kind               Kind
	Flags              Flags
	Queue, Index, Term uint64
}

// Record is an intact record in a file.
type Record struct {
	Header
	Offset  int64
	Payload []byte
}

// Size returns the bytes that the record takes in its file.
func (r *Record) Size() int { return HeaderSize + len(r.Payload) }

// frame is all that precedes a payload.
type frame struct {
	Header
	stamp       uint64
	synced      Position // the end of the last record that was synced when this one was written
	payloadSize uint32
	payloadSum  uint32
}

// headerSum starts from the offset, so a record counts only where it was written.
func headerSum(header []byte, offset int64) uint32 {
	return crc32.Update(uint32(offset), castagnoli, header[:HeaderSize-4])
}

func (f *frame) encode(dst *[HeaderSize]byte, offset int64) {
	order.PutUint64(dst[0:], f.stamp)
	order.PutUint32(dst[8:], f.synced.Generation)
	order.PutUint32(dst[12:], f.synced.Offset)
	order.PutUint64(dst[16:], f.Queue)
	order.PutUint64(dst[24:], f.Index)
	order.PutUint64(dst[32:], f.Term)
	order.PutUint32(dst[40:], uint32(f.Kind)|uint32(f.Flags)<<8)
	order.PutUint32(dst[44:], f.payloadSize)
	order.PutUint32(dst[48:], f.payloadSum)
	order.PutUint32(dst[52:], headerSum(dst[:], offset))
}

func decodeFrame(src []byte, offset int64) (frame, bool) {
	if len(src) < HeaderSize || order.Uint32(src[52:]) != headerSum(src, offset) {
		return frame{}, false
	}
	return frame{
		Header: Header{
			Kind: Kind(src[40]), Flags: Flags(src[41]),
			Queue: order.Uint64(src[16:]), Index: order.Uint64(src[24:]), Term: order.Uint64(src[32:]),
		},
		stamp:       order.Uint64(src),
		synced:      Position{order.Uint32(src[8:]), order.Uint32(src[12:])},
		payloadSize: order.Uint32(src[44:]),
		payloadSum:  order.Uint32(src[48:]),
	}, true
}
