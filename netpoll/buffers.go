package netpoll

import (
	"slices"
	"time"

	"github.com/valyala/bytebufferpool"
)

const (
	// maxSpare is the bytes of buffers that a loop keeps, and spareTime for how long after their last use.
	maxSpare  = 8 << 20
	spareTime = time.Second
)

// outputBuffers keeps a loop's latest buffers out of the pool, which drops whatever is larger than
// most. Under load most writes are confirms, so every batch of deliveries would grow one anew.
type outputBuffers struct {
	common bytebufferpool.Pool
	spare  []*bytebufferpool.ByteBuffer
	size   int
	unused int // how many at the bottom of spare have lain there since the timer was set
	timer  *Timer
}

func (p *outputBuffers) get() *bytebufferpool.ByteBuffer {
	last := len(p.spare) - 1
	if last < 0 {
		return p.common.Get()
	}
	b := p.spare[last]
	p.spare[last], p.spare, p.size = nil, p.spare[:last], p.size-cap(b.B)
	p.unused = min(p.unused, last)
	return b
}

func (p *outputBuffers) put(b *bytebufferpool.ByteBuffer) {
	if p.size+cap(b.B) > maxSpare {
		p.common.Put(b)
		return
	}
	b.Reset()
	p.spare, p.size = append(p.spare, b), p.size+cap(b.B)
	if p.timer.deadline.IsZero() {
		p.timer.Reset(spareTime)
	}
}

// dropSpare keeps the buffers that are still in demand.
func (p *outputBuffers) dropSpare() {
	for _, b := range p.spare[:p.unused] {
		p.size -= cap(b.B)
	}
	p.spare = slices.Delete(p.spare, 0, p.unused)
	if p.unused = len(p.spare); p.unused > 0 {
		p.timer.Reset(spareTime)
	}
}
