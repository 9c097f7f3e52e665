package disk

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// ErrLocked means that another broker holds the folder.
var ErrLocked = errors.New("another broker is using it")

// Lock makes the folder if need be and holds it until the result is closed or the process ends.
func Lock(folder string) (io.Closer, error) {
	if err := makeFolder(filepath.Clean(folder)); err != nil {
		return nil, fmt.Errorf("data folder %s: %w", folder, err)
	}
	// A folder that holds other things may be meant to be shared, and a mount point may not be ours.
	if names, err := (Real{}).List(folder); err == nil && len(names) == 0 {
		_ = os.Chmod(folder, privateFolder)
	}
	f, err := os.OpenFile(filepath.Join(folder, "lock"), os.O_RDWR|os.O_CREATE, privateFile)
	if err != nil {
		return nil, fmt.Errorf("data folder %s: %w", folder, err)
	}
	if err := unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		f.Close()
		if errors.Is(err, unix.EWOULDBLOCK) {
			err = ErrLocked
		}
		return nil, fmt.Errorf("cannot lock data folder %s: %w", folder, err)
	}
	return heldLock{f}, nil
}

type heldLock struct{ file *os.File }

// Close unlocks first: a child process shares the descriptor between its fork and its exec.
func (l heldLock) Close() error {
	return errors.Join(unix.Flock(int(l.file.Fd()), unix.LOCK_UN), l.file.Close())
}

// makeFolder syncs the parent of each folder that it makes, or a power cut could take them all.
func makeFolder(folder string) error {
	parent := filepath.Dir(folder)
	if _, err := os.Stat(folder); !errors.Is(err, fs.ErrNotExist) || parent == folder {
		return err
	}
	if err := makeFolder(parent); err != nil {
		return err
	}
	if err := os.Mkdir(folder, privateFolder); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return Real{}.SyncFolder(parent)
}
