// Package message is message memory: pointer-free chunks that hold messages end to end, and
// runs that refer to them. Queues, consumers and the store share one copy of a message.
package message

import (
	"math/bits"
	"sync"
	"sync/atomic"
)

const (
	smallestChunk = 4 << 10
	// classesPerDoubling bounds the waste in a chunk to a quarter.
	classesPerDoubling = 4
	classCount         = 32 * classesPerDoubling
)

// Chunk is counted memory. Bytes that a run refers to never change, so any goroutine that holds
// a reference may read them.
type Chunk struct {
	Bytes []byte
	pool  *Pool
	class int
	born  int64
	refs  atomic.Int32
}

// Adopt returns a chunk for bytes that belong to the collector. Its first reference is never released.
func Adopt(bytes []byte) *Chunk {
	c := &Chunk{Bytes: bytes}
	c.Retain()
	return c
}

// Retain takes one more reference.
func (c *Chunk) Retain() { c.refs.Add(1) }

// Release gives a reference up. The last one returns the chunk to its pool.
func (c *Chunk) Release() {
	switch refs := c.refs.Add(-1); {
	case refs == 0:
		c.pool.inUse.Add(-int64(len(c.Bytes)))
		c.pool.free[c.class].Put(c)
	case refs < 0:
		panic("message: chunk released twice")
	}
}

// Born returns the pool's clock when the chunk was handed out.
func (c *Chunk) Born() int64 { return c.born }

// Pool recycles chunks for a whole node. Its counters move once a chunk, not once a message.
// The zero value is ready.
type Pool struct {
	Shards int // how many draw on it

	free  [classCount]sync.Pool
	inUse atomic.Int64
	clock atomic.Int64
}

// InUse returns the bytes in chunks that something refers to.
func (p *Pool) InUse() int64 { return p.inUse.Load() }

// Clock returns the bytes ever handed out. It tells a chunk's age in traffic rather than time.
func (p *Pool) Clock() int64 { return p.clock.Load() }

// Get returns a chunk of at least size bytes, with one reference and undefined contents.
func (p *Pool) Get(size int) *Chunk {
	class, size := sizeClass(size)
	c, _ := p.free[class].Get().(*Chunk)
	if c == nil {
		c = &Chunk{Bytes: make([]byte, size), pool: p, class: class}
	}
	c.refs.Store(1)
	c.born = p.clock.Add(int64(size))
	p.inUse.Add(int64(size))
	return c
}

func sizeClass(size int) (class, rounded int) {
	last := max(size, smallestChunk) - 1
	shift := bits.Len(uint(last)) - 1 - bits.Len(classesPerDoubling-1)
	steps := last >> shift
	return shift*classesPerDoubling + steps - classesPerDoubling, (steps + 1) << shift
}
