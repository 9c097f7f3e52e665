// Package disk is all that the store asks of a file system, so that tests can supply a faulty one.
package disk

import "io"

// BlockSize is the most that a power cut is taken to tear around a write.
const BlockSize = 4096

// Disk is a file system. A change to a folder's names is durable only after SyncFolder.
type Disk interface {
	Open(path string) (File, error)
	// Create opens a file, and first makes it if it is absent. It keeps the contents.
	Create(path string) (File, error)
	Rename(from, to string) error
	Remove(path string) error
	// List returns the names in a folder, sorted.
	List(folder string) ([]string, error)
	SyncFolder(folder string) error
}

// File is an open file. Writes are durable only after Sync, and a Sync that fails may have
// discarded them.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	Size() (int64, error)
	Truncate(size int64) error
	Sync() error
	// StartWriteBack is a hint that a Sync will soon need these bytes. It promises nothing.
	StartWriteBack(offset, size int64)
}

// RoundUp returns the first block boundary at or after offset.
func RoundUp(offset int64) int64 { return RoundDown(offset + BlockSize - 1) }

// RoundDown returns the last block boundary at or before offset.
func RoundDown(offset int64) int64 { return offset &^ (BlockSize - 1) }
