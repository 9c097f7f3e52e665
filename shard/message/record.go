package message

import (
	"encoding/binary"

	"leveret.example/leveret/frame"
)

// A record is a message as it lies in memory and on disk, little-endian:
//
//	size u32 | properties size u32 | published at i64 | exchange size u8 | key size u8
//	exchange | key | properties | body
const recordHeaderSize = 18

// Message is a view on a message's parts, each in the form in which it arrived.
type Message struct {
	Exchange    []byte
	Key         []byte
	Properties  frame.Properties
	Body        []byte
	PublishedAt int64 // Unix milliseconds
}

// HeadSize returns the size of the message's record without the body.
func (m *Message) HeadSize() int {
	return recordHeaderSize + len(m.Exchange) + len(m.Key) + len(m.Properties)
}

// PutHead writes all of the record but the body, and returns where in dst the body belongs.
func (m *Message) PutHead(dst []byte, bodySize int) int {
	_ = dst[recordHeaderSize-1]
	binary.LittleEndian.PutUint32(dst, uint32(m.HeadSize()+bodySize))
	binary.LittleEndian.PutUint32(dst[4:], uint32(len(m.Properties)))
	binary.LittleEndian.PutUint64(dst[8:], uint64(m.PublishedAt))
	dst[16], dst[17] = byte(len(m.Exchange)), byte(len(m.Key))
	at := recordHeaderSize
	at += copy(dst[at:], m.Exchange)
	at += copy(dst[at:], m.Key)
	return at + copy(dst[at:], m.Properties)
}

// Read points m at the first of records and returns the rest.
func (m *Message) Read(records []byte) (rest []byte) {
	key := recordHeaderSize + int(records[16])
	properties := key + int(records[17])
	body := properties + int(binary.LittleEndian.Uint32(records[4:]))
	end := RecordSize(records)
	m.PublishedAt = int64(binary.LittleEndian.Uint64(records[8:]))
	m.Exchange = records[recordHeaderSize:key]
	m.Key = records[key:properties]
	m.Properties = records[properties:body]
	m.Body = records[body:end]
	return records[end:]
}

// RecordSize returns the size of the first of records.
func RecordSize(records []byte) int { return int(binary.LittleEndian.Uint32(records)) }
