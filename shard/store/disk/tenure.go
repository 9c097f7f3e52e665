package disk

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const gatePrefix = "tenure-"

// ErrLockLost means that the folder may be another broker's now. It is final.
var ErrLockLost = errors.New("its lock file was removed or replaced, or another broker has taken over")

// Tenure is one broker's hold on a folder.
//
// A lock can lapse unnoticed, so the holder also has a gate: an empty subfolder, which each new holder
// renames before it reads anything. A path of the form gate/../name stops working at that moment, even
// for a process that was frozen between a check and the call.
type Tenure struct {
	folder, gate string
	lock         *os.File
	gatedLock    string      // its path through the gate
	identity     unix.Stat_t // of the lock
	inherited    []string    // the names that earlier holders left
	began        time.Time
	checked      atomic.Int64 // how long after began the last good check started
	lost         atomic.Bool
}

func beginTenure(folder string, lock *os.File) (t *Tenure, err error) {
	t = &Tenure{folder: folder, gate: filepath.Join(folder, gatePrefix+rand.Text()[:8]), lock: lock, began: time.Now()}
	t.gatedLock = t.throughGate(lockFile)
	if err := unix.Fstat(int(lock.Fd()), &t.identity); err != nil {
		return nil, err
	}
	if err := t.takeGate(); err != nil {
		return nil, err
	}
	if t.inherited, err = (Real{}).List(folder); err != nil {
		return nil, err
	}
	return t, t.Check()
}

// takeGate prefers renaming to making, since that works on a full disk.
func (t *Tenure) takeGate() error {
	names, err := Real{}.List(t.folder)
	if err != nil {
		return err
	}
	taken := false
	for _, name := range names {
		if !strings.HasPrefix(name, gatePrefix) {
			continue
		}
		if old := filepath.Join(t.folder, name); taken {
			err = os.Remove(old)
		} else {
			err, taken = os.Rename(old, t.gate), true
		}
		if err != nil {
			return err
		}
	}
	if taken {
		return nil
	}
	return os.Mkdir(t.gate, privateFolder)
}

// throughGate must not clean the path that it makes.
func (t *Tenure) throughGate(path string) string { return t.gate + "/../" + filepath.Base(path) }

// Check returns nil if no successor has begun to read the folder. It costs one stat. An error
// other than ErrLockLost means that the disk would not tell.
func (t *Tenure) Check() error {
	if !t.lost.Load() {
		started := time.Since(t.began)
		var found unix.Stat_t
		err := unix.Stat(t.gatedLock, &found)
		if err == nil && found.Dev == t.identity.Dev && found.Ino == t.identity.Ino {
			t.checked.Store(int64(started))
			return nil
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ESTALE) {
			return err
		}
		t.lost.Store(true)
	}
	return fmt.Errorf("lost data folder %s: %w", t.folder, ErrLockLost)
}

// checkUnlessWithin trusts a good check that is younger than age.
func (t *Tenure) checkUnlessWithin(age time.Duration) error {
	if !t.lost.Load() && time.Since(t.began)-time.Duration(t.checked.Load()) < age {
		return nil
	}
	return t.Check()
}

// Close frees the folder for the next broker.
func (t *Tenure) Close() error { return unlock(t.lock) }
