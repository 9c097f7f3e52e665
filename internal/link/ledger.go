package link

import (
	"bytes"
	"cmp"
	"slices"
	"sync"

	"leveret.example/leveret/frame"
)

// maxKeptBytes stops a link reading its source while it keeps this much that is not confirmed.
const maxKeptBytes = 32 << 20

// entry is a message that has been published.
type entry struct {
	tag                        uint64 // at the source
	size                       int    // of its frames
	answered, refused, retried bool
	digest                     fingerprint // zero until a return needs it
}

type heldMessage struct {
	tag    uint64
	frames []byte
}

// ledger keeps each message from its publish to its confirm, and then acknowledges it. One that is
// refused stays unacknowledged, and is sent again from here: handing it back would spin, and would
// use up a quorum queue's delivery limit.
type ledger struct {
	state    *state
	toSource func([]byte) error
	progress signal // for the pump
	room     signal // for the intake

	lock     sync.Mutex
	entries  []entry // in flight from head on
	head     int
	sequence uint64       // the destination's number for the entry at head
	frames   bytes.Buffer // of the entries in flight
	acks     []byte

	held        []heldMessage
	heldBytes   int
	outstanding int // refused once, and not confirmed since
}

func newLedger(s *state, toSource func([]byte) error) *ledger {
	return &ledger{state: s, toSource: toSource, progress: newSignal(), room: newSignal(), sequence: 1}
}

func (l *ledger) add(batch []entry, frames []byte) {
	l.lock.Lock()
	defer l.lock.Unlock()
	l.entries = append(l.entries, batch...)
	l.frames.Write(frames)
	l.state.pending.Add(int64(len(batch)))
}

// passed accounts for a batch that needs no confirm.
func (l *ledger) passed(batch []entry, acknowledge bool) (err error) {
	if acknowledge {
		l.lock.Lock()
		defer l.lock.Unlock()
		l.acks = frame.BasicAck{DeliveryTag: batch[len(batch)-1].tag, Multiple: true}.Append(l.acks[:0], channel)
		err = l.toSource(l.acks)
	}
	l.state.count(len(batch))
	l.progress.raise()
	return err
}

// answer notes a confirm or a nack. It ignores a number that is not in flight.
func (l *ledger) answer(sequence uint64, multiple, refused bool) {
	l.lock.Lock()
	defer l.lock.Unlock()
	inFlight := l.entries[l.head:]
	last := sequence - l.sequence
	if last >= uint64(len(inFlight)) {
		return
	}
	if inFlight = inFlight[:last+1]; !multiple {
		inFlight = inFlight[last:]
	}
	mark(inFlight, refused)
}

func mark(entries []entry, refused bool) {
	for i := range entries {
		if e := &entries[i]; !e.answered {
			e.answered, e.refused = true, e.refused || refused
		}
	}
}

// settle acknowledges the oldest messages, as far as they have been answered.
func (l *ledger) settle() error {
	l.lock.Lock()
	defer l.lock.Unlock()
	var confirmed int
	var through uint64
	l.acks = l.acks[:0]
	for ; l.head < len(l.entries) && l.entries[l.head].answered; l.head, l.sequence = l.head+1, l.sequence+1 {
		e := &l.entries[l.head]
		frames := l.frames.Next(e.size)
		if e.refused {
			l.hold(e, frames)
			continue
		}
		if confirmed++; l.outstanding == 0 {
			through = e.tag
			continue
		}
		// An ack of many would cover a message that is held.
		l.acks = frame.BasicAck{DeliveryTag: e.tag}.Append(l.acks, channel)
		if e.retried {
			l.outstanding--
		}
	}
	if through != 0 {
		l.acks = frame.BasicAck{DeliveryTag: through, Multiple: true}.Append(l.acks, channel)
	}
	if confirmed > 0 {
		_ = l.toSource(l.acks) // its reader reports a dead connection
		l.state.pending.Add(-int64(confirmed))
		l.state.count(confirmed)
	}
	if l.head > len(l.entries)/2 {
		l.entries, l.head = slices.Delete(l.entries, 0, l.head), 0
	}
	if l.frames.Len() == 0 && l.frames.Cap() > keptBufferSize {
		l.frames = bytes.Buffer{}
	}
	l.progress.raise()
	l.room.raise()
	return nil
}

func (l *ledger) hold(e *entry, frames []byte) {
	l.held = append(l.held, heldMessage{e.tag, bytes.Clone(frames)})
	if l.heldBytes += len(frames); !e.retried {
		l.outstanding++
	}
}

// recall holds all that a failed connection left unanswered, and starts a new one's numbers.
func (l *ledger) recall() {
	l.lock.Lock()
	mark(l.entries[l.head:], true)
	l.lock.Unlock()
	_ = l.settle()
	l.lock.Lock()
	defer l.lock.Unlock()
	l.sequence = 1
	slices.SortFunc(l.held, func(a, b heldMessage) int { return cmp.Compare(a.tag, b.tag) })
}

// retry puts the first held messages back in flight, and returns their frames.
func (l *ledger) retry(most int) (frames []byte) {
	l.lock.Lock()
	defer l.lock.Unlock()
	most = min(most, len(l.held))
	for _, m := range l.held[:most] {
		l.entries = append(l.entries, entry{tag: m.tag, size: len(m.frames), retried: true})
		frames = append(frames, m.frames...)
	}
	l.frames.Write(frames)
	l.held, l.heldBytes = slices.Delete(l.held, 0, most), l.heldBytes-len(frames)
	return frames
}

// refusals counts the messages that wait for a retry, and those with the ones being retried.
func (l *ledger) refusals() (waiting, outstanding int) {
	l.lock.Lock()
	defer l.lock.Unlock()
	return len(l.held), l.outstanding
}

func (l *ledger) answered() bool {
	l.lock.Lock()
	defer l.lock.Unlock()
	return l.head == len(l.entries)
}

func (l *ledger) full() bool {
	l.lock.Lock()
	defer l.lock.Unlock()
	return l.frames.Len()+l.heldBytes >= maxKeptBytes
}

// returned refuses the message that has come back. A return has no number, so it is known by its
// content, and where that leaves doubt, every candidate is refused: a repeat is better than a loss.
func (l *ledger) returned(digest fingerprint) {
	l.lock.Lock()
	defer l.lock.Unlock()
	inFlight, frames, best := l.entries[l.head:], l.frames.Bytes(), 0
	for i := range inFlight {
		if e := &inFlight[i]; !e.answered {
			if e.digest == (fingerprint{}) {
				e.digest = fingerprintOf(frames[:e.size])
			}
			best = max(best, e.digest.likeness(digest))
		}
		frames = frames[inFlight[i].size:]
	}
	for i := range inFlight {
		if e := &inFlight[i]; !e.answered && e.digest.likeness(digest) == best {
			e.refused = true
		}
	}
}
