// Package record is the framing that all of the store's files share. docs/storage.md gives the format.
package record

import (
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"strconv"
	"strings"
)

const (
	// Version is the format that this code writes, and the newest that it reads.
	Version = 1
	// FileHeaderSize is the offset of a file's first record.
	FileHeaderSize = 16

	magic = "LEVERET\n"
)

var (
	// ErrNewerVersion means that a later Leveret wrote the file.
	ErrNewerVersion = errors.New("written by a newer Leveret")
	// ErrBadFileHeader means that the file's header is missing or damaged.
	ErrBadFileHeader = errors.New("bad file header")

	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	order      = binary.LittleEndian
)

// AppendFileHeader appends the bytes that start a file of the given format version.
func AppendFileHeader(dst []byte, version uint32) []byte {
	start := len(dst)
	dst = order.AppendUint32(append(dst, magic...), version)
	return order.AppendUint32(dst, crc32.Checksum(dst[start:], castagnoli))
}

// CheckFileHeader judges the first bytes of a file. The checksum keeps a flipped bit from passing
// for a newer version.
func CheckFileHeader(start []byte) error {
	if len(start) < FileHeaderSize {
		return ErrBadFileHeader
	}
	version := order.Uint32(start[len(magic):])
	if string(start[:FileHeaderSize]) != string(AppendFileHeader(nil, version)) {
		return ErrBadFileHeader
	}
	if version > Version {
		return fmt.Errorf("%w: its format is %d, and this one reads up to %d", ErrNewerVersion, version, Version)
	}
	return nil
}

// Name identifies one use of a file. It lives in the folder, out of reach of damage to the file.
type Name struct {
	Series     string
	Generation uint32
	// Stamp starts every record. Being random, it is in none of the file's earlier contents, and
	// no publisher can forge a record inside a message.
	Stamp uint64
}

// NewName returns a name with a fresh stamp.
func NewName(series string, generation uint32) Name {
	var stamp [8]byte
	_, _ = rand.Read(stamp[:]) // documented never to fail
	return Name{series, generation, order.Uint64(stamp[:])}
}

// String returns the file's name.
func (n Name) String() string { return fmt.Sprintf("%s-%010d-%016x", n.Series, n.Generation, n.Stamp) }

// ParseName is the inverse of String.
func ParseName(file string) (Name, bool) {
	parts := strings.Split(file, "-")
	if len(parts) != 3 {
		return Name{}, false
	}
	generation, _ := strconv.ParseUint(parts[1], 10, 32)
	stamp, _ := strconv.ParseUint(parts[2], 16, 64)
	name := Name{parts[0], uint32(generation), stamp}
	return name, name.String() == file
}

// Position is a place in a series of files.
type Position struct{ Generation, Offset uint32 }
