package store

import (
	"bytes"
	"slices"
	"testing"
)

func (r *rig) openJournal() (j *Journal, entries [][]byte, damaged bool) {
	r.Helper()
	j, entries, damaged, err := OpenJournal(r.disk, "data", r.Logger)
	if err != nil {
		r.Fatal(err)
	}
	return j, entries, damaged
}

func (r *rig) appendEntries(j *Journal, count uint64) (entries [][]byte) {
	r.Helper()
	for i := range count {
		entries = append(entries, body(2*i+2, 40))
		if err := j.Append(entries[i]); err != nil {
			r.Fatalf("entry %d: %v", i, err)
		}
	}
	return entries
}

func TestJournalRemembersDamageUntilRewritten(t *testing.T) {
	for lost := range 3 {
		r := newRig(t, smallLimits)
		j, _, _ := r.openJournal()
		want := r.appendEntries(j, 3)
		file := filesOf(r.disk, catalogSeries)[0]
		r.disk.Flip(file, bytes.Index(r.disk.Contents(file), want[lost]), 0)
		want = slices.Delete(want, lost, lost+1)
		for range 2 {
			if _, entries, damaged := r.openJournal(); !damaged || !slices.EqualFunc(entries, want, bytes.Equal) {
				t.Fatalf("without entry %d: %d entries, damaged %v", lost, len(entries), damaged)
			}
		}
		j, _, _ = r.openJournal()
		if err := j.Rewrite(want); err != nil {
			t.Fatal(err)
		}
		if _, _, damaged := r.openJournal(); damaged || !r.log.has(damageFound, file) {
			t.Errorf("damaged %v, log %q", damaged, r.log.lines)
		}
	}
}

func TestJournalWorksOnAFullDisk(t *testing.T) {
	r := newRig(t, smallLimits)
	j, _, _ := r.openJournal()
	r.disk.Capacity = 1
	want := r.appendEntries(j, 1000)
	r.disk.CutPower()
	j, entries, _ := r.openJournal()
	if err := j.Append(nil); err != nil || !slices.EqualFunc(entries, want, bytes.Equal) {
		t.Errorf("%d entries, and then %v", len(entries), err)
	}
}

func TestJournalCostIsLinear(t *testing.T) {
	r := newRig(t, smallLimits)
	j, _, _ := r.openJournal()
	const count = 10_000
	r.appendEntries(j, count)
	if r.disk.Written > count*(16<<10) || r.disk.Used() > count*500 {
		t.Errorf("wrote %d bytes and uses %d", r.disk.Written, r.disk.Used())
	}
	if err := j.Rewrite(nil); err != nil || r.disk.Used() > 1<<20 {
		t.Errorf("%d bytes after an empty Rewrite: %v", r.disk.Used(), err)
	}
}
