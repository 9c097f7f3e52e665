package mail

import (
	"runtime"
	"testing"
)

func TestBoxKeepsEachSendersOrder(t *testing.T) {
	const senders, each = 4, 20_000
	var box Box
	for sender := range senders {
		go func() {
			for i := range uint64(each) {
				l := New(Publish, QueueID(sender))
				l.Ticket = i
				box.Post(l)
			}
		}()
	}
	var next [senders]uint64
	for taken := 0; taken < senders*each; runtime.Gosched() {
		for l := range box.Batch() {
			if l.Ticket != next[l.Queue] {
				t.Fatalf("sender %d: got letter %d, want %d", l.Queue, l.Ticket, next[l.Queue])
			}
			next[l.Queue]++
			taken++
			l.Free()
		}
	}
}

func TestBatchLeavesWhatIsPostedMeanwhile(t *testing.T) {
	var box Box
	box.Post(New(Publish, 1))
	box.Post(New(Publish, 2))
	count := 0
	for l := range box.Batch() {
		box.Post(l)
		count++
	}
	if count != 2 || box.Empty() {
		t.Errorf("a batch of %d, and empty afterwards: %v", count, box.Empty())
	}
}
