package queue

import (
	"testing"

	"leveret.example/leveret/shard/mail"
)

func TestAFrontThatIsBeingReadGoesLast(t *testing.T) {
	for name, c := range map[string]struct {
		before, after int // bytes that others take, around the front's own chunk
		kept          bool
	}{
		"old, while publishers wait": {after: memoryLimit, kept: true},
		"young, beyond the limit":    {before: frontLimit, kept: true},
		"old, beyond the limit":      {after: frontLimit},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, mail.PlainSettings("/", "q"))
			w.consume(1)
			w.publishSizes(4) // stays unacked, and so the queue has an old run
			w.writer.Close()
			before := w.pool.Get(c.before)
			w.publishSizes(4)
			after := w.pool.Get(c.after)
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
