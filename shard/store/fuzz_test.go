package store

import (
	"log/slog"
	"testing"

	"leveret.example/leveret/shard/ids"
	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/message"
	"leveret.example/leveret/shard/store/record"
)

// FuzzCheckpoint expects whatever decodes to be in order.
func FuzzCheckpoint(f *testing.F) {
	c := newCore(Options{Logger: slog.New(slog.DiscardHandler)}, smallLimits)
	c.files.segments[1] = new(segment)
	q := c.index.queue(7)
	q.durable, q.next = true, 200
	c.index.place(&q.lanes[persistent], []ids.Range{{First: 3, End: 9}, {First: 70, End: 200}}, extent{1, 16, 9000, 136, 9000, 8000})
	f.Add(c.encodeCheckpoint(nil))
	f.Fuzz(func(t *testing.T, encoded []byte) {
		saved, _ := decodeCheckpoint(encoded)
		for _, q := range saved.queues {
			var end uint64
			for _, s := range q.spans {
				if s.First < end || s.Empty() || s.End > q.next || q.deliveredBelow > q.next {
					t.Fatalf("queue %+v", q)
				}
				end = s.End
			}
		}
	})
}

// FuzzBlock replays and reads a record whose checksums are right, whatever its payload.
func FuzzBlock(f *testing.F) {
	l := mail.New(mail.Append, 7)
	addMessage(l, &message.Writer{Pool: new(message.Pool)}, 5, true, []byte("body"))
	f.Add(uint8(record.Messages), uint8(0), uint64(5), append(appendRanges(nil, []ids.Range{ids.One(5)}), l.Runs[0].Records()...))
	f.Add(uint8(record.Messages), uint8(record.Compressed), uint64(0), []byte{1, 0, 1, 18, 0, 18, 62, 1, 0})
	f.Add(uint8(record.Forget), uint8(0), uint64(1), []byte{2, 0, 1, 1, 9})
	f.Fuzz(func(t *testing.T, kind, flags uint8, first uint64, payload []byte) {
		r := newRig(t, smallLimits)
		r.publish(7, 0, 4, 4)
		r.files.writer.Put(record.Header{Kind: record.Kind(kind), Flags: record.Flags(flags), Queue: 7, Index: first}, nil, payload)
		if err := r.files.finish(true); err != nil {
			t.Fatal(err)
		}
		r.open()
		checkIndex(&r.index)
		r.accept(letterAbout(mail.Fetch, 7, ids.Range{First: first, End: idLimit}))
		r.settle()
		for _, run := range r.fetched.Runs {
			if run.First != first || !message.WellFormed(run.Records(), uint64(run.Count)) {
				t.Fatalf("fetched %+v", run)
			}
			first = run.IDs().End
		}
	})
}
