package message

import (
	"encoding/binary"

	"leveret.example/leveret/frame"
)

// A record is a message as it lies in memory and on disk, little-endian:
//
//	size u32 | properties size u32 | time u48 | notes size u16 | exchange size u8 | key size u8
//	exchange | key | notes | properties | body
const (
	recordHeaderSize = 18
	timeBits         = 48
	// MaxNotes is the largest that a message's notes can be.
	MaxNotes = 1<<16 - 1
)

// Message is a view on a message's parts, each in the form in which it arrived.
type Message struct {
	Exchange   []byte
	Key        []byte
	Notes      frame.Table // what the broker knows of the message and no client sees
	Properties frame.Properties
	Body       []byte
	Time       int64 // Unix milliseconds: when it was published, or in a delay queue, when it is due
}

// HeadSize returns the size of the message's record without the body.
func (m *Message) HeadSize() int {
	return recordHeaderSize + len(m.Exchange) + len(m.Key) + len(m.Notes) + len(m.Properties)
}

// PutHead writes all of the record but the body, and returns where in dst the body belongs.
func (m *Message) PutHead(dst []byte, bodySize int) int {
	_ = dst[recordHeaderSize-1]
	binary.LittleEndian.PutUint32(dst, uint32(m.HeadSize()+bodySize))
	binary.LittleEndian.PutUint32(dst[4:], uint32(len(m.Properties)))
	binary.LittleEndian.PutUint64(dst[8:], uint64(m.Time)|uint64(len(m.Notes))<<timeBits)
	dst[16], dst[17] = byte(len(m.Exchange)), byte(len(m.Key))
	at := recordHeaderSize
	at += copy(dst[at:], m.Exchange)
	at += copy(dst[at:], m.Key)
	if len(m.Notes) > 0 { // few messages have any
		at += copy(dst[at:], m.Notes)
	}
	return at + copy(dst[at:], m.Properties)
}

// Read points m at the first of records and returns the rest.
func (m *Message) Read(records []byte) (rest []byte) {
	key := recordHeaderSize + int(records[16])
	notes := key + int(records[17])
	timeAndSize := binary.LittleEndian.Uint64(records[8:])
	properties := notes + int(timeAndSize>>timeBits)
	body := properties + int(binary.LittleEndian.Uint32(records[4:]))
	end := RecordSize(records)
	m.Time = int64(timeAndSize & (1<<timeBits - 1))
	m.Exchange = records[recordHeaderSize:key]
	m.Key = records[key:notes]
	m.Notes = records[notes:properties]
	m.Properties = records[properties:body]
	m.Body = records[body:end]
	return records[end:]
}

// RecordSize returns the size of the first of records.
func RecordSize(records []byte) int { return int(binary.LittleEndian.Uint32(records)) }

// WellFormed reports whether records is exactly count messages.
func WellFormed(records []byte, count uint64) bool {
	for ; len(records) >= recordHeaderSize; count-- {
		size := RecordSize(records)
		if size < recordHeaderSize || size > len(records) {
			return false
		}
		records = records[size:]
	}
	return count == 0 && len(records) == 0
}
