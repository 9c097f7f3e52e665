package netpoll

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"testing"
)

const (
	streamSeeds = 12
	streamSize  = 1 << 20
)

// anySize is spread over all orders of magnitude up to limit.
func anySize(random *rand.Rand, limit int) int { return min(limit, 1+random.IntN(1<<random.IntN(19))) }

// capriciousEcho returns its input, by a random choice among all the ways to read and to write.
type capriciousEcho struct {
	random *rand.Rand
	taken  int
	target []byte
	loans  int
}

func (e *capriciousEcho) received(p *peer, input []byte) int {
	e.reply(p, e.target)
	e.target = nil
	remaining := streamSize - e.taken - len(input)
	size := anySize(e.random, len(input))
	switch choice := e.random.IntN(5); {
	case choice == 0:
		p.Yield()
	case choice == 1:
		p.Pause()
		p.loop.Do(p.Resume)
	case choice == 2 && remaining > 0 && len(input)-size <= MaxUnconsumed: // wait for more
	case choice == 3 && remaining > 1:
		size, e.target = len(input), make([]byte, anySize(e.random, remaining-1))
		p.ReadInto(e.target)
	default:
		size = len(input)
	}
	e.reply(p, input[:size])
	if e.taken == streamSize {
		p.Shutdown()
	}
	return size
}

func (e *capriciousEcho) reply(p *peer, data []byte) {
	for e.taken += len(data); len(data) > 0; {
		size := anySize(e.random, len(data))
		if e.random.IntN(2) == 0 {
			_, _ = p.Output().Write(data[:size])
		} else {
			lent := bytes.Clone(data[:size])
			e.loans++
			p.Lend(lent, releaser(func() {
				clear(lent)
				e.loans--
			}))
		}
		if data = data[size:]; e.random.IntN(16) == 0 {
			p.Flush()
		}
	}
}

func TestAnyUseOfAConnectionKeepsTheStream(t *testing.T) {
	onEachTransport(t, func(t *testing.T, r *rig) {
		for seed := range uint64(streamSeeds) {
			handler := &capriciousEcho{random: rand.New(rand.NewPCG(seed, 0))}
			client, p := r.connect(handler.received)
			want := randomBytes(seed, streamSize)
			written := make(chan error, 1)
			go func() { written <- writeInPieces(client, want, rand.New(rand.NewPCG(seed, 1))) }()
			if seed%2 == 0 { // let the output pile up
				check(t, await(t, written))
				written <- nil
			}
			got, err := io.ReadAll(client)
			check(t, errors.Join(err, await(t, written), client.Close()))
			_ = await(t, p.closed) // the loop is done with the handler
			if !bytes.Equal(got, want) || handler.loans != 0 || p.BytesRead != streamSize || p.BytesWritten != streamSize {
				t.Fatalf("seed %d: %d bytes came back, equal: %t; %d loans are open; counted %d in and %d out",
					seed, len(got), bytes.Equal(got, want), handler.loans, p.BytesRead, p.BytesWritten)
			}
		}
	})
}

func writeInPieces(to io.Writer, data []byte, random *rand.Rand) error {
	for len(data) > 0 {
		n, err := to.Write(data[:anySize(random, len(data))])
		if err != nil {
			return err
		}
		data = data[n:]
	}
	return nil
}
