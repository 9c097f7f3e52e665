package disk

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func hold(t *testing.T, folder string) *Tenure {
	t.Helper()
	tenure, err := Lock(folder)
	check(t, err)
	t.Cleanup(func() { _ = tenure.Close() })
	return tenure
}

// supersede does what a file server does when a lease runs out: the lock file stays as it is.
func supersede(t *testing.T, old *Tenure) *Tenure {
	check(t, unix.Flock(int(old.lock.Fd()), unix.LOCK_UN))
	return hold(t, old.folder)
}

func create(t *testing.T, d Disk, path, text string) File {
	t.Helper()
	file, err := d.Create(path)
	check(t, err)
	t.Cleanup(func() { _ = file.Close() })
	_, err = file.WriteAt([]byte(text), 0)
	check(t, errors.Join(err, file.Sync()))
	return file
}

func expectText(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("%s holds %q, not %q: %v", filepath.Base(path), got, want, err)
	}
}

// nameChanges would each harm the file at path, or make one beside it.
func nameChanges(path string) map[string]func(Disk) error {
	return map[string]func(Disk) error{
		"create": func(d Disk) error { _, err := d.Create(path + "-new"); return err },
		"rename": func(d Disk) error { return d.Rename(path, path+"-new") },
		"remove": func(d Disk) error { return d.Remove(path) },
	}
}

func TestNothingSucceedsOnceTheLockIsLost(t *testing.T) {
	for way, lose := range map[string]func(*testing.T, *Tenure){
		"lapsed":  func(t *testing.T, old *Tenure) { supersede(t, old) },
		"removed": func(t *testing.T, old *Tenure) { check(t, os.Remove(old.lock.Name())) },
		"replaced": func(t *testing.T, old *Tenure) {
			check(t, errors.Join(os.Remove(old.lock.Name()), os.WriteFile(old.lock.Name(), nil, privateFile)))
		},
	} {
		t.Run(way, func(t *testing.T) {
			old := hold(t, t.TempDir())
			d, path := old.Fence(Real{}), filepath.Join(old.folder, "file")
			file := create(t, d, path, "kept")
			lose(t, old)

			results := map[string]error{"sync": file.Sync(), "sync folder": d.SyncFolder(old.folder), "truncate": file.Truncate(0)}
			_, results["write"] = file.WriteAt([]byte("late"), 0)
			for name, change := range nameChanges(path) {
				results[name] = change(d)
			}
			for name, err := range results {
				if !errors.Is(err, ErrLockLost) {
					t.Errorf("%s gave %v", name, err)
				}
			}
			expectText(t, path, "kept")
		})
	}
}

// frozenDisk stands for a process that is frozen after the fence's check, just before its call.
type frozenDisk struct {
	Real
	meanwhile func()
}

func (d frozenDisk) Create(path string) (File, error) { d.meanwhile(); return d.Real.Create(path) }
func (d frozenDisk) Rename(from, to string) error     { d.meanwhile(); return d.Real.Rename(from, to) }
func (d frozenDisk) Remove(path string) error         { d.meanwhile(); return d.Real.Remove(path) }

func TestAChangeOfNamesThatWasUnderWayAtTheTakeoverFails(t *testing.T) {
	folder := t.TempDir()
	path := filepath.Join(folder, "file")
	create(t, Real{}, path, "kept")
	for name, change := range nameChanges(path) {
		t.Run(name, func(t *testing.T) {
			old := hold(t, folder)
			if err := change(old.Fence(frozenDisk{meanwhile: func() { supersede(t, old) }})); !errors.Is(err, ErrLockLost) {
				t.Errorf("got %v", err)
			}
			expectText(t, path, "kept")
			if names, err := (Real{}).List(folder); len(names) != 3 {
				t.Errorf("beside the file, the lock and one gate there is more: %v, %v", names, err)
			}
		})
	}
}

func TestAWriteThatWasUnderWayAtTheTakeoverMissesTheSuccessorsFiles(t *testing.T) {
	old := hold(t, t.TempDir())
	if !hasRoom(old.folder, roomToRenew) {
		t.Skip("on so full a disk, inherited files are reused")
	}
	path, recycled := filepath.Join(old.folder, "file"), filepath.Join(old.folder, "recycled")
	pastTheCheck := create(t, old.Fence(Real{}), path, "old").(fencedFile).File

	d := supersede(t, old).Fence(Real{})
	check(t, d.Rename(path, recycled))
	create(t, d, recycled, "successor's")
	_, err := pastTheCheck.WriteAt([]byte("late"), 0)
	check(t, err)
	expectText(t, recycled, "successor's")

	create(t, d, recycled, "S") // its own files keep their room
	expectText(t, recycled, "Successor's")
}
