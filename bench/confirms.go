package bench

import (
	"math"
	"math/bits"
	"sync/atomic"

	"leveret.example/leveret/frame"
)

// settled replaces a message's time once the broker has answered for it.
const settled micros = -1

// confirmWindow is a producer's unconfirmed messages. The goroutine that publishes fills slots
// and then advances the producer's count; the one that reads settles them and advances oldest.
// A transaction is a window that is committed when full, and settled all at once.
type confirmWindow struct {
	producer *producer
	limit    uint64   // zero without confirms
	slots    []micros // a ring, by message number
	oldest   atomic.Uint64

	// These belong to the goroutine that reads.
	pending uint64 // what oldest becomes at the end of the batch
	starts  startTimes
	counts  Counts
}

func (w *confirmWindow) init(p *producer, limit int) {
	w.producer, w.limit, w.slots = p, uint64(limit), make([]micros, 1<<bits.Len(uint(limit)))
}

func (w *confirmWindow) slot(n uint64) *micros { return &w.slots[n&uint64(len(w.slots)-1)] }

func (w *confirmWindow) note(n uint64, at micros) { *w.slot(n) = at }

func (w *confirmWindow) room() uint64 {
	if w.limit == 0 {
		return math.MaxUint64
	}
	return w.limit - (w.producer.sent.Load() - w.oldest.Load())
}

func (w *confirmWindow) empty() bool { return w.room() >= w.limit }

func (w *confirmWindow) partlyFull() bool {
	room := w.room()
	return room > 0 && room < w.limit
}

// committed handles tx.commit-ok.
func (w *confirmWindow) committed() { w.answer(w.pending, w.producer.sent.Load(), true) }

// settle handles basic.ack and basic.nack.
func (w *confirmWindow) settle(id frame.MethodID, args []byte) error {
	var answer frame.BasicAck // basic.nack differs only in a further bit
	if err := answer.Decode(args); err != nil {
		return err
	}
	end := w.producer.resumedAt.Load() + answer.DeliveryTag
	if w.limit == 0 || answer.DeliveryTag == 0 || end > w.producer.sent.Load() {
		return frame.Errorf(frame.CommandInvalid, "the broker confirmed message %d, which was not sent", answer.DeliveryTag)
	}
	first := w.pending
	if !answer.Multiple {
		first = max(first, end-1)
	}
	w.answer(first, end, id == frame.IDBasicAck)
	return nil
}

func (w *confirmWindow) answer(first, end uint64, accepted bool) {
	for n := first; n < end; n++ {
		slot := w.slot(n)
		switch {
		case *slot == settled:
		case accepted:
			w.counts.Confirmed++
			w.starts.add(*slot)
		default:
			w.counts.Nacked++
			w.producer.excuse(n)
		}
		*slot = settled
	}
	for sent := w.producer.sent.Load(); w.pending < sent && *w.slot(w.pending) == settled; {
		w.pending++
	}
}

func (w *confirmWindow) endBatch(readAt micros) {
	if w.counts == (Counts{}) {
		return
	}
	w.producer.meter.count(w.counts)
	w.producer.meter.time(confirmLatency, &w.starts, readAt)
	w.counts = Counts{}
	w.oldest.Store(w.pending)
	w.producer.nudge()
}

// abandon writes off what an ended connection left unconfirmed: the broker may or may not have it.
func (w *confirmWindow) abandon() {
	for sent := w.producer.sent.Load(); w.limit > 0 && w.pending < sent; w.pending++ {
		if *w.slot(w.pending) != settled {
			w.counts.Unconfirmed++
			w.producer.excuse(w.pending)
		}
	}
	w.endBatch(now())
}
