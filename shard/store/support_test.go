package store

import (
	"bytes"
	"context"
	"encoding/binary"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"leveret.example/leveret/shard/ids"
	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/message"
	"leveret.example/leveret/shard/store/disk/faulty"
)

// smallLimits bring rolling, recycling, checkpoints and consolidation within a few letters.
var smallLimits = limits{
	blockSize: 1 << 10, extentSize: 16 << 10, writeBuffer: 8 << 10, commitSize: 16 << 10, fileSize: 32 << 10,
	stepSize: 32 << 10, replaySize: 128 << 10, waste: 32 << 10, idleWaste: 8 << 10,
	journalRoom: 8 << 10, spans: 8, tombstones: 32, spareFiles: 3, openFiles: 3,
}

func newRandom(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, seed)) }

// body is a function of its seed. Those of odd seeds compress. The golden folder depends on it.
func body(seed uint64, size int) []byte {
	data := make([]byte, 0, size+8)
	for state := seed; len(data) < size; {
		data = binary.LittleEndian.AppendUint64(data, state^state>>29)
		if seed%2 == 0 {
			state = state*6364136223846793005 + 1442695040888963407
		}
	}
	return data[:size]
}

// addMessage puts a message at the end of an Append.
func addMessage(l *mail.Letter, w *message.Writer, id uint64, persistent bool, content []byte) {
	run := message.Run{First: id, Persistent: persistent}
	w.Write(&message.Message{Key: []byte("key"), Body: content}, &run)
	if n := len(l.Runs); n == 0 || l.Runs[n-1].IDs().End != id || !l.Runs[n-1].Extend(&run) {
		l.Runs = append(l.Runs, run.Retained())
	}
}

func letterAbout(kind mail.Kind, queue mail.QueueID, r ids.Range) *mail.Letter {
	l := mail.New(kind, queue)
	l.IDs = append(l.IDs, r)
	return l
}

func eachMessage(runs []message.Run, visit func(id uint64, persistent bool, content []byte)) {
	for _, run := range runs {
		records := run.Records()
		for id := run.First; id < run.IDs().End; id++ {
			var m message.Message
			records = m.Read(records)
			visit(id, run.Persistent, m.Body)
		}
	}
}

// logBook is a slog.Handler that keeps each line.
type logBook struct{ lines []string }

func (b *logBook) Enabled(context.Context, slog.Level) bool { return true }
func (b *logBook) WithAttrs([]slog.Attr) slog.Handler       { return b }
func (b *logBook) WithGroup(string) slog.Handler            { return b }

func (b *logBook) Handle(_ context.Context, r slog.Record) error {
	line := r.Message
	for attr := range r.Attrs {
		line += " " + attr.String()
	}
	b.lines = append(b.lines, line)
	return nil
}

// has reports whether one line holds all the parts.
func (b *logBook) has(parts ...string) bool {
	return slices.ContainsFunc(b.lines, func(line string) bool {
		return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(line, part) })
	})
}

// rig drives a core on a faulty disk, one step at a time.
type rig struct {
	*testing.T
	*core
	disk      *faulty.Disk
	sizes     limits
	log       logBook
	pool      message.Pool
	recovered []Recovered
	confirmed int
	fetched   *mail.Letter
	stalled   error
	bodySize  int
}

func newRig(t *testing.T, sizes limits) *rig {
	r := &rig{T: t, disk: faulty.New(newRandom(1)), sizes: sizes, bodySize: 200}
	r.open()
	return r
}

func (r *rig) options() Options {
	return Options{
		Dir: "data", Disk: r.disk, Pool: &r.pool, Logger: slog.New(&r.log),
		Stalled: func(cause error) { r.stalled = cause },
		Done: func(l *mail.Letter) {
			switch l.Kind {
			case mail.Fetch:
				r.fetched = l
				return
			case mail.Append:
				r.confirmed++
			}
			l.Free()
		},
	}
}

func (r *rig) open() {
	r.Helper()
	var err error
	if r.core, r.recovered, err = openCore(r.options(), r.sizes); err != nil {
		r.Fatal(err)
	}
}

func (r *rig) stop() {
	r.Helper()
	if err := r.close(nil); err != nil {
		r.Fatal(err)
	}
}

func (r *rig) settle() {
	for r.step() {
	}
}

func (r *rig) idle() {
	r.rest()
	r.settle()
}

func (r *rig) bodyOf(queue mail.QueueID, id uint64) []byte {
	return body(uint64(queue)<<32+2*id, r.bodySize)
}

// submit gives the core persistent messages that do not compress, without a step.
func (r *rig) submit(queue mail.QueueID, first, end uint64) {
	w, l := message.Writer{Pool: &r.pool}, mail.New(mail.Append, queue)
	for id := first; id < end; id++ {
		addMessage(l, &w, id, true, r.bodyOf(queue, id))
	}
	w.Close()
	r.accept(l)
}

// publish commits messages, perCommit at a time.
func (r *rig) publish(queue mail.QueueID, first, end, perCommit uint64) {
	for ; first < end; first += perCommit {
		r.submit(queue, first, min(end, first+perCommit))
		r.settle()
	}
}

func (r *rig) acknowledge(queue mail.QueueID, first, end uint64) {
	r.accept(letterAbout(mail.Forget, queue, ids.Range{First: first, End: end}))
	r.settle()
}

// read fetches and checks messages, and returns how many came and in how many Fetches.
func (r *rig) read(queue mail.QueueID, first, end uint64) (served uint64, fetches int) {
	r.Helper()
	for ; first < end; fetches++ {
		r.fetched = nil
		r.accept(letterAbout(mail.Fetch, queue, ids.Range{First: first, End: end}))
		if r.settle(); r.fetched == nil {
			r.Fatalf("no answer to a Fetch from %d", first)
		}
		if len(r.fetched.Runs) == 0 {
			first++
		}
		eachMessage(r.fetched.Runs, func(id uint64, _ bool, content []byte) {
			if id != first || !bytes.Equal(content, r.bodyOf(queue, id)) {
				r.Fatalf("queue %d: wanted message %d, got %d or wrong bytes", queue, first, id)
			}
			first, served = first+1, served+1
		})
		r.fetched.Free()
	}
	return served, fetches
}

func (r *rig) mustRead(queue mail.QueueID, first, end uint64) {
	r.Helper()
	if served, _ := r.read(queue, first, end); served != end-first {
		r.Fatalf("queue %d served %d of ids %d to %d\n%s", queue, served, first, end, strings.Join(r.log.lines, "\n"))
	}
}

func filesOf(d *faulty.Disk, series string) []string {
	return slices.DeleteFunc(d.Names(), func(name string) bool {
		return !strings.HasPrefix(name, series+"-0") || strings.Contains(name, ".")
	})
}
