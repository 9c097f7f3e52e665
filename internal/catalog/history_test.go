package catalog

import (
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"slices"
	"strconv"
	"testing"

	"leveret.example/leveret/frame"
)

var loopback = netip.MustParseAddr("127.0.0.1")

func (f *fixture) restartedWithout(entry int) *fixture {
	return load(f.t, slices.Delete(slices.Clone(f.journal.entries), entry, entry+1))
}

func TestCompactionKeepsTheJournalBounded(t *testing.T) {
	f := seeded(t, declareQueue("kept", nil))
	for range 5 * compactionSlack {
		f.must(declareQueue("brief", nil))
		f.must(&DeleteQueue{f.queue("brief").ID})
		assertEqual(t, "the journal is short", len(f.journal.entries) < 2*compactionSlack, true)
	}
	assertEqual(t, "replayed state", f.restarted().durableState(), f.durableState())
}

func TestTransientDefinitionsAreNotWritten(t *testing.T) {
	f := seeded(t, transientQueue("first")) // which reserves ids
	written := len(f.journal.entries)
	f.must(transientQueue("second"), bindQueue("amq.direct", "second", "key"))
	assertEqual(t, "entries", len(f.journal.entries), written)

	after := f.restarted()
	after.must(transientQueue("third"))
	assertEqual(t, "the new id is higher", after.queue("third").ID > f.queue("second").ID, true)
}

func TestFailedWrite(t *testing.T) {
	source, exclusive := declareExchange("source", typeFanout, nil), transientQueue("exclusive")
	source.AutoDelete, exclusive.Owner = true, Owner{Node: 1}
	bind := bindQueue("source", "exclusive", "")
	bind.Connection = exclusive.Owner
	f := seeded(t, source, exclusive, bind, declareQueue("durable", nil))
	f.journal.failure = errors.New("disk full")

	assertRefused(t, f.execute(declareQueue("new", nil)), frame.ResourceError, "cannot write")
	assertRefused(t, f.execute(&DeleteQueue{f.queue("durable").ID}), frame.ResourceError, "cannot write")
	f.must(&ReleaseOwner{exclusive.Owner})
	assertEqual(t, "queues", slices.Collect(f.VHost("/").Queues()), []*Queue{f.queue("durable")})
	assertEqual(t, "the exchange stays, as it does on disk", f.exchange("source") != nil, true)

	f.journal.failure = nil
	f.must(declareQueue("new", nil))
	assertEqual(t, "replayed state", f.restarted().durableState(), f.durableState())
}

func TestAutoDeleteCascadeSurvivesARestart(t *testing.T) {
	outer, inner := declareExchange("outer", typeFanout, nil), delayedExchange("inner")
	outer.AutoDelete, inner.AutoDelete = true, true
	f := seeded(t, outer, inner, transientQueue("q"), bindExchange("outer", "inner", ""), bindQueue("inner", "q", "#"))
	f.must(&DeleteQueue{f.queue("q").ID})
	for _, c := range []*fixture{f, f.restarted()} {
		assertEqual(t, "exchanges", []*Exchange{c.exchange("outer"), c.exchange("inner")}, []*Exchange{nil, nil})
		assertEqual(t, "queues, the hidden one included", len(c.live), 0)
	}
}

func TestReclaim(t *testing.T) {
	f := seeded(t, declareQueue("deleted", nil), delayedExchange("delayed"), declareQueue("lost", nil))
	deleted, hidden, lost := f.queue("deleted").ID, f.exchange("delayed").DelayQueue().ID, f.queue("lost").ID
	lostEntry := len(f.journal.entries) - 1
	f.must(&DeleteQueue{deleted})

	for name, test := range map[string]struct {
		after     *fixture
		reclaim   Reclaim
		recovered bool
	}{
		"a queue that exists":            {f.restarted(), Reclaim{ID: lost, Damaged: true}, false},
		"an exchange's hidden queue":     {f.restarted(), Reclaim{ID: hidden, Damaged: true}, false},
		"a deletion that is on record":   {f.restarted(), Reclaim{ID: deleted}, false},
		"a definition lost to damage":    {f.restartedWithout(lostEntry), Reclaim{ID: lost, Damaged: true}, true},
		"a lost definition, no messages": {f.restartedWithout(lostEntry), Reclaim{ID: lost, Damaged: true, Empty: true}, false},
		"a journal that is gone":         {load(t, nil), Reclaim{ID: lost}, true},
	} {
		test.reclaim.VHost = "/"
		test.after.must(&test.reclaim, declareQueue("next", nil))
		q := test.after.restarted().queue(fmt.Sprintf("leveret.recovered.%d", test.reclaim.ID))
		assertEqual(t, name+": recovered", q != nil && q.ID == test.reclaim.ID, test.recovered)
		assertEqual(t, name+": the next id is higher", test.after.queue("next").ID > test.reclaim.ID, true)
	}
}

func TestALostRemovalDoesNotHideASuccessor(t *testing.T) {
	f := seeded(t, delayedExchange("x"), declareQueue("q", nil))
	first := len(f.journal.entries)
	f.must(&DeleteExchange{VHost: "/", Name: "x"}, &DeleteQueue{f.queue("q").ID}, delayedExchange("x"), declareQueue("q", nil))
	for _, entry := range []int{first, first + 1} {
		assertEqual(t, "state", f.restartedWithout(entry).durableState(), f.durableState())
	}
}

func TestSeedActsOnce(t *testing.T) {
	for name, retire := range map[string]Command{
		"deleted": &DeleteUser{"guest"}, "given a new password": &SetUser{Name: "guest", Password: "better"},
	} {
		f := seeded(t, retire)
		restarts := []*fixture{f.restarted()}
		for entry := range f.journal.entries {
			restarts = append(restarts, f.restartedWithout(entry))
		}
		for _, after := range restarts {
			after.must(new(DefaultSeed()))
			_, err := after.Authenticate("guest", "guest", loopback)
			assertEqual(t, "login once "+name, err, ErrBadCredentials)
		}
	}

	wrecked, seed := load(t, nil), DefaultSeed()
	seed.Damaged = true
	wrecked.must(&seed, &Rewrite{})
	imported := load(t, nil)
	imported.must(&Batch{Steps: func(*Draft) error { return nil }})
	for _, f := range []*fixture{wrecked.restarted(), imported.restarted()} {
		f.must(new(DefaultSeed()))
		assertEqual(t, "guest", f.User("guest"), nil)
	}
}

func TestBatchIsWholeOrNothing(t *testing.T) {
	f := seeded(t)
	batch := func(source string) *Batch {
		return &Batch{Steps: func(d *Draft) error {
			return errors.Join(d.Do(declareQueue("a", nil)), d.Do(declareQueue("b", nil)), d.Do(bindQueue(source, "b", "")))
		}}
	}
	assertRefused(t, f.execute(batch("absent")), frame.NotFound, "no exchange 'absent'")
	assertEqual(t, "queues after the refusal", len(f.live), 0)
	f.must(batch("amq.direct"), batch("amq.direct"))
	assertEqual(t, "queues", len(f.live), 2)
	assertEqual(t, "entries: the seed's and the first batch's", len(f.journal.entries), 2)
}

func TestDamageCostsALargeBatchOneDefinition(t *testing.T) {
	f := seeded(t, &Batch{Steps: func(d *Draft) (err error) {
		for i := range 2 * compactionSlack {
			err = errors.Join(err, d.Do(declareQueue(strconv.Itoa(i), nil)))
		}
		return err
	}})
	assertEqual(t, "queues", len(f.restartedWithout(len(f.journal.entries)/2).live), 2*compactionSlack-1)
}

func TestListingsRunBesideCommands(t *testing.T) {
	f := seeded(t, declareQueue("kept", nil), bindQueue("amq.topic", "kept", "#"))
	f.Start()
	defer f.Close()
	done := make(chan error, 1)
	go func() {
		var err error
		for i := range 200 {
			name := strconv.Itoa(i)
			err = errors.Join(err, f.Do(declareQueue(name, nil)), f.Do(bindQueue("amq.topic", name, name)),
				f.Do(setPolicy("p", "^k", 0, fields{"max-length": i})))
		}
		done <- err
	}()
	for len(done) == 0 {
		kept := 0
		for b := range f.exchange("amq.topic").BindingsFrom() {
			if spec := b.Spec(); spec.Destination == "kept" && f.queue("kept").Settings().Name == "kept" {
				kept++
			}
		}
		assertEqual(t, "times that the lasting binding is listed", kept, 1)
	}
	assertEqual(t, "commands", <-done, nil)
}

func TestUnreadableEntryIsReported(t *testing.T) {
	err := New(nil, slog.Default()).Load(&memoryJournal{}, [][]byte{{0xff}})
	assertEqual(t, "refused", err != nil, true)
}

// The time per bind is the same for each count.
func BenchmarkBinds(b *testing.B) {
	for _, count := range []int{10_000, 100_000} {
		b.Run(strconv.Itoa(count), func(b *testing.B) {
			for b.Loop() {
				var router Router
				f := seeded(b, declareQueue("q", nil))
				for i := range count {
					key := "orders." + strconv.Itoa(i)
					f.must(bindQueue("amq.topic", "q", key+".*"))
					if len(router.Route(f.VHost("/"), f.exchange("amq.topic"), []byte(key+".new"), nil, frame.NoProperties)) != 1 {
						b.Fatal("a new binding does not route")
					}
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*count), "ns/bind")
		})
	}
}
