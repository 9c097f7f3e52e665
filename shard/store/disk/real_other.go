//go:build !linux

package disk

import "os"

// syncData is F_FULLFSYNC on macOS, which alone empties the drive's cache.
func syncData(f *os.File) error { return f.Sync() }

func setDirect(*os.File, bool) bool { return false }
