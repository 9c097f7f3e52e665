package store

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"leveret.example/leveret/shard/ids"
	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/store/record"
)

// find returns where the body of a message of queue 7 lies.
func (r *rig) find(id uint64) (name string, offset int) {
	r.Helper()
	for _, name := range filesOf(r.disk, logSeries) {
		if offset := bytes.Index(r.disk.Contents(name), r.bodyOf(7, id)); offset >= 0 {
			return name, offset
		}
	}
	r.Fatalf("message %d is in no file", id)
	return "", 0
}

func (r *rig) keptAside(content []byte) bool {
	return slices.ContainsFunc(r.disk.Names(), func(name string) bool {
		return strings.HasSuffix(name, ".damaged") && bytes.Contains(r.disk.Contents(name), content)
	})
}

func TestDamageCostsOneBlock(t *testing.T) {
	for name, restart := range map[string]func(*rig){
		"while running":      func(*rig) {},
		"after a clean stop": func(r *rig) { r.stop(); r.open() },
		"after a crash":      (*rig).open,
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, smallLimits)
			r.publish(7, 0, 200, 50)
			file, offset := r.find(70)
			r.disk.Flip(file, offset, 0)
			restart(r)
			if served, _ := r.read(7, 0, 200); served != 195 {
				t.Errorf("served %d", served)
			}
			if !r.log.has(damageFound, file, "offset=", "queue=7") || !r.keptAside(r.bodyOf(7, 70)[1:]) {
				t.Errorf("files %v, log %q", r.disk.Names(), r.log.lines)
			}
		})
	}
}

func TestFetchNamesTheLostIDs(t *testing.T) {
	r := newRig(t, smallLimits)
	r.publish(7, 0, 50, 50)
	file, offset := r.find(12)
	r.disk.Flip(file, offset, 0)
	r.accept(letterAbout(mail.Fetch, 7, ids.Range{First: 3, End: 14}))
	r.settle()
	runs, lost := r.fetched.Runs, r.fetched.IDs
	if runs[0].First != 3 || runs[len(runs)-1].IDs().End != 10 || !slices.Equal(lost, []ids.Range{{First: 10, End: 14}}) {
		t.Errorf("runs %v, lost %v", runs, lost)
	}
}

// Whichever bit of a record flips, and even in the last record of the log, something is said.
func TestNoFlipIsSilent(t *testing.T) {
	for _, id := range []uint64{1, 2} {
		for back := range record.HeaderSize + 30 {
			r := newRig(t, smallLimits)
			r.publish(7, 0, 3, 1)
			file, offset := r.find(id)
			r.disk.Flip(file, offset-back, back%8)
			r.open()
			served, _ := r.read(7, 0, 3)
			said := r.log.has(damageFound) || id == 2 && r.log.has(tornDropped)
			if served < 2 || said != (served == 2) {
				t.Fatalf("%d bytes before message %d: served %d, log %q", back, id, served, r.log.lines)
			}
		}
	}
}

func TestRestTellsDamageToTheLastBatchFromATear(t *testing.T) {
	r := newRig(t, defaultLimits)
	r.publish(7, 0, 1, 1)
	r.idle()
	file, offset := r.find(0)
	r.disk.Flip(file, offset, 0)
	if r.open(); !r.log.has(damageFound, "queue=7") {
		t.Errorf("log %q", r.log.lines)
	}
}

func TestDamagedBookkeepingLosesNoMessage(t *testing.T) {
	for name, c := range map[string]struct {
		series  string
		offsets func(contents []byte) []int
		said    string
	}{
		"log header":        {logSeries, func([]byte) []int { return []int{8} }, headerBroken},
		"checkpoint header": {checkpointSeries, func([]byte) []int { return []int{8} }, headerBroken},
		"one checkpoint":    {checkpointSeries, func([]byte) []int { return []int{80} }, damageFound},
		"both checkpoints": {checkpointSeries, func(contents []byte) []int {
			return []int{80, 24 + bytes.Index(contents[24:], contents[16:24])}
		}, indexRebuilt},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, smallLimits)
			r.publish(7, 0, 1000, 50)
			r.acknowledge(7, 0, 10)
			r.stop()
			file := filesOf(r.disk, c.series)[0]
			for _, offset := range c.offsets(r.disk.Contents(file)) {
				r.disk.Flip(file, offset, 1)
			}
			r.open()
			r.mustRead(7, 10, 1000)
			if live := r.recovered[0].Live.Len(); live != 990 || !r.log.has(c.said) {
				t.Errorf("%d live, log %q", live, r.log.lines)
			}
		})
	}
}

// A copy found at the start may be only in the page cache, left there by a sync that failed.
func TestRecoveryPrefersOriginalsToCopies(t *testing.T) {
	r := newRig(t, smallLimits)
	r.publish(7, 0, 10, 10)
	r.files.seal()
	r.startSweep(0, 0, func(*segment) bool { return true })
	r.check(r.stepSweep())
	copies := r.files.active.name.String()
	r.open()
	r.disk.Flip(copies, bytes.Index(r.disk.Contents(copies), r.bodyOf(7, 3)), 0)
	r.mustRead(7, 0, 10)
}

func TestMissingFileIsReported(t *testing.T) {
	for _, stop := range []bool{false, true} {
		r := newRig(t, smallLimits)
		r.publish(7, 0, 300, 50)
		if stop {
			r.stop()
		}
		file, _ := r.find(0)
		if err := r.disk.Remove(file); err != nil {
			t.Fatal(err)
		}
		r.open()
		r.mustRead(7, 150, 300)
		if !r.log.has(damageFound, file[:len("log-0000000001")], "missing") {
			t.Errorf("log %q", r.log.lines)
		}
	}
}

func TestBadSectorIsDamageAndItsFileIsKept(t *testing.T) {
	r := newRig(t, smallLimits)
	r.publish(7, 0, 300, 50)
	file, offset := r.find(70)
	r.disk.BreakSector(file, int64(offset))
	if served, _ := r.read(7, 0, 300); served < 270 || served == 300 {
		t.Errorf("served %d", served)
	}
	r.acknowledge(7, 0, 300)
	if r.idle(); !slices.Contains(r.disk.Names(), file+".damaged") {
		t.Errorf("files %v", r.disk.Names())
	}
}

func TestFailingDiskIsNotDamage(t *testing.T) {
	r := newRig(t, smallLimits)
	r.publish(7, 0, 100, 50)
	r.mustRead(7, 0, 1)
	r.disk.ReadFaults, r.fetched = 1, nil
	r.accept(letterAbout(mail.Fetch, 7, ids.Everything))
	for range 5 {
		r.settle()
		r.retry()
	}
	if r.fetched != nil {
		t.Fatal("the Fetch did not wait")
	}
	r.disk.ReadFaults = 0
	r.settle()
	if len(r.fetched.Runs) == 0 {
		t.Error("the Fetch came back empty")
	}
	r.mustRead(7, 0, 100)
}

func TestNewerFormatIsRefused(t *testing.T) {
	for _, series := range []string{logSeries, checkpointSeries, catalogSeries} {
		r := newRig(t, smallLimits)
		r.publish(7, 0, 1, 1)
		r.stop()
		r.openJournal()
		name := filesOf(r.disk, series)[0]
		file, _ := r.disk.Open(name)
		if _, err := file.WriteAt(record.AppendFileHeader(nil, record.Version+1), 0); err != nil {
			t.Fatal(err)
		}
		_, _, storeErr := openCore(r.options(), r.sizes)
		_, _, _, journalErr := OpenJournal(r.disk, "data", r.Logger)
		err := errors.Join(storeErr, journalErr)
		if !errors.Is(err, record.ErrNewerVersion) || !strings.Contains(fmt.Sprint(err), name) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
