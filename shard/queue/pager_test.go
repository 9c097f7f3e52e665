package queue

import (
	"testing"

	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/message"
)

func TestAFrontThatIsBeingReadGoesLast(t *testing.T) {
	limits := limitsFor(1)
	for name, c := range map[string]struct {
		before, after int64 // bytes that others take, around the front's own chunk
		kept          bool
	}{
		"old, while publishers wait": {after: limits.memoryLimit, kept: true},
		"young, beyond the limit":    {before: limits.frontLimit, kept: true},
		"old, beyond the limit":      {after: limits.frontLimit},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, mail.PlainSettings("/", "q"))
			w.consume(1)
			w.publishSizes(4) // stays unacked, and so the queue has an old run
			w.writer.Close()
			before := w.pool.Get(int(c.before))
			w.publishSizes(4)
			after := w.pool.Get(int(c.after))
			w.host.Sweep()
			if kept := w.host.runsInMemory == 1; kept != c.kept {
				t.Errorf("kept in memory: %v", kept)
			}
			before.Release()
			after.Release()
			w.deleteAndCheckForLeaks()
		})
	}
}

func TestTheChunksThatShardsAreFillingEvictNothing(t *testing.T) {
	for _, shards := range []int{1, 32, 64} {
		pool := &message.Pool{Shards: shards}
		for range 2 * shards {
			writer := message.Writer{Pool: pool}
			writer.Write(&message.Message{}, new(message.Run))
		}
		if NewHost(0, nil, pool).SweepDue() {
			t.Errorf("%d shards start evicting at %d bytes", shards, pool.InUse())
		}
	}
}
