package store

import (
	"errors"
	"fmt"
	"io"
	"syscall"

	"leveret.example/leveret/shard/store/disk"
	"leveret.example/leveret/shard/store/record"
)

const (
	scanWindow   = 256 << 10
	readAttempts = 3
)

// reader reads one file. As a record.Source it holds a window on it, and keeps the first error.
type reader struct {
	disk.File
	name record.Name
	// unreadable is set once a bad sector has been read as zeros.
	unreadable bool
	window     record.Memory
	size       int64
	err        error
}

func (f *folder) openReader(name record.Name) (*reader, error) {
	file, err := f.disk.Open(f.path(name.String()))
	if err != nil {
		return nil, err
	}
	size, err := file.Size()
	if err != nil {
		file.Close()
		return nil, err
	}
	return &reader{File: file, name: name, size: size}, nil
}

// read fills dst, with zeros beyond the file's end and in place of bad sectors. When the disk
// itself seems to be failing it returns the error instead, since the bytes may yet come back.
func (r *reader) read(dst []byte, offset int64) error {
	err := r.readOnce(dst, offset)
	if !errors.Is(err, syscall.EIO) {
		return err
	}
	for len(dst) > 0 {
		block := dst[:min(int64(len(dst)), disk.RoundUp(offset+1)-offset)]
		if err := r.readBlock(block, offset); err != nil {
			return err
		}
		dst, offset = dst[len(block):], offset+int64(len(block))
	}
	return nil
}

// readBlock takes a block for bad only if it keeps failing while another keeps working.
func (r *reader) readBlock(block []byte, offset int64) error {
	var probe [1]byte
	var other int64
	if offset < disk.BlockSize {
		other = disk.BlockSize
	}
	for range readAttempts {
		err := r.readOnce(block, offset)
		if !errors.Is(err, syscall.EIO) {
			return err
		}
		if n, _ := r.ReadAt(probe[:], other); n == 0 {
			return err
		}
	}
	clear(block)
	r.unreadable = true
	return nil
}

func (r *reader) readOnce(dst []byte, offset int64) error {
	n, err := r.ReadAt(dst, offset)
	if errors.Is(err, io.EOF) {
		clear(dst[n:])
		return nil
	}
	return err
}

// From implements record.Source.
func (r *reader) From(offset int64, size int) []byte {
	w := &r.window
	left := max(0, r.size-offset)
	if offset < w.Offset || int64(len(w.From(offset, 0))) < min(left, int64(size)) {
		size = int(min(left, int64(max(size, scanWindow))))
		if size > cap(w.Bytes) {
			w.Bytes = make([]byte, size)
		}
		w.Offset, w.Bytes = offset, w.Bytes[:size]
		if r.err == nil {
			r.err = r.read(w.Bytes, offset)
		}
	}
	if r.err != nil {
		return nil
	}
	return w.From(offset, size)
}

// checkHeader refuses a newer format. A broken header costs no record, so it is only reported.
func (r *reader) checkHeader() (intact bool, err error) {
	var header [record.FileHeaderSize]byte
	if err := r.read(header[:], 0); err != nil {
		return false, err
	}
	err = record.CheckFileHeader(header[:])
	if errors.Is(err, record.ErrNewerVersion) {
		return false, fmt.Errorf("%s was %w", r.name, err)
	}
	return err == nil, nil
}
