package bench

import "sync"

// maxForeignStreams bounds what a queue remembers of other processes' producers.
const maxForeignStreams = 1 << 16

// stream is one producer's messages to one set of queues, numbered from zero.
type stream struct {
	source   uint32
	producer *producer
	lane     uint64 // which of the producer's streams it is

	mu      sync.Mutex
	excused sequenceSet // refused, returned or in doubt: their absence is no loss
}

// among returns how many of the producer's first messages belong to this stream.
func (s *stream) among(messages uint64) uint64 {
	lanes := uint64(len(s.producer.lanes))
	return (messages + lanes - 1 - s.lane) / lanes
}

func (s *stream) sent() uint64 { return s.among(s.producer.sent.Load()) }

func (s *stream) excuse(sequence uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.producer.land(s.excused.add(sequence, 1) * s.producer.copies)
}

// tally is what one queue has delivered of one stream.
type tally struct {
	stream *stream // nil when another process publishes it
	seen   sequenceSet
}

// missing counts the messages below end that neither came nor have an excuse.
func (t *tally) missing(end uint64) uint64 {
	t.stream.mu.Lock()
	defer t.stream.mu.Unlock()
	return t.seen.missing(&t.stream.excused, end)
}

// complete is asked often, so it searches the sets only when their sizes allow a yes.
func (t *tally) complete() bool {
	t.stream.mu.Lock()
	accounted := t.seen.count + t.stream.excused.count
	t.stream.mu.Unlock()
	sent := t.stream.sent()
	return accounted >= sent && t.missing(sent) == 0
}

// arrival is a run of consecutive messages: a read's deliveries usually make just one.
type arrival struct {
	first       messageID
	count       uint64
	redelivered bool
}

// ledger checks what the consumers of one queue receive against what was sent to it.
type ledger struct {
	sources sourceRange
	// open is set when strangers may publish to the queue, so their messages are no fault.
	open bool

	mu      sync.Mutex
	tallies map[uint32]*tally // by source
	own     []*tally
	mangled int64 // messages too damaged to say which they were
}

// sourceRange is the stream numbers of this run. They start at random, to differ between runs.
type sourceRange struct{ first, count uint32 }

func (r sourceRange) has(source uint32) bool { return (source-r.first)&sourceMask < r.count }

func (l *ledger) expect(s *stream) {
	t := &tally{stream: s}
	l.tallies[s.source], l.own = t, append(l.own, t)
}

// enter books one consumer's arrivals. reached is how far that consumer has got in each stream.
func (l *ledger) enter(arrivals []arrival, reached map[uint32]uint64, counts *Counts) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, a := range arrivals {
		t := l.tallyFor(a, counts)
		if t == nil {
			continue
		}
		source, first := a.first.source(), a.first.sequenceNear(t.seen.end)
		behind := min(a.count, max(reached[source], first)-first)
		late := t.seen.add(first, behind)
		fresh := late + t.seen.add(first+behind, a.count-behind)
		if t.stream != nil {
			t.stream.producer.land(fresh)
		}
		if a.redelivered {
			counts.Redelivered += int64(a.count - fresh)
			continue
		}
		counts.Duplicated += int64(a.count - fresh)
		if late > 0 && t.mustBeOrdered(first) {
			counts.Reordered += int64(late)
		}
		if reached != nil {
			reached[source] = max(reached[source], first+a.count)
		}
	}
}

// mustBeOrdered is false for a message that its producer's next connection may overtake.
func (t *tally) mustBeOrdered(sequence uint64) bool {
	return t.stream == nil || sequence >= t.stream.among(t.stream.producer.resumedAt.Load())
}

// tallyFor returns nil for messages that cannot be checked.
func (l *ledger) tallyFor(a arrival, counts *Counts) *tally {
	source := a.first.source()
	t := l.tallies[source]
	switch {
	case t != nil && t.stream != nil:
	case !l.sources.has(source):
		counts.Foreign += int64(a.count)
		if t == nil && len(l.tallies) < len(l.own)+maxForeignStreams {
			t = new(tally)
			l.tallies[source] = t
		}
	case !l.open: // an open queue may have bindings that the run does not know of
		counts.Misrouted += int64(a.count)
	}
	return t
}

// enterUnsound books a message that failed its inspection, and reports whether it was a known one.
func (l *ledger) enterUnsound(m *inspection, counts *Counts) (known bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case m.stamped && l.tallies[m.id.source()] != nil:
		counts.Corrupted++
		return true
	case l.open:
		counts.Foreign++
	default:
		counts.Corrupted++
		l.mangled++
	}
	return false
}

// progress returns how many of the run's messages have come, and whether those are all.
func (l *ledger) progress() (arrived uint64, complete bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	complete = true
	for _, t := range l.own {
		arrived += t.seen.count
		complete = complete && t.complete()
	}
	return arrived, complete
}

// outstanding counts the messages that have not come: those that later ones have overtaken, and
// the rest.
func (l *ledger) outstanding() (skipped, trailing int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, t := range l.own {
		sent := t.stream.sent()
		gaps := t.missing(min(t.seen.end, sent))
		skipped += int64(gaps)
		trailing += int64(t.missing(sent) - gaps)
	}
	// A mangled message did come, and already counts as corrupted.
	explained := min(skipped, l.mangled)
	return skipped - explained, max(0, trailing-(l.mangled-explained))
}
