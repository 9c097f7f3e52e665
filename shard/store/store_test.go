package store

import (
	"bytes"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"leveret.example/leveret/shard/ids"
	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/message"
	"leveret.example/leveret/shard/store/disk"
)

func TestCloseFinishesWhatManyGoroutinesSubmitted(t *testing.T) {
	d := newLoad(t)
	const queues, depth = 4, 500
	var publishers sync.WaitGroup
	for queue := range mail.QueueID(queues) {
		publishers.Go(func() {
			w := message.Writer{Pool: &d.pool}
			for id := range uint64(depth) {
				l := mail.New(mail.Append, queue)
				addMessage(l, &w, id, true, body(id, 100))
				d.store.Submit(l)
			}
		})
	}
	publishers.Wait()
	if err := d.store.Close(map[mail.QueueID]uint64{0: 0, 1: 1, 2: 2, 3: 3}); err != nil || len(d.done) != queues*depth {
		t.Fatalf("%d letters came back: %v", len(d.done), err)
	}
	d.pending = queues * depth
	d.await(0, false)
	if d.open(); len(d.recovered) != queues {
		t.Fatalf("recovered %v", d.recovered)
	}
	for _, r := range d.recovered {
		if r.Live.Len() != depth || r.Next != depth || r.DeliveredBelow != uint64(r.Queue) {
			t.Errorf("recovered %v", r)
		}
		d.drain(r.Queue, depth)
	}
}

func TestEverythingCountsAsDeliveredAfterACrash(t *testing.T) {
	r := newRig(t, smallLimits)
	r.publish(1, 0, 10, 10)
	r.stop()
	for _, want := range []uint64{0, 10} {
		if r.open(); r.recovered[0].DeliveredBelow != want {
			t.Errorf("DeliveredBelow is %d, not %d", r.recovered[0].DeliveredBelow, want)
		}
	}
}

func TestLargeMessage(t *testing.T) {
	d := newLoad(t)
	content := body(2, 40<<20)
	w, l := message.Writer{Pool: &d.pool}, mail.New(mail.Append, 1)
	addMessage(l, &w, 0, true, content)
	d.store.Submit(l)
	<-d.done
	d.close()
	d.open()
	d.store.Submit(letterAbout(mail.Fetch, 1, ids.Everything))
	var got []byte
	eachMessage((<-d.done).Runs, func(_ uint64, _ bool, fetched []byte) { got = fetched })
	if !bytes.Equal(got, content) {
		t.Errorf("got %d other bytes", len(got))
	}
}

// fullDisk refuses new log files while it is full.
type fullDisk struct {
	disk.Real
	full atomic.Bool
}

func (d *fullDisk) Create(path string) (disk.File, error) {
	if d.full.Load() {
		return nil, syscall.ENOSPC
	}
	return d.Real.Create(path)
}

func TestStoreResumesByItself(t *testing.T) {
	var pool message.Pool
	d, done, stalls := new(fullDisk), make(chan *mail.Letter, 1), make(chan error, 1)
	s, _, err := Open(Options{
		Dir: t.TempDir(), Disk: d, Pool: &pool, Logger: slog.New(slog.DiscardHandler),
		Done: func(l *mail.Letter) { done <- l }, Stalled: func(cause error) { stalls <- cause },
	})
	if err != nil {
		t.Fatal(err)
	}
	d.full.Store(true)
	l := mail.New(mail.Append, 1)
	addMessage(l, &message.Writer{Pool: &pool}, 0, true, nil)
	s.Submit(l)
	if cause := <-stalls; !errors.Is(cause, syscall.ENOSPC) {
		t.Errorf("stalled by %v", cause)
	}
	s.Submit(letterAbout(mail.Fetch, 1, ids.One(0)))
	if fetch := <-done; fetch.Kind != mail.Fetch || len(fetch.Runs) != 1 {
		t.Errorf("while stalled, got %+v", fetch)
	}
	d.full.Store(false)
	if <-done != l || <-stalls != nil || s.Close(nil) != nil {
		t.Error("the store did not resume")
	}
}

func TestSteadyFlowAllocatesNothing(t *testing.T) {
	d := newLoad(t)
	c, _, err := openCore(Options{Dir: t.TempDir(), Pool: &d.pool, Done: func(*mail.Letter) {}}, defaultLimits)
	if err != nil {
		t.Fatal(err)
	}
	defer c.closeFiles()
	publish := &mail.Letter{Kind: mail.Append, Runs: d.template.Runs[:1]}
	forget := &mail.Letter{Kind: mail.Forget, IDs: make([]ids.Range, 1)}
	if allocations := testing.AllocsPerRun(50, func() {
		c.accept(forget)
		c.accept(publish)
		c.step()
		forget.IDs[0] = publish.Runs[0].IDs()
		publish.Runs[0].First = forget.IDs[0].End
	}); allocations > 0 {
		t.Errorf("%v allocations per commit", allocations)
	}
}

func TestFolderIsLockedAndPrivate(t *testing.T) {
	d := newLoad(t)
	d.close()
	d.dir = filepath.Join(t.TempDir(), "new", "data")
	lock, err := Lock(d.dir)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := Lock(d.dir); !errors.Is(err, disk.ErrLocked) {
		t.Errorf("a second Lock: %v", err)
	}
	d.open()
	d.publish(1, 0, 1)
	d.close()
	files, _ := filepath.Glob(filepath.Join(d.dir, "*"))
	for _, path := range append(files, d.dir) {
		if info, err := os.Stat(path); err != nil || info.Mode()&fs.FileMode(0o077) != 0 {
			t.Errorf("%s is open to others: %v", path, err)
		}
	}
	lock.Close()
	if lock, err = Lock(d.dir); err != nil {
		t.Fatalf("after the first broker has gone: %v", err)
	}
	lock.Close()
}
