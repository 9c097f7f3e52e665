package link

import (
	"testing"

	"leveret.example/leveret/frame"
)

func TestForwardingDoesNotAllocate(t *testing.T) {
	var acked uint64
	book := newLedger(&state{}, func(acks []byte) error {
		var ack frame.BasicAck
		err := ack.Decode(acks[frame.HeaderSize+4 : len(acks)-1])
		acked = ack.DeliveryTag
		return err
	})
	entry := texts("uri", "amqp://")
	address := func(e *envelope) bool {
		e.record(e.properties.Headers(), "trail", entry)
		return true
	}
	in := &intake{
		pump:     &pump{feed: &feed{address: address}, link: &link{transfer: defaultTransfer}},
		frameMax: 4096, untaken: unlimited, expecting: frame.TypeMethod,
	}
	var tag uint64
	var delivery []byte
	allocations := testing.AllocsPerRun(1000, func() {
		tag++
		delivery = frame.BasicDeliver{DeliveryTag: tag}.Append(delivery[:0], channel)
		delivery = frame.AppendBody(frame.AppendContentHeader(delivery, channel, frame.NoProperties, len(entry)), channel, entry, 4096)
		for rest := delivery; len(rest) > 0; {
			f, size, _ := frame.Next(rest, 4096)
			if rest = rest[size:]; in.handle(f) != nil {
				t.Fatal("a frame was refused")
			}
		}
		book.add(in.batch, in.out)
		in.batch, in.out, in.whole = in.batch[:0], in.out[:0], 0
		book.answer(tag, true, false)
		_ = book.settle()
	})
	if allocations > 0 || acked != tag {
		t.Errorf("%v allocations for a message, and %d of %d acknowledged", allocations, acked, tag)
	}
}
