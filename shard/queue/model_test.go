package queue

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/shard/ids"
	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/message"
)

type modelMessage struct {
	serial      uint32
	priority    uint8
	size        int64
	deadline    int64
	redelivered bool
}

// model is a classic queue as one sorted list.
type model struct {
	settings *mail.Settings
	ready    []modelMessage
	unacked  map[uint64]modelMessage // by id in the real queue
	dead     map[uint32]mail.Reason
}

func (m *model) kill(at int, reason mail.Reason) {
	m.dead[m.ready[at].serial] = reason
	m.ready = slices.Delete(m.ready, at, at+1)
}

func (m *model) tidy(now int64) {
	slices.SortFunc(m.ready, func(a, b modelMessage) int {
		return cmp.Or(cmp.Compare(b.priority, a.priority), cmp.Compare(a.serial, b.serial))
	})
	for i := 0; i < len(m.ready); i++ {
		if atFront := i == 0 || m.ready[i-1].priority != m.ready[i].priority; atFront && m.ready[i].deadline <= now {
			m.kill(i, mail.Expired)
			i--
		}
	}
	var bytes int64
	for _, ready := range m.ready {
		bytes += ready.size
	}
	if exceeds(m.settings, uint64(len(m.ready)), bytes) {
		m.kill(0, mail.OverLength)
		m.tidy(now)
	}
}

func drawSettings(t *rapid.T) *mail.Settings {
	s := mail.PlainSettings("/", "q")
	s.Durable, s.DeadLetter = rapid.Bool().Draw(t, "durable"), &mail.DeadLetter{}
	s.MaxPriority = rapid.Uint8Range(0, 2).Draw(t, "priorities")
	s.MessageTTL = rapid.SampledFrom([]int64{mail.Unlimited, mail.Unlimited, 300}).Draw(t, "ttl")
	s.MaxLength = rapid.SampledFrom([]int64{mail.Unlimited, mail.Unlimited, 0, 9}).Draw(t, "max length")
	s.MaxBytes = rapid.SampledFrom([]int64{mail.Unlimited, mail.Unlimited, 200}).Draw(t, "max bytes")
	return s
}

func (m *model) publish(t *rapid.T, w *world) {
	messages := make([]message.Message, rapid.IntRange(1, 12).Draw(t, "count"))
	for i := range messages {
		priority, size := rapid.Uint8Range(0, 3).Draw(t, "priority"), rapid.Int64Range(4, 40).Draw(t, "size")
		properties, ttl := frame.NoProperties.With(frame.Priority, []byte{priority}), int64(1<<40)
		if rapid.Bool().Draw(t, "expires") {
			ttl = rapid.Int64Range(1, 500).Draw(t, "expiration")
			properties = properties.With(frame.Expiration, strconv.AppendInt(nil, ttl, 10))
		}
		if m.settings.MessageTTL != mail.Unlimited {
			ttl = min(ttl, m.settings.MessageTTL)
		}
		messages[i] = message.Message{Properties: properties, Body: make([]byte, size), Time: w.now}
		m.ready = append(m.ready, modelMessage{
			serial: w.serial + uint32(i) + 1, priority: min(priority, m.settings.MaxPriority), size: size, deadline: w.now + ttl + 1,
		})
	}
	before := w.confirmed
	if w.publish(messages); w.confirmed != before+1 {
		t.Fatal("the publish was not confirmed")
	}
}

func (m *model) get(t *rapid.T, w *world, restarted bool) {
	w.delivered = nil
	if w.send(mail.Get, nil); len(w.delivered) != min(1, len(m.ready)) {
		t.Fatalf("got %v, with %v ready", w.delivered, m.ready)
	}
	for _, got := range w.delivered {
		want := m.ready[0]
		// After a crash every message is marked.
		if got.serial != want.serial || want.redelivered && !got.redelivered || got.redelivered && !want.redelivered && !restarted {
			t.Fatalf("got %+v, want %+v", got, want)
		}
		want.redelivered = true
		m.unacked[got.id], m.ready = want, m.ready[1:]
	}
}

func (m *model) takeBack(t *rapid.T, w *world) {
	if len(m.unacked) == 0 {
		t.Skip()
	}
	id := rapid.SampledFrom(slices.Sorted(maps.Keys(m.unacked))).Draw(t, "id")
	kind := rapid.SampledFrom([]mail.Kind{mail.Settle, mail.Requeue, mail.Requeue, mail.Reject}).Draw(t, "kind")
	w.send(kind, func(l *mail.Letter) { l.IDs = append(l.IDs, ids.One(id)) })
	switch kind {
	case mail.Requeue:
		m.ready = append(m.ready, m.unacked[id])
	case mail.Reject:
		m.dead[m.unacked[id].serial] = mail.Rejected
	}
	delete(m.unacked, id)
}

// Evictions come at random, so this also shows that no result depends on what is in memory.
func TestClassicQueueAgreesWithASortedList(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := &model{settings: drawSettings(t), unacked: map[uint64]modelMessage{}, dead: map[uint32]mail.Reason{}}
		w, restarted := newWorld(t, m.settings), false
		t.Repeat(map[string]func(*rapid.T){
			"publish":   func(t *rapid.T) { m.publish(t, w) },
			"get":       func(t *rapid.T) { m.get(t, w, restarted) },
			"take back": func(t *rapid.T) { m.takeBack(t, w) },
			"evict":     func(*rapid.T) { w.evict() },
			"wait": func(t *rapid.T) {
				w.now += rapid.Int64Range(1, 200).Draw(t, "ms")
				w.settle()
			},
			"purge": func(t *rapid.T) {
				if w.send(mail.Purge, nil); w.answer != uint64(len(m.ready)) {
					t.Fatalf("purged %d, want %d", w.answer, len(m.ready))
				}
				m.ready = nil
			},
			"restart": func(t *rapid.T) {
				if !m.settings.Durable {
					t.Skip()
				}
				w.restart()
				m.ready, restarted = slices.AppendSeq(m.ready, maps.Values(m.unacked)), true
				clear(m.unacked)
			},
			"": func(t *rapid.T) {
				m.tidy(w.now)
				dead := map[uint32]mail.Reason{}
				for _, f := range w.forwarded {
					dead[f.serial] = f.reason
				}
				if ready := w.host.queues[theQueue].ready; ready != uint64(len(m.ready)) || len(w.forwarded) != len(dead) || !maps.Equal(dead, m.dead) {
					t.Fatalf("%d ready and dead %v, want %v and %v", ready, dead, m.ready, m.dead)
				}
			},
		})
		w.deleteAndCheckForLeaks()
	})
}

func TestDelayedMessagesLeaveOnTimeAndInOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := mail.PlainSettings("/", "x")
		s.Type, s.Durable = mail.Delay, true
		w, due := newWorld(t, s), []int64{0}
		span := rapid.OneOf(rapid.Int64Range(1, 40), rapid.Int64Range(1, 5000), rapid.Int64Range(1, 1<<32))
		t.Repeat(map[string]func(*rapid.T){
			"publish": func(t *rapid.T) {
				var messages []message.Message
				for _, delay := range rapid.SliceOfN(span, 1, 8).Draw(t, "delays") {
					messages = append(messages, message.Message{Properties: frame.NoProperties, Body: make([]byte, 4), Time: w.now + delay})
					due = append(due, w.now+delay)
				}
				w.publish(messages)
			},
			"wait": func(t *rapid.T) {
				w.now += span.Draw(t, "ms")
				w.settle()
			},
			"evict":   func(*rapid.T) { w.evict() },
			"restart": func(*rapid.T) { w.restart() },
			"": func(t *rapid.T) {
				var got []int64
				for _, f := range w.forwarded {
					got = append(got, due[f.serial])
				}
				want := slices.DeleteFunc(slices.Sorted(slices.Values(due[1:])), func(at int64) bool { return at > w.now })
				if !slices.Equal(got, want) {
					t.Fatalf("by %d these have left: %v, want %v", w.now, got, want)
				}
			},
		})
		w.deleteAndCheckForLeaks()
	})
}
