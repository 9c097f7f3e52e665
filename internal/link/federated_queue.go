package link

import (
	"bytes"
	"context"
	"slices"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/internal/catalog"
	"leveret.example/leveret/shard/mail"
)

// federatedQueue is the route that takes from an upstream queue while the local one starves.
type federatedQueue struct {
	*upstream
	local  *catalog.Queue
	demand *mail.Demand
}

func (*federatedQueue) prepare(*peer) error { return nil }

func (*federatedQueue) retire(context.Context, *link) {}

func (q *federatedQueue) subscribe(l *link, source, _ *peer) (*feed, error) {
	_, err := source.ensureQueue(frame.QueueDeclare{
		Queue: l.UpstreamName, Durable: q.local.Durable, AutoDelete: q.local.AutoDelete, Arguments: q.local.Arguments,
	})
	here := texts("uri", source.uri.Anonymous(), "queue", l.UpstreamName)
	entries, key := newTrailEntries(here), []byte(q.local.Name)
	return &feed{
		// The upstream's own consumers come first.
		consume: frame.BasicConsume{
			Queue: l.UpstreamName, ConsumerTag: q.consumerTag, Arguments: frame.Table{}.With("x-priority", frame.IntValue(-1)),
		},
		address: func(e *envelope) bool {
			headers, visits := withoutVisit(e, here)
			q.receive(e, headers, slices.Clip(entries.of(e)).With("visit-count", frame.IntValue(visits+1)))
			e.exchange, e.key = nil, key
			return true
		},
		ifUnroutable: redeclare, quota: unlimited, steer: q.followDemand, onDemand: true,
	}, err
}

// withoutVisit returns a message's headers without the entry for an earlier visit to this upstream,
// and that entry's count. So the trail stays short however often the message moves.
func withoutVisit(e *envelope, here frame.Table) (headers frame.Table, visits int64) {
	headers = e.properties.Headers()
	// CC would route the message to other queues again.
	if copies, found := headers.Get("CC"); found {
		headers = headers.Without("CC").With("x-original-cc", copies)
	}
	trail, _ := headers.Get(catalog.ReceivedFromHeader)
	if trail.Kind != frame.KindArray {
		return headers.Without("x-original-exchange", "x-original-routing-key").
			With("x-original-exchange", frame.Value{Kind: frame.KindString, Data: e.exchange}).
			With("x-original-routing-key", frame.Value{Kind: frame.KindString, Data: e.key}), 0
	}
	var others []frame.Value
	for entry := range trail.Elements() {
		if count, _ := entry.Table().Get("visit-count"); bytes.HasPrefix(entry.Table(), here) {
			visits, _ = count.Int()
		} else {
			others = append(others, entry)
		}
	}
	return headers.Set(catalog.ReceivedFromHeader, frame.ArrayValue(others...)), visits
}

// followDemand consumes while the queue starves. It waits out each cancel, since every new
// consumer brings a whole prefetch.
func (q *federatedQueue) followDemand(ctx context.Context, p *pump) {
	for consuming := false; ; {
		wanted, next := q.demand.Get()
		// If a send fails, the source's reader says why.
		if wanted && !consuming {
			_ = p.source.Send(channel, p.consume)
		} else if !wanted && consuming {
			_ = p.source.Send(channel, frame.BasicCancel{ConsumerTag: p.consume.ConsumerTag})
			next = p.cancelled
		}
		consuming = wanted
		select {
		case <-next:
		case <-ctx.Done():
			return
		}
	}
}
