package bench

import (
	"bytes"
	"compress/flate"
	"math/rand/v2"
	"slices"
	"testing"

	"leveret.example/leveret/frame"
)

func TestSequenceSetAgreesWithAMap(t *testing.T) {
	const span = 5 * pageNumbers
	random := rand.New(rand.NewPCG(1, 2))
	var sets [2]sequenceSet
	models := [2]map[uint64]bool{{}, {}}
	for range 300 {
		which, first, count := random.IntN(2), random.Uint64N(span), 1+random.Uint64N(1<<random.IntN(13))
		before := len(models[which])
		for n := range count {
			models[which][first+n] = true
		}
		if got, want := sets[which].add(first, count), uint64(len(models[which])-before); got != want {
			t.Fatalf("adding %d from %d: %d are new, want %d", count, first, got, want)
		}
		end, want := random.Uint64N(span), uint64(0)
		for n := range end {
			if !models[0][n] && !models[1][n] {
				want++
			}
		}
		if got := sets[0].missing(&sets[1], end); got != want {
			t.Fatalf("%d are missing below %d, want %d", got, end, want)
		}
	}
}

func TestSequenceSetForgetsAFullPrefix(t *testing.T) {
	var set sequenceSet
	set.add(1, 100*pageNumbers)
	set.add(0, 1)
	if len(set.pages) != 1 || set.add(5, 1) != 0 {
		t.Errorf("%d pages are kept, or a member was forgotten", len(set.pages))
	}
}

// bodyOf builds a message as a producer does, and takes the frames off again.
func bodyOf(id messageID, at micros, size int) (body []byte) {
	b := batch{noise: sharedNoise(), frameMax: 3 * borrowBytes}
	b.add(&route{properties: frame.NoProperties}, id, at, size)
	for wire := slices.Concat(append(b.pieces, b.bytes[b.listed:])...); len(wire) > 0; {
		f, length, _ := frame.Next(wire, b.frameMax)
		if wire = wire[length:]; f.Type == frame.TypeBody {
			body = append(body, f.Payload...)
		}
	}
	return body
}

func inspect(body []byte, frameSize int) *inspection {
	m := &inspection{noise: sharedNoise()}
	m.begin(len(body))
	for part := range slices.Chunk(body, frameSize) {
		m.add(part)
	}
	return m
}

func TestStampSurvivesWrappingAndAnyFraming(t *testing.T) {
	const sequence, at = 3<<sequenceBits - 1, 5<<timeBits - 1
	for _, size := range []int{MinSize, 16, 1000, noiseBytes + 1000} {
		body := bodyOf(makeID(sourceMask, sequence), at, size)
		for _, frameSize := range []int{5, MinSize, 4096} {
			m := inspect(body, frameSize)
			if !m.complete() || !m.stamped || m.damaged || m.id.source() != sourceMask ||
				m.id.sequenceNear(sequence+100) != sequence || m.sentNear(at+100) != at {
				t.Errorf("%d bytes in frames of %d: id %x, time %x, stamped %v, damaged %v", size, frameSize, m.id, m.sentAt, m.stamped, m.damaged)
			}
		}
	}
}

func TestInspectionFindsDamage(t *testing.T) {
	body := bodyOf(makeID(7, 1234), 1e15, 40)
	sound := func(body []byte) bool { m := inspect(body, 4096); return m.stamped && !m.damaged }
	for bit := range 8 * len(body) {
		flipped := slices.Clone(body)
		if flipped[bit/8] ^= 1 << (bit % 8); sound(flipped) {
			t.Errorf("flipping bit %d goes unnoticed", bit)
		}
	}
	for length := range len(body) {
		if sound(body[:length]) {
			t.Errorf("a cut to %d bytes goes unnoticed", length)
		}
	}
}

func TestBodiesDoNotCompress(t *testing.T) {
	const count, size = 500, 1024
	var packed bytes.Buffer
	packer, _ := flate.NewWriter(&packed, flate.BestCompression)
	for sequence := range uint64(count) {
		_, _ = packer.Write(bodyOf(makeID(1, sequence), 1e15, size))
	}
	if packer.Close(); packed.Len() < count*size*98/100 {
		t.Errorf("%d bytes shrank to %d", count*size, packed.Len())
	}
}

func TestRateSearchConverges(t *testing.T) {
	for _, capacity := range []float64{900, 31_000, 99_000} {
		var search rateSearch
		steps := 0
		for rate := 100_000.0; rate > 0; steps++ {
			rate = search.after(SweepStep{Rate: rate, Held: rate <= capacity})
		}
		if search.held > capacity || search.held*sweepPrecision < capacity || steps > maxSweepSteps {
			t.Errorf("found %v for %v in %d steps", search.held, capacity, steps)
		}
	}
}

func TestOnlyNewRabbitMQRefusesTransientQueues(t *testing.T) {
	for broker, want := range map[string]bool{"RabbitMQ 4.2.5": false, "RabbitMQ 4.3.0": true, "RabbitMQ 5.0.1": true, "LavinMQ 9.9": false} {
		if refusesTransientQueues(broker) != want {
			t.Errorf("%s: want %v", broker, want)
		}
	}
}
