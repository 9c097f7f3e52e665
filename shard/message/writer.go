package message

const (
	sharedChunkSize = 256 << 10
	// LargeBody is the size from which a body is written by reference, and if it spans reads,
	// read into place.
	LargeBody = 16 << 10
	// growthFactor bounds the memory that a publisher holds by declaring a body it never sends.
	growthFactor = 16
)

// Writer copies whole messages end to end into chunks. It belongs to one shard.
type Writer struct {
	Pool  *Pool
	chunk *Chunk
	used  int
}

// Write copies m and points run at it. The run has no reference of its own: it is valid until
// the next Write.
func (w *Writer) Write(m *Message, run *Run) {
	record := w.reserve(m.HeadSize()+len(m.Body), run)
	copy(record[m.PutHead(record, len(m.Body)):], m.Body)
	run.Count = 1
}

// Copy returns a run with the same messages in the writer's memory, and a reference of its own.
func (w *Writer) Copy(run Run) Run {
	records := run.Records()
	copy(w.reserve(len(records), &run), records)
	return run.Retained()
}

func (w *Writer) reserve(size int, run *Run) []byte {
	if w.chunk == nil || w.used+size > len(w.chunk.Bytes) {
		w.Close()
		w.chunk = w.Pool.Get(max(size, sharedChunkSize))
	}
	start := w.used
	w.used += size
	run.Chunk, run.Start, run.End = w.chunk, uint32(start), uint32(w.used)
	return w.chunk.Bytes[start:w.used]
}

// Close lets go of the current chunk.
func (w *Writer) Close() {
	if w.chunk != nil {
		w.chunk.Release()
	}
	w.chunk, w.used = nil, 0
}

// Assembly builds one message whose body arrives in pieces. The zero value is not in progress.
type Assembly struct {
	chunk        *Chunk
	filled, size int
}

// Begin starts the record of m, whose body is still to come, with room for its first piece.
func (a *Assembly) Begin(pool *Pool, m *Message, bodySize, firstPiece int) {
	a.size = m.HeadSize() + bodySize
	a.chunk = pool.Get(min(a.size, growthFactor*(m.HeadSize()+firstPiece)))
	a.filled = m.PutHead(a.chunk.Bytes, bodySize)
}

// InProgress reports whether Begin has been called since the last Reset.
func (a *Assembly) InProgress() bool { return a.chunk != nil }

// Next returns the place of the body's next size bytes. The caller fills it before calling again.
func (a *Assembly) Next(size int) []byte {
	end := a.filled + size
	if small := a.chunk; end > len(small.Bytes) {
		a.chunk = small.pool.Get(min(a.size, growthFactor*end))
		copy(a.chunk.Bytes, small.Bytes[:a.filled])
		small.Release()
	}
	a.filled = end
	return a.chunk.Bytes[end-size : end]
}

// Run returns the finished message as a run that is valid until Reset.
func (a *Assembly) Run() Run { return Run{Chunk: a.chunk, End: uint32(a.size), Count: 1} }

// Reset lets go of the message, finished or not.
func (a *Assembly) Reset() {
	if a.chunk != nil {
		a.chunk.Release()
	}
	*a = Assembly{}
}
