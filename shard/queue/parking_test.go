package queue

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/shard/ids"
	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/message"
)

func (w *world) publishSizes(sizes ...int) {
	var messages []message.Message
	for _, size := range sizes {
		messages = append(messages, message.Message{Properties: frame.NoProperties, Body: make([]byte, size), Time: w.now})
	}
	w.publish(messages)
}

func (w *world) consume(prefetch uint64) {
	w.send(mail.Consume, func(l *mail.Letter) { l.Consumer, l.Count, l.Window = 1, prefetch, 1<<20 })
}

func (w *world) giveBack(kind mail.Kind, id uint64) {
	w.send(kind, func(l *mail.Letter) { l.Consumer, l.IDs = 1, append(l.IDs, ids.One(id)) })
}

// outcome is all that clients could tell.
func (w *world) outcome() string {
	dead := slices.SortedFunc(slices.Values(w.forwarded), func(a, b seen) int { return int(a.serial) - int(b.serial) })
	return fmt.Sprintf("delivered %v, dead %v, counts %v, refused %v, %d confirms", w.delivered, dead, w.counts, w.refused, w.confirmed)
}

// Each case starts with messages 0 and 1 ready, of 4 bytes each.
func TestLettersDoNotOvertakeWorkThatWaitsForTheStore(t *testing.T) {
	byteLimit := func(s *mail.Settings) { s.MaxBytes = 8 }
	lengthLimit := func(s *mail.Settings) { s.MaxLength = 2 }
	ttl := func(s *mail.Settings) { s.MessageTTL = 100 }
	rejecting := func(s *mail.Settings) { s.MaxLength, s.MessageTTL, s.Overflow = 2, 100, mail.RejectPublishDeadLetter }
	quorum := func(s *mail.Settings) { s.Type, s.Durable = mail.Quorum, true }
	get := func(w *world) { w.send(mail.Get, nil) }
	inspect := func(w *world) { w.send(mail.Inspect, nil) }
	purge := func(w *world) { w.send(mail.Purge, nil) }
	consume := func(w *world) { w.consume(1) }
	publish := func(w *world) { w.publishSizes(8) }
	ack := func(w *world) { w.giveBack(mail.Settle, 0) }
	requeue := func(w *world) { w.giveBack(mail.Requeue, 0) }
	wait := func(w *world) { w.now += 200 }
	type steps []func(*world)

	for name, c := range map[string]struct {
		configure             func(*mail.Settings)
		beforeEviction, after steps
	}{
		"get after overflow":        {byteLimit, nil, steps{publish, get}},
		"consume after overflow":    {byteLimit, nil, steps{publish, consume}},
		"count after overflow":      {byteLimit, nil, steps{publish, inspect}},
		"ack after overflow":        {byteLimit, steps{consume}, steps{publish, ack}},
		"get after requeue":         {byteLimit, steps{get, publish}, steps{requeue, get}},
		"overflow after consume":    {lengthLimit, nil, steps{consume, publish}},
		"count after consume":       {lengthLimit, nil, steps{consume, inspect}},
		"purge after get":           {lengthLimit, nil, steps{get, purge}},
		"count after expiry":        {ttl, nil, steps{wait, inspect}},
		"purge after expiry":        {ttl, nil, steps{wait, purge}},
		"room made by expiry":       {rejecting, nil, steps{wait, publish}},
		"room made by a consumer":   {rejecting, nil, steps{consume, publish}},
		"count after quorum return": {quorum, steps{get}, steps{requeue, inspect}},
		"purge after quorum return": {quorum, steps{get}, steps{requeue, purge, get}},
	} {
		t.Run(name, func(t *testing.T) {
			run := func(evicted bool) string {
				s := mail.PlainSettings("/", "q")
				s.DeadLetter = &mail.DeadLetter{}
				c.configure(s)
				w := newWorld(t, s)
				w.publishSizes(4, 4)
				for _, step := range c.beforeEviction {
					step(w)
				}
				if w.slow = evicted; evicted {
					w.evict()
				}
				for _, step := range c.after {
					step(w)
				}
				w.catchUp()
				defer w.deleteAndCheckForLeaks()
				return w.outcome()
			}
			if got, want := run(true), run(false); got != want {
				t.Fatalf("from the store: %s\nfrom memory:    %s", got, want)
			}
		})
	}
}

func TestSlowReadsChangeNoOutcome(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawSettings(t)
		s.MaxBytes = rapid.SampledFrom([]int64{mail.Unlimited, 60}).Draw(t, "small byte limit")
		s.Overflow = rapid.SampledFrom([]mail.Overflow{mail.DropHead, mail.RejectPublishDeadLetter}).Draw(t, "overflow")
		inMemory, paged := newWorld(t, s), newWorld(t, s)
		request := func(kind mail.Kind) func(*rapid.T) {
			return func(*rapid.T) {
				inMemory.send(kind, nil)
				paged.send(kind, nil)
				if kind == mail.Get { // as for a channel, the next letter follows the answer
					paged.catchUp()
				}
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"publish": func(t *rapid.T) {
				sizes := rapid.SliceOfN(rapid.IntRange(4, 40), 1, 6).Draw(t, "sizes")
				inMemory.publishSizes(sizes...)
				paged.publishSizes(sizes...)
			},
			"get": request(mail.Get), "inspect": request(mail.Inspect), "purge": request(mail.Purge),
			"wait": func(t *rapid.T) {
				paged.catchUp()
				ms := rapid.Int64Range(1, 200).Draw(t, "ms")
				inMemory.now, paged.now = inMemory.now+ms, paged.now+ms
				inMemory.settle()
				paged.slow = true
				paged.evict()
			},
			"evict": func(*rapid.T) {
				paged.slow = true
				paged.evict()
			},
		})
		if paged.catchUp(); paged.outcome() != inMemory.outcome() {
			t.Fatalf("from the store: %s\nfrom memory:    %s", paged.outcome(), inMemory.outcome())
		}
		paged.deleteAndCheckForLeaks()
	})
}

// A client that has its answer may go on to change where dead letters lead.
func TestAnswerFollowsEarlierDeadLetters(t *testing.T) {
	s := mail.PlainSettings("/", "q")
	s.DeadLetter = &mail.DeadLetter{}
	w := newWorld(t, s)
	w.publishSizes(4)
	w.send(mail.Get, nil)
	w.slow, w.counts = true, nil
	w.evict()
	w.giveBack(mail.Reject, 0)
	if w.send(mail.Inspect, nil); len(w.counts) != 0 {
		t.Fatal(w.outcome())
	}
	if w.catchUp(); len(w.counts) != 1 || len(w.forwarded) != 1 {
		t.Fatal(w.outcome())
	}
	w.deleteAndCheckForLeaks()
}

func TestQueueThatCannotBeReadCanBeDeleted(t *testing.T) {
	s := mail.PlainSettings("/", "q")
	s.MaxBytes = 4
	w := newWorld(t, s)
	w.publishSizes(4)
	w.slow = true
	w.evict()
	w.publishSizes(4)
	w.publishSizes(4)
	if w.send(mail.Delete, nil); len(w.counts) != 1 || w.confirmed != 3 {
		t.Fatal(w.outcome())
	}
	w.catchUp()
	w.deleteAndCheckForLeaks()
}
