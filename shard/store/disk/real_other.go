//go:build !linux

package disk

// StartWriteBack has no call here. Sync is os.File's, which on macOS is F_FULLFSYNC.
func (realFile) StartWriteBack(_, _ int64) {}
