package store

import (
	"log/slog"
	"maps"
	"slices"
	"strings"
	"testing"

	"leveret.example/leveret/shard/ids"
	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/message"
)

func TestStoreSimulation(t *testing.T) { runSeeds(t, simulateStore) }

func TestSimulationsFailWithoutSync(t *testing.T) {
	for name, simulate := range map[string]func(*world){"store": simulateStore, "journal": simulateJournal} {
		caught := 0
		for seed := range uint64(10) {
			w := newWorld(4 * seed)
			w.disk.IgnoreSyncs = true
			if err := w.judge(func() { simulate(w) }); err != nil && strings.Contains(err.Error(), "is lost") {
				caught++
			}
		}
		if caught == 0 {
			t.Errorf("the %s simulation saw no loss on a disk that never syncs", name)
		}
	}
}

// simulation plays the queues against a core.
type simulation struct {
	*world
	ledger
	core        *core
	pool        *message.Pool
	writer      message.Writer
	queues      []mail.QueueID
	ticket      uint64
	outstanding map[uint64]ids.Range // by ticket, with what a Fetch wants
	lastAppend  uint64
	stalled     bool
	clean       bool // the last life ended with a Close that succeeded
	doubted     bool // something was recovered after a failed sync, and may be only in the cache
}

func simulateStore(w *world) {
	s := &simulation{world: w, ticket: 1}
	s.ledger = ledger{accounts: map[mail.QueueID]*account{}, mayLose: w.damageReported, synced: 1, written: 1}
	for range 1 + w.random.IntN(6) {
		s.queues = append(s.queues, s.newQueue())
	}
	for range livesPerSeed {
		if w.live(s.life) {
			s.written = s.synced
		}
	}
	w.heal()
	s.open()
	s.drain()
	require(w.flipped || s.doubted || !w.log.has(damageFound), "a torn write was taken for damage")
}

func (s *simulation) newQueue() mail.QueueID {
	id := mail.QueueID(len(s.accounts)) * 1e15
	s.accounts[id] = &account{entries: map[uint64]*entry{}}
	return id
}

func (s *simulation) open() bool {
	s.pool = new(message.Pool)
	s.writer, s.outstanding, s.stalled = message.Writer{Pool: s.pool}, map[uint64]ids.Range{}, false
	clean, written := s.clean, s.written
	s.clean = false
	c, recovered, err := openCore(Options{
		Dir: "data", Disk: s.disk, Pool: s.pool, Logger: slog.New(&s.log), Done: s.done,
		Stalled: func(cause error) {
			require(s.stalled == (cause == nil), "Stalled(%v) changes nothing", cause)
			s.stalled, s.written = cause != nil, s.synced // a failure may take what was not synced
		},
	}, smallLimits)
	if err != nil {
		require(s.disk.ReadFaults > 0 || s.disk.WriteFaults > 0, "Open: %v", err)
		require(s.disk.OpenFiles == 0, "a failed Open leaves files open")
		return false
	}
	s.core, s.doubted = c, s.doubted || s.disk.FailedSyncs > 0
	s.written = max(written, s.synced)
	s.checkRecovery(recovered, clean, !s.stalled && !s.doubted)
	if s.written = s.synced; s.stalled {
		s.written, s.synced = 1, 1
	}
	for _, r := range recovered {
		if s.accounts[r.Queue].dropped {
			s.drop(r.Queue)
		}
	}
	return true
}

func (s *simulation) life() {
	if s.changeWeather(); !s.open() {
		return
	}
	for range s.random.IntN(600) {
		s.act()
	}
	deliveredBelow := map[mail.QueueID]uint64{}
	for _, queue := range slices.Sorted(maps.Keys(s.accounts)) {
		a := s.accounts[queue]
		a.deliveredBelow = s.random.Uint64N(a.next + 1)
		deliveredBelow[queue] = a.deliveredBelow
	}
	s.close(deliveredBelow)
}

func (s *simulation) close(deliveredBelow map[mail.QueueID]uint64) {
	last := s.ticket
	err := s.core.close(deliveredBelow)
	require(err == nil || s.disk.Capacity > 0 || s.disk.WriteFaults > 0, "Close: %v", err)
	s.writer.Close()
	require(len(s.outstanding) == 0, "%d letters never came back", len(s.outstanding))
	require(s.pool.InUse() == 0 && s.disk.OpenFiles == 0, "Close leaves memory or files in use")
	if s.clean = err == nil; s.clean {
		s.synced = last
	}
}

func (s *simulation) act() {
	slot := s.random.IntN(len(s.queues))
	queue := s.queues[slot]
	switch n := s.random.IntN(200); {
	case n < 60:
		s.publish(queue)
	case n < 66:
		s.spill(queue)
	case n < 96:
		s.forget(queue)
	case n < 116:
		s.submit(letterAbout(mail.Fetch, queue, s.someRange(s.accounts[queue])))
	case n < 117:
		s.drop(queue)
		s.queues[slot] = s.newQueue()
	case n < 120:
		s.changeWeather()
	case n < 121 && s.chance(3):
		s.rot()
	case n < 124:
		s.core.rest()
		s.settle()
	case n < 134 && s.core.failing():
		s.core.retry()
	default:
		s.step()
	}
}

func (s *simulation) step() bool {
	last := s.ticket
	more := s.core.step()
	if !more && !s.stalled {
		s.written = last
	}
	require(s.disk.OpenFiles <= smallLimits.openFiles+2, "%d files are open", s.disk.OpenFiles)
	return more
}

func (s *simulation) settle() {
	for steps := 0; s.step(); steps++ {
		require(steps < 10_000, "the store never comes to rest")
	}
	checkIndex(&s.core.index)
}

func (s *simulation) submit(l *mail.Letter) {
	s.ticket++
	l.Ticket, l.Then = s.ticket, mail.Confirm
	s.outstanding[l.Ticket] = ids.Range{}
	if l.Kind == mail.Fetch {
		s.outstanding[l.Ticket] = l.IDs[0]
	}
	s.core.accept(l)
}

func (s *simulation) done(l *mail.Letter) {
	want, expected := s.outstanding[l.Ticket]
	require(expected, "a letter came back twice")
	delete(s.outstanding, l.Ticket)
	switch {
	case l.Then == 0:
	case l.Kind == mail.Append:
		require(l.Ticket > s.lastAppend, "Appends came back out of order")
		s.lastAppend = l.Ticket
		s.confirm(l)
	case l.Kind == mail.Fetch:
		s.ticket++
		s.checkFetch(l, want, s.ticket)
	case l.Flags&mail.Sync != 0:
		s.synced = max(s.synced, l.Ticket)
	}
	l.Free()
}

func (s *simulation) add(l *mail.Letter, id uint64, persistent bool) {
	size := s.random.IntN([]int{20, 20, 300, 300, 300, 1500}[s.random.IntN(6)])
	if s.chance(300) {
		size = s.random.IntN(80 << 10)
	}
	e := &entry{seed: s.random.Uint64(), size: size, persistent: persistent}
	s.accounts[l.Queue].entries[id] = e
	addMessage(l, &s.writer, id, persistent, body(e.seed, size))
}

func (s *simulation) publish(queue mail.QueueID) {
	a, l := s.accounts[queue], mail.New(mail.Append, queue)
	mixed := s.chance(3)
	for range 1 + s.random.IntN([]int{1, 4, 30}[s.random.IntN(3)]) {
		if mixed && s.chance(3) {
			a.inMemory = append(a.inMemory, a.next)
		} else {
			s.add(l, a.next, !mixed || s.chance(2))
		}
		a.next++
	}
	s.submit(l)
}

func (s *simulation) spill(queue mail.QueueID) {
	a, l := s.accounts[queue], mail.New(mail.Append, queue)
	a.inMemory = slices.DeleteFunc(a.inMemory, func(id uint64) bool {
		if s.chance(3) {
			return false
		}
		s.add(l, id, false)
		return true
	})
	s.submit(l)
}

func (s *simulation) someRange(a *account) ids.Range {
	first := s.random.Uint64N(a.next + 1)
	if s.chance(2) {
		for first = 0; first < a.next && !a.live(first); {
			first++
		}
	}
	return ids.Range{First: first, End: first + 1 + s.random.Uint64N([]uint64{2, 20, 60}[s.random.IntN(3)])}
}

func (s *simulation) forget(queue mail.QueueID) {
	a, l := s.accounts[queue], mail.New(mail.Forget, queue)
	for range 1 + s.random.IntN(2) {
		r := s.someRange(a)
		if s.chance(100) {
			r = ids.Everything
		}
		l.IDs = append(l.IDs, r)
		a.settle(r, s.ticket+1)
	}
	if s.chance(10) {
		l.Flags = mail.Sync
	}
	s.submit(l)
}

func (s *simulation) drop(queue mail.QueueID) {
	s.accounts[queue].dropped = true
	s.accounts[queue].settle(ids.Everything, s.ticket+1)
	s.submit(mail.New(mail.Drop, queue))
}

// drain reads and settles everything on a disk that works, and expects the space back.
func (s *simulation) drain() {
	for _, queue := range s.queues {
		a := s.accounts[queue]
		for _, id := range a.ids() {
			if a.live(id) {
				s.submit(letterAbout(mail.Fetch, queue, ids.One(id)))
			}
		}
		s.settle()
		a.settle(ids.Everything, s.ticket+1)
		s.submit(letterAbout(mail.Forget, queue, ids.Everything))
	}
	s.core.rest()
	s.settle()
	var size int
	for _, name := range filesOf(s.disk, logSeries) {
		size += len(s.disk.Contents(name))
	}
	require(int64(size) <= smallLimits.idleWaste, "an empty store keeps %d bytes of log", size)
	s.close(nil)
}
