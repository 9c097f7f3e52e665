package disk

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// ErrLocked means that another broker holds the folder.
var ErrLocked = errors.New("another broker is using it")

const lockFile = "lock"

// Lock makes the folder if need be and holds it until the result is closed or the process ends.
func Lock(folder string) (*Tenure, error) {
	if err := makeFolder(filepath.Clean(folder)); err != nil {
		return nil, fmt.Errorf("data folder %s: %w", folder, err)
	}
	// A folder that holds other things may be meant to be shared, and a mount point may not be ours.
	if names, err := (Real{}).List(folder); err == nil && len(names) == 0 {
		_ = os.Chmod(folder, privateFolder)
	}
	f, err := os.OpenFile(filepath.Join(folder, lockFile), os.O_RDWR|os.O_CREATE, privateFile)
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
	tenure, err := beginTenure(folder, f)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot take over data folder %s: %w", folder, err), unlock(f))
	}
	return tenure, nil
}

// unlock does not leave it to Close: a child process shares the descriptor between its fork and its exec.
func unlock(f *os.File) error {
	return errors.Join(unix.Flock(int(f.Fd()), unix.LOCK_UN), f.Close())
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
