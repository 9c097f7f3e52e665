package link

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"leveret.example/leveret/frame"
)

// When a message is acknowledged to its source.
const (
	onConfirm = "on-confirm"
	onPublish = "on-publish"
	noAck     = "no-ack"
)

const (
	firstDelay = 50 * time.Millisecond
	// closePatience is how long a link that is stopping waits for confirms and goodbyes.
	closePatience = 3 * time.Second
	unlimited     = -1
)

// transfer is what every kind of link has in its definition.
type transfer struct {
	source, destination endpoint
	ackMode             string
	prefetch            uint16
	reconnectDelay      time.Duration // the longest
	givesUp             bool          // at the first failure
}

var defaultTransfer = transfer{ackMode: onConfirm, prefetch: 1000, reconnectDelay: 5 * time.Second}

// route is what differs between a shovel, a federated exchange and a federated queue.
type route interface {
	// prepare readies each new connection to the destination.
	prepare(destination *peer) error
	// subscribe readies each new connection to the source, short of consuming.
	subscribe(l *link, source, destination *peer) (*feed, error)
	// retire follows the link's end for good: its quota is met, or nothing defines it any more.
	retire(ctx context.Context, l *link)
}

// feed is one subscription, and what becomes of its messages.
type feed struct {
	consume frame.BasicConsume
	// address sets where a message goes and what it carries. One that it turns away is dropped.
	address func(*envelope) bool
	// ifUnroutable says what a message means that no queue takes.
	ifUnroutable unroutable
	// quota is how many messages end the link.
	quota int64
	// steer, if set, runs beside the transfer until the context ends. onDemand leaves consuming to it.
	steer    func(context.Context, *pump)
	onDemand bool
}

type unroutable uint8

const (
	dropIt    unroutable = iota // nobody subscribes to it
	holdIt                      // it is tried again later
	redeclare                   // the destination queue has gone
)

// link moves messages from a source to a destination, and connects again when either fails.
type link struct {
	transfer
	route  route
	broker *Broker
	*state
	// pump outlives a failed destination, so that an outage there is no failed delivery at the source.
	pump *pump
}

// backoff gives delays that double up to a limit, and that spread links out.
type backoff struct{ limit, last time.Duration }

func (b *backoff) next() <-chan time.Time {
	b.last = max(firstDelay, min(2*b.last, b.limit))
	return time.After(b.last - rand.N(b.last/4))
}

// run returns when the context ends, the link gives up, or its quota is met.
func (l *link) run(ctx context.Context) (quotaMet bool) {
	defer l.dropPump()
	for delays := (backoff{limit: l.reconnectDelay}); ; {
		began, before := time.Now(), l.forwarded.Load()
		err := l.attempt(ctx)
		if err == nil || ctx.Err() != nil {
			return ctx.Err() == nil
		}
		if l.fail(err); l.givesUp {
			return false
		}
		if l.forwarded.Load() > before || time.Since(began) > delays.limit {
			delays.last = 0
		}
		select {
		case <-delays.next():
		case <-ctx.Done():
			return false
		}
	}
}

func (l *link) attempt(ctx context.Context) error {
	destination, err := l.destination.dial(ctx, l.broker, l.state)
	if err == nil {
		defer destination.Abort()
		err = destination.setUp(ctx, func() error { return l.prepare(destination) })
	}
	if err != nil {
		return fmt.Errorf("destination: %w", err)
	}
	if l.pump != nil && !l.pump.canResumeOn(destination) {
		l.dropPump()
	}
	if l.pump == nil {
		if l.pump, err = l.startPump(ctx, destination); err != nil {
			return fmt.Errorf("source: %w", err)
		}
	}
	l.noteRunning(l.pump.source, destination)
	if err = l.pump.serve(ctx, destination); l.ackMode != onConfirm {
		l.dropPump() // it has no copies to send again
	}
	return err
}

func (l *link) prepare(destination *peer) error {
	if err := l.route.prepare(destination); err != nil || l.ackMode != onConfirm {
		return err
	}
	return destination.Call(channel, frame.ConfirmSelect{}, frame.IDConfirmSelectOK, nil)
}

func (l *link) startPump(ctx context.Context, destination *peer) (*pump, error) {
	source, err := l.source.dial(ctx, l.broker, l.state)
	if err != nil {
		return nil, err
	}
	var f *feed
	err = source.setUp(ctx, func() (err error) {
		if f, err = l.route.subscribe(l, source, destination); err != nil {
			return err
		}
		// This comes last, since a refusal that subscribe has borne has reset the channel.
		if err = source.Call(channel, frame.BasicQos{PrefetchCount: l.prefetch}, frame.IDBasicQosOK, nil); err != nil {
			return err
		}
		if f.consume.NoAck = l.ackMode == noAck; f.onDemand || f.quota == 0 {
			return nil
		}
		return source.Call(channel, f.consume, frame.IDBasicConsumeOK, nil)
	})
	if err != nil {
		source.Abort()
		return nil, err
	}
	return startPump(l, f, source, destination), nil
}

func (l *link) dropPump() {
	if l.pump != nil {
		l.pump.abort()
		l.pump = nil
	}
}
