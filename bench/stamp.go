package bench

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"sync"
	"time"

	"leveret.example/leveret/internal/amqpclient"
)

// micros is a span of microseconds, or a time as such a span since 1970.
type micros int64

var clockOrigin = time.Now()

// now is monotonic, yet comparable between processes as far as their wall clocks agree.
func now() micros {
	return micros((clockOrigin.UnixNano() + int64(time.Since(clockOrigin))) / int64(time.Microsecond))
}

func (m micros) duration() time.Duration { return time.Duration(m) * time.Microsecond }
func (m micros) seconds() float64        { return float64(m) / 1e6 }
func (d Duration) micros() micros        { return micros(time.Duration(d).Microseconds()) }

// A stamp fills a body's first MinSize bytes. Its sequence and time wrap, and are widened again
// by their reader.
const (
	sourceBits   = 20
	sequenceBits = 28
	timeBits     = 36
	checkBits    = 12

	sourceMask = 1<<sourceBits - 1
	idBits     = sourceBits + sequenceBits
)

// messageID is a sequence number above the number of the stream that it counts in.
type messageID uint64

func makeID(source uint32, sequence uint64) messageID {
	return messageID(source).plus(sequence)
}

func (id messageID) plus(count uint64) messageID {
	return (id + messageID(count<<sourceBits)) & (1<<idBits - 1)
}

func (id messageID) source() uint32 { return uint32(id) & sourceMask }

// sequenceNear returns the whole sequence number, given one that is not far from it.
func (id messageID) sequenceNear(reference uint64) uint64 {
	low := int64(id >> sourceBits)
	if whole := widen(low, int64(reference), sequenceBits); whole >= 0 {
		return uint64(whole)
	}
	return uint64(low)
}

// widen returns the number closest to reference that ends in the given low bits.
func widen(low, reference int64, bits int) int64 {
	return reference + (low-reference)<<(64-bits)>>(64-bits)
}

// stampCheck covers the body's size too, so that a truncated body fails it.
func stampCheck(id messageID, at uint64, size int) uint32 {
	mixed := (uint64(id)*0x9E3779B97F4A7C15 ^ at*0xC2B2AE3D27D4EB4F) + uint64(size)
	return uint32((mixed ^ mixed>>32) * 0xD6E8FEB86659FD93 >> (64 - checkBits))
}

func appendStamp(dst []byte, id messageID, at micros, size int) []byte {
	wrapped := uint64(at) & (1<<timeBits - 1)
	dst = binary.LittleEndian.AppendUint64(dst, uint64(id)|wrapped<<idBits)
	return binary.LittleEndian.AppendUint32(dst, uint32(wrapped>>(64-idBits))<<checkBits|stampCheck(id, wrapped, size))
}

// noiseBytes is how far a stream's bodies go before they repeat: further than compressors look.
const noiseBytes = 4 << 20

// noise is what follows the stamp. Every process makes the same, so any consumer can compare.
// Its start is repeated at its end, so that a frame's worth never has to wrap.
type noise []byte

var sharedNoise = sync.OnceValue(func() noise {
	pool := make(noise, noiseBytes+amqpclient.MaxFrameMax)
	_, _ = rand.NewChaCha8([32]byte{}).Read(pool[:noiseBytes]) // never fails
	copy(pool[noiseBytes:], pool)
	return pool
})

// part returns length bytes of a message's body, from an offset past the stamp.
func (n noise) part(id messageID, size, offset, length int) []byte {
	start := (int(id>>sourceBits)*size + int(id.source())*0x9E3779 + offset) & (noiseBytes - 1)
	return n[start : start+length]
}

// inspection checks a body frame by frame, without assembling it.
type inspection struct {
	noise      noise
	size, seen int
	head       [MinSize]byte
	id         messageID
	sentAt     int64 // wrapped
	stamped    bool  // it starts with a sound stamp
	damaged    bool  // the rest is not what the stamp implies
}

func (m *inspection) begin(size int) {
	m.size, m.seen, m.stamped, m.damaged = size, 0, false, false
}

func (m *inspection) complete() bool { return m.seen >= m.size }

func (m *inspection) add(part []byte) {
	if m.seen < MinSize {
		head, taken := part, min(len(part), MinSize-m.seen)
		if taken < MinSize { // the stamp is split over frames
			head = append(m.head[:m.seen], part[:taken]...)
		}
		if m.seen, part = m.seen+taken, part[taken:]; m.seen == MinSize {
			m.readStamp(head)
		}
	}
	if m.stamped && !bytes.Equal(part, m.noise.part(m.id, m.size, m.seen, len(part))) {
		m.damaged = true
	}
	m.seen += len(part)
}

func (m *inspection) readStamp(head []byte) {
	low, high := binary.LittleEndian.Uint64(head), binary.LittleEndian.Uint32(head[8:])
	at := low>>idBits | uint64(high>>checkBits)<<(64-idBits)
	m.id, m.sentAt = messageID(low&(1<<idBits-1)), int64(at)
	m.stamped = high&(1<<checkBits-1) == stampCheck(m.id, at, m.size)
}

// sentNear returns the stamp's time, given one within nine hours of it.
func (m *inspection) sentNear(reference micros) micros {
	return micros(widen(m.sentAt, int64(reference), timeBits))
}
