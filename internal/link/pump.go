package link

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"leveret.example/leveret/frame"
)

// pump is one connection to a source, and the messages taken on it. One goroutine turns
// deliveries into publishes, and another turns confirms into acks, so neither waits for a round trip.
type pump struct {
	*feed
	link   *link
	source *peer
	ledger *ledger
	goal   int64 // the link's count of messages at which the quota is met

	// publishing keeps the ledger in the order of the destination's sequence numbers.
	publishing  sync.Mutex
	destination *peer
	stopping    bool

	intake       *task
	stopSteering func()
	cancelled    signal // the source has answered a cancel
}

// task is the goroutine that reads a connection, and its result.
type task struct {
	done chan struct{}
	err  error
}

func startReader(end string, from *peer, handle func(frame.Frame) error, flush func() error) *task {
	t := &task{done: make(chan struct{})}
	go func() {
		defer close(t.done)
		if err := from.read(handle, flush); err != nil {
			from.Abort()
			t.err = fmt.Errorf("%s: %w", end, err)
		}
	}()
	return t
}

func (t *task) wait() error {
	<-t.done
	return t.err
}

// failure is for a reader that has ended before it was asked to.
func (t *task) failure() error { return cmp.Or(t.wait(), errors.New("the channel was closed")) }

// signal wakes one waiter, now or when it next waits.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

func startPump(l *link, f *feed, source, destination *peer) *pump {
	p := &pump{feed: f, link: l, source: source, destination: destination, goal: math.MaxInt64, cancelled: newSignal()}
	if f.quota != unlimited {
		p.goal = l.forwarded.Load() + f.quota
	}
	p.ledger = newLedger(l.state, source.Write)
	in := newIntake(p, destination)
	p.intake = startReader("source", source, in.handle, in.flush)
	ctx, cancel := context.WithCancel(context.Background())
	var steering sync.WaitGroup
	if f.steer != nil {
		steering.Go(func() { f.steer(ctx, p) })
	}
	p.stopSteering = func() {
		cancel()
		steering.Wait()
	}
	return p
}

// canResumeOn reports whether the source still stands, and the kept frames suit this destination.
func (p *pump) canResumeOn(next *peer) bool {
	select {
	case <-p.source.Ended():
		return false
	default:
		return next.uri.String() == p.destination.uri.String() && next.FrameMax() == p.destination.FrameMax()
	}
}

func (p *pump) abort() {
	p.source.Abort()
	p.stopSteering()
	<-p.intake.done
	p.link.pending.Store(0)
}

// serve publishes on one connection. It returns nil once it has stopped cleanly, because the
// context has ended or the quota is met.
func (p *pump) serve(ctx context.Context, destination *peer) error {
	defer context.AfterFunc(ctx, func() {
		time.AfterFunc(closePatience, func() {
			p.source.Abort()
			destination.Abort()
		})
	})()
	resumed := p.destination != destination // only this goroutine changes it
	if resumed {
		p.publishing.Lock()
		p.destination = destination
		p.ledger.recall()
	}
	answers := &answers{pump: p}
	confirms := startReader("destination", destination, answers.handle, p.ledger.settle)
	defer func() {
		destination.Abort()
		<-confirms.done
	}()
	if resumed {
		err := p.resendCautiously(confirms)
		p.publishing.Unlock()
		if err != nil {
			return err
		}
	}
	return p.watch(ctx, confirms)
}

// watch sends refused messages again, until it is time to stop.
func (p *pump) watch(ctx context.Context, confirms *task) error {
	var retry <-chan time.Time
	for delays := (backoff{limit: p.link.reconnectDelay}); p.link.forwarded.Load() < p.goal; {
		if waiting, outstanding := p.ledger.refusals(); outstanding == 0 {
			delays.last = 0
		} else if waiting > 0 && retry == nil {
			retry = delays.next()
		}
		select {
		case <-p.ledger.progress:
		case <-retry:
			retry = nil
			p.publishing.Lock()
			p.resend(math.MaxInt)
			p.publishing.Unlock()
		case <-p.intake.done:
			// What is in flight could no longer be acknowledged.
			return p.intake.failure()
		case <-confirms.done:
			return confirms.failure()
		case <-ctx.Done():
			return p.finish(confirms)
		}
	}
	return p.finish(confirms)
}

func (p *pump) resend(most int) {
	_ = p.destination.Write(p.ledger.retry(most)) // its reader reports a dead connection
}

// resendCautiously starts with one message and doubles. If one of them is what closed the last
// channel, those before it get confirmed this time, and are not repeated for ever.
func (p *pump) resendCautiously(confirms *task) error {
	left, _ := p.ledger.refusals()
	for count := 1; left > 0; left, count = left-count, 2*count {
		p.resend(min(count, left))
		if err := p.awaitAnswers(confirms); err != nil {
			return err
		}
	}
	return nil
}

func (p *pump) awaitAnswers(confirms *task) error {
	for !p.ledger.answered() {
		select {
		case <-p.ledger.progress:
		case <-confirms.done:
			return confirms.failure()
		}
	}
	return nil
}

// finish lets what is in flight arrive and be acknowledged, so that a clean stop repeats nothing.
func (p *pump) finish(confirms *task) error {
	defer p.source.Abort()
	p.stopSteering()
	p.publishing.Lock()
	p.stopping = true
	p.publishing.Unlock()
	if err := p.awaitAnswers(confirms); err != nil {
		return err
	}
	for _, end := range []struct {
		*peer
		reader *task
	}{{p.source, p.intake}, {p.destination, confirms}} {
		_ = end.Send(channel, frame.ChannelClose{Code: frame.ReplySuccess}) // if it fails, so does the reader
		if err := end.reader.wait(); err != nil {
			return err
		}
		_ = end.Close() // all that matters was settled with the channel
	}
	return nil
}
