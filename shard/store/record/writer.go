package record

import (
	"hash/crc32"

	"leveret.example/leveret/shard/store/disk"
)

// Writer fills one file with records, in whole blocks. It never writes to a block that holds
// synced bytes, so a torn write cannot harm them. After an error it writes nothing more.
type Writer struct {
	// Synced goes into each record. It may be set to where the file before this one ended.
	Synced Position

	file   disk.File
	name   Name
	buffer []byte // the file's bytes from base on
	base   int64
	header [HeaderSize]byte
	err    error
}

// NewWriter starts at the top of file. The buffer's capacity is whole blocks.
func NewWriter(file disk.File, name Name, buffer []byte) *Writer {
	return &Writer{file: file, name: name, buffer: AppendFileHeader(buffer[:0], Version)}
}

// Position returns where the next record will start.
func (w *Writer) Position() Position {
	return Position{w.name.Generation, uint32(w.base) + uint32(len(w.buffer))}
}

// Put adds a record whose payload is head followed by body. Flush or Sync reports any error.
func (w *Writer) Put(h Header, head, body []byte) {
	f := frame{Header: h, stamp: w.name.Stamp, synced: w.Synced, payloadSize: uint32(len(head) + len(body))}
	f.payloadSum = crc32.Update(crc32.Checksum(head, castagnoli), castagnoli, body)
	f.encode(&w.header, int64(w.Position().Offset))
	w.add(w.header[:])
	w.add(head)
	w.add(body)
}

func (w *Writer) add(data []byte) {
	for len(data) > 0 {
		if len(w.buffer) == cap(w.buffer) {
			// The disk works on this part while the next is copied.
			start := w.base
			w.write()
			w.file.StartWriteBack(start, w.base-start)
		}
		fits := min(len(data), cap(w.buffer)-len(w.buffer))
		w.buffer, data = append(w.buffer, data[:fits]...), data[fits:]
	}
}

// write keeps the last, partial block, which the next write repeats.
func (w *Writer) write() {
	used := int64(len(w.buffer))
	blocks := w.buffer[:disk.RoundUp(used)]
	clear(blocks[used:])
	if w.err == nil {
		_, w.err = w.file.WriteAt(blocks, w.base)
	}
	whole := disk.RoundDown(used)
	w.base += whole
	w.buffer = append(w.buffer[:0], w.buffer[whole:]...)
}

// Flush hands the records to the operating system.
func (w *Writer) Flush() error {
	w.write()
	return w.err
}

// Sync makes the records durable. At least one must have been put since the last Sync.
func (w *Writer) Sync() error {
	end := w.Position()
	if w.Flush() == nil {
		w.err = w.file.Sync()
	}
	if w.err == nil {
		w.Synced, w.base, w.buffer = end, disk.RoundUp(int64(end.Offset)), w.buffer[:0]
	}
	return w.err
}

// SetBuffer replaces the buffer, after a Flush or Sync.
func (w *Writer) SetBuffer(buffer []byte) { w.buffer = append(buffer[:0], w.buffer...) }
