package disk

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

func (f realFile) Sync() error {
	for {
		if err := unix.Fdatasync(int(f.Fd())); err == nil {
			return nil
		} else if !errors.Is(err, unix.EINTR) {
			return &os.PathError{Op: "fdatasync", Path: f.Name(), Err: err}
		}
	}
}

// StartWriteBack does not wait, so it leaves any error for Sync to report.
func (f realFile) StartWriteBack(offset, size int64) {
	_ = unix.SyncFileRange(int(f.Fd()), offset, size, unix.SYNC_FILE_RANGE_WRITE)
}
