package catalog

import (
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"strings"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/shard/mail"
)

// tester is what testing and rapid have in common.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
}

func assertEqual[T any](t tester, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func assertRefused(t tester, err error, code frame.ReplyCode, text string) {
	t.Helper()
	if refusal, ok := errors.AsType[*frame.Exception](err); !ok || refusal.Code != code || !strings.Contains(refusal.Text, text) {
		t.Fatalf("got %v, want %d with %q", err, code, text)
	}
}

type memoryJournal struct {
	entries [][]byte
	failure error
}

func (j *memoryJournal) Append(entry []byte) error { return j.Rewrite(append(j.entries, entry)) }

func (j *memoryJournal) Rewrite(entries [][]byte) error {
	if j.failure == nil {
		j.entries = entries
	}
	return j.failure
}

// fixture is a catalog whose commands run on the test's goroutine, and its observer.
type fixture struct {
	*Catalog
	t             tester
	journal       *memoryJournal
	live          map[mail.QueueID]*Queue
	changed       []string
	accessChanges int
}

func load(t tester, entries [][]byte) *fixture {
	t.Helper()
	f := &fixture{t: t, journal: &memoryJournal{entries: slices.Clone(entries)}, live: map[mail.QueueID]*Queue{}}
	f.Catalog = New(f, slog.New(slog.DiscardHandler))
	assertEqual(t, "load", f.Load(f.journal, entries), nil)
	return f
}

func seeded(t tester, commands ...Command) *fixture {
	t.Helper()
	f := load(t, nil)
	f.must(new(DefaultSeed()))
	f.must(commands...)
	return f
}

func (f *fixture) restarted() *fixture { return load(f.t, f.journal.entries) }

func (f *fixture) must(commands ...Command) {
	f.t.Helper()
	for _, command := range commands {
		if err := f.execute(command); err != nil {
			f.t.Fatalf("%T: %v", command, err)
		}
	}
}

func (f *fixture) PlaceQueue(*QueueSpec, int) int { return 0 }
func (f *fixture) QueueChanged(q *Queue)          { f.changed = append(f.changed, q.Name) }
func (f *fixture) AccessChanged()                 { f.accessChanges++ }

func (f *fixture) QueueAdded(q *Queue) {
	assertEqual(f.t, "the queue that had this id", f.live[q.ID], nil)
	assertEqual(f.t, "the name in a new queue's settings", q.Settings().Name, q.Name)
	f.live[q.ID] = q
}

func (f *fixture) QueueRemoved(q *Queue) {
	assertEqual(f.t, "the removed queue was added", f.live[q.ID] == q, true)
	delete(f.live, q.ID)
}

func (f *fixture) queue(name string) *Queue       { return f.VHost("/").Queue([]byte(name)) }
func (f *fixture) exchange(name string) *Exchange { return f.VHost("/").Exchange([]byte(name)) }

type fields = map[string]any

func table(entries fields) frame.Table {
	t, err := frame.TableOf(entries)
	if err != nil {
		panic(err)
	}
	return t
}

func withHeaders(entries fields) frame.Properties {
	return frame.NoProperties.With(frame.Headers, table(entries))
}

func declareQueue(name string, arguments fields) *DeclareQueue {
	return &DeclareQueue{QueueSpec: QueueSpec{VHost: "/", Name: name, Durable: true, Arguments: table(arguments)}}
}

func transientQueue(name string) *DeclareQueue {
	return &DeclareQueue{QueueSpec: QueueSpec{VHost: "/", Name: name}}
}

func declareExchange(name, kind string, arguments fields) *DeclareExchange {
	return &DeclareExchange{ExchangeSpec: ExchangeSpec{VHost: "/", Name: name, Type: kind, Durable: true, Arguments: table(arguments)}}
}

func delayedExchange(name string) *DeclareExchange {
	return declareExchange(name, typeDelayed, fields{delayedTypeArgument: typeTopic})
}

func bindQueue(source, queue, key string) *Bind {
	return &Bind{BindingSpec: BindingSpec{VHost: "/", Source: source, Destination: queue, Key: key}}
}

func bindExchange(source, destination, key string) *Bind {
	command := bindQueue(source, destination, key)
	command.ToExchange = true
	return command
}

func setPolicy(name, pattern string, priority int64, definition fields) *SetPolicy {
	return &SetPolicy{PolicySpec: PolicySpec{VHost: "/", Name: name, Pattern: pattern, Priority: priority, Definition: table(definition)}}
}

func asOperator(command *SetPolicy) *SetPolicy {
	command.Operator = true
	return command
}

// durableState describes what must survive a restart, by way of the listings alone.
func (f *fixture) durableState() []string {
	var lines []string
	add := func(parts ...any) { lines = append(lines, fmt.Sprintf("%+v", parts)) }
	for user := range f.Users() {
		add(user.Name, user.PasswordHash, user.Hashing, user.Tags, user.Limits, user.Seeded)
	}
	for parameter := range f.GlobalParameters() {
		add(*parameter)
	}
	for v := range f.VHosts() {
		add(*v.Spec())
		for grant := range v.Grants() {
			add(grant.GrantSpec)
		}
		for grant := range v.TopicGrants() {
			add(grant.TopicGrantSpec)
		}
		for policy := range v.Policies() {
			add(policy.PolicySpec)
		}
		for parameter := range v.Parameters() {
			add(*parameter)
		}
		for x := range v.Exchanges() {
			if x.Durable {
				add(x.ExchangeSpec, *x.Applied())
			}
			for b := range x.BindingsFrom() {
				if x.Durable && b.entry.Target.durable() {
					add(b.Spec())
				}
			}
		}
	}
	for _, q := range f.live {
		if settings := *q.Settings(); q.Durable {
			deadLetter := fmt.Sprint(settings.DeadLetter)
			settings.DeadLetter = nil
			add(q.ID, q.Arguments, settings, deadLetter, *q.Applied())
		}
	}
	slices.Sort(lines)
	return lines
}
