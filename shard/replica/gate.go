package replica

import (
	"math"
	"slices"

	"leveret.example/leveret/shard/mail"
)

// gate holds a queue's letters until no other leader could contradict them, and their link has room.
type gate struct {
	held []heldLetter
}

type heldLetter struct {
	letter  *mail.Letter
	entries uint64 // of the tenure's, which must be committed first
}

// unknown stands for entries that the batch has yet to give rise to.
const unknown = math.MaxUint64

// emit takes a letter from the queue.
func (t *tenure) emit(l *mail.Letter) {
	t.touch()
	if l.Kind == mail.Forward {
		l.Epoch = t.epoch
	} else if checksOut(l) {
		t.noteDelivered(l)
	}
	// A first confirm has already waited for its entry.
	if l.Kind == mail.Confirm && l.Flags&mail.Repeat == 0 {
		t.deliver(l)
	} else {
		t.held = append(t.held, heldLetter{l, unknown})
	}
}

// checksOut tells a Deliver or a Get's answer from a Peek's.
func checksOut(l *mail.Letter) bool { return l.Consumer != 0 && len(l.Runs) > 0 }

// closeGate settles what the letters of this batch wait for. A delivery waits only until its messages
// are on record as offered, so that any later leader marks them as redelivered.
func (t *tenure) closeGate() {
	first := len(t.held)
	for ; first > 0 && t.held[first-1].entries == unknown; first-- {
		if l := t.held[first-1].letter; checksOut(l) {
			t.offer(l)
		}
	}
	for i := range t.held[first:] {
		switch held := &t.held[first+i]; held.letter.Kind {
		case mail.Deliver, mail.Borrow, mail.Repay:
			held.entries = 0
		default:
			held.entries = t.proposed + bit(t.gathering())
		}
	}
}

// offer runs ahead of the deliveries from a backlog, so that those need not wait.
func (t *tenure) offer(l *mail.Letter) {
	for i := len(l.Runs) - 1; i >= 0; i-- {
		run := &l.Runs[i]
		end, lane := run.IDs().End, laneOf(run.First)
		ahead := t.host.limits.offerAhead + 2*uint64(run.Count)*uint64(len(l.Runs))
		if bound := min(end+ahead, t.next[lane]); end > t.offered[lane] || bound >= t.offered[lane]+ahead/2 {
			t.offered.raise(bound)
			t.add(offerOp, bound)
		}
	}
}

func (t *tenure) mayGo(held heldLetter) bool {
	l := held.letter
	if s := t.session(l.Channel.Session); s != nil && len(l.Runs) > 0 && t.host.outside.Congested(s.node) {
		return false
	}
	if !t.replicated() {
		return true
	}
	for i := 0; l.Kind == mail.Deliver && i < len(l.Runs); i++ {
		if !t.member.state.offered.covers(l.Runs[i].IDs().End - 1) {
			return false
		}
	}
	return held.entries <= t.done
}

// release lets nothing out of a leader that is cut off, since another may be serving the same messages.
func (t *tenure) release() {
	if len(t.held) == 0 || t.replicated() && !t.member.reachesMajority() {
		return
	}
	count := 0
	for ; count < len(t.held) && t.mayGo(t.held[count]); count++ {
		t.deliver(t.held[count].letter)
	}
	t.held = slices.Delete(t.held, 0, count)
}

func (t *tenure) deliver(l *mail.Letter) {
	switch s := t.session(l.Channel.Session); {
	case l.Kind == mail.Forward:
		t.host.outside.Send(t.host.shard, l)
	case s != nil:
		s.send(l)
	default:
		l.Free()
	}
}

func (t *tenure) discardHeld() {
	for _, held := range t.held {
		held.letter.Free()
	}
	t.held = nil
}
