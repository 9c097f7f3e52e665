package store

import (
	"runtime"
	"syscall"
	"testing"
	"time"

	"leveret.example/leveret/shard/ids"
	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/message"
)

// load is a Store on the real disk, and messages of 1 KiB that do not compress.
type load struct {
	testing.TB
	store     *Store
	recovered []Recovered
	dir       string
	pool      message.Pool
	done      chan *mail.Letter
	template  *mail.Letter
	pending   int
}

func newLoad(t testing.TB) *load {
	d := &load{TB: t, dir: t.TempDir(), done: make(chan *mail.Letter, 1<<12), template: mail.New(mail.Append, 0)}
	w := message.Writer{Pool: &d.pool}
	for id := range uint64(1000) {
		addMessage(d.template, &w, id, true, body(2*id, 1<<10))
	}
	w.Close()
	d.open()
	t.Cleanup(d.close)
	return d
}

func (d *load) open() {
	var err error
	d.store, d.recovered, err = Open(Options{Dir: d.dir, Pool: &d.pool, Done: func(l *mail.Letter) {
		if l.Kind == mail.Forget {
			l.Free()
		} else {
			d.done <- l
		}
	}})
	if err != nil {
		d.Fatal(err)
	}
}

func (d *load) close() {
	if err := d.store.Close(nil); err != nil {
		d.Error(err)
	}
}

// publish submits up to a thousand messages.
func (d *load) publish(queue mail.QueueID, first, count uint64) {
	l := mail.New(mail.Append, queue)
	for i := 0; count > 0; i++ {
		run, _ := d.template.Runs[i].Cut(count, d.template.Runs[i].Size())
		run.First = first
		l.Runs, first, count = append(l.Runs, run.Retained()), run.IDs().End, count-uint64(run.Count)
	}
	d.pending++
	d.store.Submit(l)
}

// await takes confirms until at most the given number of letters are out, and settles them if asked.
func (d *load) await(pending int, settle bool) {
	for ; d.pending > pending; d.pending-- {
		l := <-d.done
		if settle {
			r := ids.Range{First: l.Runs[0].First, End: l.Runs[len(l.Runs)-1].IDs().End}
			d.store.Submit(letterAbout(mail.Forget, l.Queue, r))
		}
		l.Free()
	}
}

func (d *load) drain(queue mail.QueueID, end uint64) {
	for first := uint64(0); first < end; {
		d.store.Submit(letterAbout(mail.Fetch, queue, ids.Range{First: first, End: end}))
		l := <-d.done
		if len(l.Runs) == 0 {
			d.Fatalf("queue %d lacks message %d", queue, first)
		}
		fetched := ids.Range{First: first, End: l.Runs[len(l.Runs)-1].IDs().End}
		d.store.Submit(letterAbout(mail.Forget, queue, fetched))
		first = fetched.End
		l.Free()
	}
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / (1 << 20)
}

// BenchmarkCommit is one commit of messages that are settled once confirmed.
func BenchmarkCommit(b *testing.B) {
	for name, count := range map[string]uint64{"1": 1, "300": 300, "1000": 1000} {
		b.Run(name, func(b *testing.B) {
			d, cpu, first := newLoad(b), cpuTime(), uint64(0)
			b.ReportAllocs()
			for ; b.Loop(); first += count {
				d.publish(1, first, count)
				d.await(0, true)
			}
			b.ReportMetric(float64(first)/b.Elapsed().Seconds(), "msgs/s")
			b.ReportMetric(float64(cpuTime()-cpu)/float64(first), "cpu-ns/msg")
		})
	}
}

// BenchmarkBacklog is b.N messages in with a thousand unconfirmed, a restart, and all of them out.
// Run it with a count, such as -benchtime 1000000x.
func BenchmarkBacklog(b *testing.B) {
	for name, shape := range map[string]struct{ queues, perLetter uint64 }{"one": {1, 250}, "scattered": {5000, 1}} {
		b.Run(name, func(b *testing.B) {
			d, heap, cpu := newLoad(b), liveHeap(), cpuTime()
			start := time.Now()
			lap := func(unit string) {
				b.ReportMetric(time.Since(start).Seconds(), unit)
				start = time.Now()
			}
			var depth uint64
			for ; depth*shape.queues < uint64(b.N); depth += shape.perLetter {
				for queue := range shape.queues {
					d.publish(mail.QueueID(queue), depth, shape.perLetter)
					d.await(int(1000/shape.perLetter)-1, false)
				}
			}
			d.await(0, false)
			lap("in-s")
			b.ReportMetric(liveHeap()-heap, "heap-MiB")
			d.close()
			start = time.Now()
			d.open()
			lap("open-s")
			for queue := range shape.queues {
				d.drain(mail.QueueID(queue), depth)
			}
			lap("out-s")
			b.ReportMetric((cpuTime() - cpu).Seconds(), "cpu-s")
		})
	}
}

func BenchmarkOpenEmpty(b *testing.B) {
	d := newLoad(b)
	for b.Loop() {
		b.StopTimer()
		d.close()
		d.dir = b.TempDir()
		b.StartTimer()
		d.open()
	}
}
