package disk

import (
	"errors"
	"os"
)

const (
	privateFile   = 0o600
	privateFolder = 0o700
)

// Real is the operating system's file system.
type Real struct{}

// Open implements Disk.
func (Real) Open(path string) (File, error) { return open(path, 0) }

// Create implements Disk.
func (Real) Create(path string) (File, error) { return open(path, os.O_CREATE) }

// Rename implements Disk.
func (Real) Rename(from, to string) error { return os.Rename(from, to) }

// Remove implements Disk.
func (Real) Remove(path string) error { return os.Remove(path) }

// List implements Disk.
func (Real) List(folder string) ([]string, error) {
	entries, err := os.ReadDir(folder)
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names, err
}

// SyncFolder implements Disk.
func (Real) SyncFolder(folder string) error {
	f, err := os.Open(folder)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

type realFile struct{ *os.File }

func open(path string, flags int) (File, error) {
	f, err := os.OpenFile(path, os.O_RDWR|flags, privateFile)
	if err != nil {
		return nil, err
	}
	return realFile{f}, nil
}

func (f realFile) Size() (int64, error) {
	info, err := f.Stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}
