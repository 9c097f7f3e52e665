package queue

import (
	"encoding/binary"
	"slices"

	"pgregory.net/rapid"

	"leveret.example/leveret/shard/ids"
	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/message"
)

const theQueue mail.QueueID = 7

// seen is a message that left the queue. Its serial is the start of its body.
type seen struct {
	serial      uint32
	id          uint64
	redelivered bool
	reason      mail.Reason
}

// world is one queue, with a store in a map and a channel that notes what it is sent.
type world struct {
	t      rapid.TB
	host   *Host
	pool   *message.Pool
	writer message.Writer
	now    int64
	post   []*mail.Letter
	disk   map[mail.QueueID]map[uint64][]byte
	next   map[mail.QueueID]uint64

	// While slow, the answers to fetches are kept in unread.
	slow   bool
	unread []*mail.Letter

	serial    uint32
	confirmed int
	delivered []seen
	forwarded []seen
	answer    uint64
	counts    []uint64 // of every Answer
	refused   []ids.Range
}

func newWorld(t rapid.TB, settings *mail.Settings) *world {
	w := &world{
		t: t, pool: new(message.Pool), now: 1_800_000_000_000,
		disk: map[mail.QueueID]map[uint64][]byte{}, next: map[mail.QueueID]uint64{},
	}
	w.writer.Pool = w.pool
	w.create(settings)
	return w
}

func (w *world) create(settings *mail.Settings) {
	w.host = NewHost(0, w, w.pool)
	w.send(mail.Create, func(l *mail.Letter) { l.Settings = settings })
}

// restart keeps only what the store has.
func (w *world) restart() {
	q := w.host.queues[theQueue]
	for _, n := range q.lanes {
		n.stored = ids.Set{}
		n.lose(ids.Everything)
	}
	w.host.writer.Close()
	w.create(q.settings)
	for lane, messages := range w.disk {
		var live ids.Set
		for id := range messages {
			live.Add(ids.One(id))
		}
		w.host.Restore(lane, live, w.next[lane], w.next[lane])
	}
	w.settle()
}

func (w *world) Send(_ int, l *mail.Letter) { w.post = append(w.post, l) }

func (w *world) RemoveFromCatalog(id mail.QueueID) { w.Send(0, mail.New(mail.Destroy, id)) }

func (w *world) Store(l *mail.Letter) {
	messages := w.disk[l.Queue]
	switch l.Kind {
	case mail.Append:
		w.append(l)
	case mail.Forget:
		for id := range messages {
			if slices.ContainsFunc(l.IDs, func(r ids.Range) bool { return r.First <= id && id < r.End }) {
				delete(messages, id)
			}
		}
	case mail.Fetch:
		want := l.IDs[0].Limit(3)
		for id := want.First; id < want.End && messages[id] != nil; id++ {
			var m message.Message
			m.Read(messages[id])
			l.Runs = append(l.Runs, w.write(&m, id))
		}
		l.IDs = l.IDs[:0]
	case mail.Drop:
		delete(w.disk, l.Queue)
	}
	if l.Kind, l.Then = l.Then, 0; l.Kind == 0 {
		l.Free()
	} else if w.slow && l.Kind == mail.Fetched {
		w.unread = append(w.unread, l)
	} else {
		w.Send(0, l)
	}
}

// catchUp ends a spell of slow reads.
func (w *world) catchUp() {
	w.post, w.unread, w.slow = append(w.post, w.unread...), nil, false
	w.settle()
}

func (w *world) append(l *mail.Letter) {
	if w.disk[l.Queue] == nil {
		w.disk[l.Queue] = map[uint64][]byte{}
	}
	for _, run := range l.Runs {
		for id := range run.All() {
			if w.disk[l.Queue][id] != nil {
				w.t.Fatalf("message %d was stored twice", id)
			}
			one := run.Slice(ids.One(id))
			w.disk[l.Queue][id], w.next[l.Queue] = slices.Clone(one.Records()), max(w.next[l.Queue], id+1)
		}
	}
	l.ReleaseRuns()
}

func (w *world) write(m *message.Message, first uint64) message.Run {
	run := message.Run{First: first}
	w.writer.Write(m, &run)
	return run.Retained()
}

func (w *world) send(kind mail.Kind, fill func(*mail.Letter)) {
	l := mail.New(kind, theQueue)
	if fill != nil {
		fill(l)
	}
	w.Send(0, l)
	w.settle()
}

// publish gives the messages their serials and sends them in one letter.
func (w *world) publish(messages []message.Message) {
	w.send(mail.Publish, func(l *mail.Letter) {
		for _, m := range messages {
			w.serial++
			binary.BigEndian.PutUint32(m.Body, w.serial)
			run := w.write(&m, uint64(w.serial))
			run.Persistent, run.Expiring = true, true
			if last := len(l.Runs) - 1; last >= 0 && l.Runs[last].Extend(&run) {
				run.Chunk.Release()
			} else {
				l.Runs = append(l.Runs, run)
			}
		}
	})
}

// settle passes letters on until there are none.
func (w *world) settle() {
	for rounds := 0; rounds == 0 || len(w.post) > 0; rounds++ {
		if rounds > 10_000 {
			w.t.Fatal("the queue never comes to rest")
		}
		batch := w.post
		w.post = nil
		w.host.SetTime(w.now)
		for _, l := range batch {
			if l.Kind.ToQueue() {
				w.host.Handle(l)
			} else {
				w.receive(l)
			}
		}
		w.host.EndBatch()
	}
}

func (w *world) receive(l *mail.Letter) {
	var messages []seen
	for _, run := range l.Runs {
		for id, m := range run.All() {
			messages = append(messages, seen{binary.BigEndian.Uint32(m.Body), id, run.Redelivered, l.Reason})
		}
	}
	switch l.Kind {
	case mail.Confirm:
		w.confirmed, w.refused = w.confirmed+1, append(w.refused, l.IDs...)
	case mail.Forward:
		w.forwarded = append(w.forwarded, messages...)
		done := mail.New(mail.Forwarded, l.Queue)
		done.Count = l.Count
		for i := range l.Runs {
			done.IDs = append(done.IDs, l.Runs[i].IDs())
		}
		w.Send(0, done)
	default:
		w.delivered, w.answer = append(w.delivered, messages...), l.Count
		if l.Kind == mail.Answer {
			w.counts = append(w.counts, l.Count)
		}
	}
	l.Free()
}

func (w *world) evict() {
	for _, n := range w.host.queues[theQueue].lanes {
		n.spill(ids.Range{})
	}
	w.settle()
}

// deleteAndCheckForLeaks ends a test.
func (w *world) deleteAndCheckForLeaks() {
	w.send(mail.Delete, nil)
	w.writer.Close()
	w.host.writer.Close()
	if w.pool.InUse() != 0 || len(w.disk) != 0 || len(w.host.wakeups) != 0 || w.host.runsInMemory != 0 {
		w.t.Fatalf("left behind: %d bytes, %d lanes on disk, %d wake-ups, %d runs",
			w.pool.InUse(), len(w.disk), len(w.host.wakeups), w.host.runsInMemory)
	}
}

func (w *world) Taken(*mail.Letter) {}
