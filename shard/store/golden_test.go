package store

import (
	"bytes"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"leveret.example/leveret/shard/ids"
	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/message"
	"leveret.example/leveret/shard/store/disk"
	"leveret.example/leveret/shard/store/record"
)

var writeGolden = flag.Bool("write-golden", false, "write the golden folder of the current format, if it has none")

var goldenEntries = [][]byte{[]byte("rewritten"), []byte("appended")}

// goldenBody compresses in queue 1, and not in the others.
func goldenBody(queue mail.QueueID, id uint64) []byte {
	if queue == 1 {
		return body(2*id+1, 150)
	}
	return body(2*id+2, 150)
}

// makeGolden leaves a folder as a crash would, with every kind of record after its checkpoint.
func makeGolden(t *testing.T, dir string) {
	r := newRig(t, smallLimits)
	j, _, _, err := openCatalog(r.files.folder, smallLimits.journalRoom)
	if err != nil || j.Rewrite(goldenEntries[:1]) != nil || j.Append(goldenEntries[1]) != nil {
		t.Fatal("cannot write the journal")
	}
	w := message.Writer{Pool: &r.pool}
	publish := func(first, end uint64) {
		for queue := range mail.QueueID(3) {
			l := mail.New(mail.Append, queue+1)
			for id := first; id < end; id++ {
				addMessage(l, &w, id, id%10 != 9, goldenBody(l.Queue, id))
			}
			r.accept(l)
		}
		r.settle()
	}
	publish(0, 20)
	r.acknowledge(1, 0, 5)
	r.stop()
	r.open()
	publish(20, 30)
	r.acknowledge(2, 15, 25)
	r.accept(mail.New(mail.Drop, 3))
	r.startSweep(0, 0, func(*segment) bool { return true })
	r.check(r.stepSweep())
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil || os.Mkdir(dir, 0o755) != nil {
		t.Fatalf("cannot make %s: a golden folder is never written again", dir)
	}
	for _, name := range r.disk.Names() {
		if err := os.WriteFile(filepath.Join(dir, name), r.disk.Contents(name), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func TestGoldenFoldersOpenWhole(t *testing.T) {
	folderOf := func(version int) string { return fmt.Sprintf("testdata/format%d", version) }
	if *writeGolden {
		makeGolden(t, folderOf(record.Version))
	}
	for version := 1; version <= record.Version; version++ {
		dir := t.TempDir()
		if err := os.CopyFS(dir, os.DirFS(folderOf(version))); err != nil {
			t.Fatal(err)
		}
		checkGolden(t, dir)
	}
}

func checkGolden(t *testing.T, dir string) {
	var log logBook
	j, entries, damaged, err := OpenJournal(disk.Real{}, dir, slog.New(&log))
	if err != nil || damaged || !slices.EqualFunc(entries, goldenEntries, bytes.Equal) {
		t.Fatalf("entries %q, damaged %v: %v", entries, damaged, err)
	}
	defer j.Close()
	done := make(chan *mail.Letter)
	s, recovered, err := Open(Options{Dir: dir, Pool: new(message.Pool), Logger: slog.New(&log), Done: func(l *mail.Letter) { done <- l }})
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, r := range recovered {
		count := 0
		for live := range r.Live.Ranges(ids.Everything) {
			s.Submit(letterAbout(mail.Fetch, r.Queue, live))
			eachMessage((<-done).Runs, func(id uint64, persistent bool, content []byte) {
				if persistent && bytes.Equal(content, goldenBody(r.Queue, id)) {
					count++
				}
			})
		}
		got = append(got, fmt.Sprint(r.Queue, slices.Collect(r.Live.Ranges(ids.Everything)), r.Next, count))
	}
	want := []string{"1 [{5 9} {10 19} {20 29}] 29 22", "2 [{0 9} {10 15} {25 29}] 29 18"}
	if err := s.Close(nil); err != nil || !slices.Equal(got, want) || len(log.lines) > 0 {
		t.Errorf("recovered %q, log %q: %v", got, log.lines, err)
	}
}
