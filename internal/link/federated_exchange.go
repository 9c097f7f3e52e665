package link

import (
	"cmp"
	"context"
	"fmt"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/internal/catalog"
)

// Upstream, a link has a queue behind a gate: an x-federation-upstream exchange that carries its
// bindings. Each connection fills a new gate before it deletes the old, which sheds the bindings
// that went meanwhile and misses no message. The names are RabbitMQ's.
const gateA, gateB = " A", " B"

var purpose = texts(catalog.PurposeArgument, "federation")

// federatedExchange is the route that brings what the local exchange's bindings ask for.
type federatedExchange struct {
	*upstream
	local *catalog.Exchange
	queue string // upstream; empty until the link has connected

	lacksGateType bool // the upstream has refused x-federation-upstream
}

func (*federatedExchange) prepare(*peer) error { return nil }

// upstreamQueue names a link's queue. Every node of a cluster gives the same name.
func upstreamQueue(l *link, source *peer) string {
	queue := fmt.Sprintf("federation: %s -> %s", l.UpstreamName, l.broker.ClusterName)
	if source.uri.VirtualHost != l.VHost {
		return queue + ":" + l.VHost + ":" + l.Name
	} else if l.UpstreamName != l.Name {
		return queue + ":" + l.Name
	}
	return queue
}

func (x *federatedExchange) subscribe(l *link, source, destination *peer) (*feed, error) {
	crossing := catalog.Crossing{To: destination.site(), Max: int64(x.maxHops)}
	queue := upstreamQueue(l, source)
	if len(queue+gateA) > frame.MaxShortString {
		return nil, fmt.Errorf("the name of the upstream queue would be longer than %d bytes", frame.MaxShortString-len(gateA))
	}
	x.queue = queue
	if err := x.declare(l, source); err != nil {
		return nil, err
	}
	mirror, err := x.replaceGate(l, source, crossing)
	entries := newTrailEntries(source.site().AppendTo(texts("uri", source.uri.Anonymous(), "exchange", l.UpstreamName)))
	exchange := []byte(l.Name)
	return &feed{
		consume: frame.BasicConsume{Queue: queue, ConsumerTag: x.consumerTag},
		address: func(e *envelope) bool {
			headers := e.properties.Headers()
			if !crossing.Admits(headers) { // the gate may be a plain fanout
				return false
			}
			x.receive(e, headers, entries.of(e))
			e.exchange = exchange
			return true
		},
		quota: unlimited,
		steer: func(ctx context.Context, p *pump) { mirror.follow(ctx, p.source) },
	}, err
}

func (x *federatedExchange) declare(l *link, source *peer) error {
	exists, err := source.hasExchange(l.UpstreamName)
	if err == nil && !exists {
		err = source.Call(channel, frame.ExchangeDeclare{
			Exchange: l.UpstreamName, Type: x.local.Type, Durable: x.local.Durable, AutoDelete: x.local.AutoDelete,
			Arguments: x.local.Arguments,
		}, frame.IDExchangeDeclareOK, nil)
	}
	if err != nil {
		return err
	}
	arguments := append(texts("x-queue-type", x.queueType), purpose...)
	if x.expires != unlimited {
		arguments = arguments.With("x-expires", frame.IntValue(x.expires))
	}
	if x.messageTTL != unlimited {
		arguments = arguments.With("x-message-ttl", frame.IntValue(x.messageTTL))
	}
	declare := frame.QueueDeclare{Queue: x.queue, Durable: true, Arguments: arguments}
	accepted, err := source.try(declare, frame.IDQueueDeclareOK, nil, frame.PreconditionFailed)
	if err == nil && !accepted {
		// Replacing the queue would lose what waits in it.
		l.warn(fmt.Errorf("source: queue '%s' keeps its earlier arguments until it is deleted", x.queue))
		_, err = source.ensureQueue(declare)
	}
	return err
}

func (x *federatedExchange) replaceGate(l *link, source *peer, crossing catalog.Crossing) (*mirror, error) {
	mirrorOn := func(suffix string) *mirror {
		return &mirror{
			catalog: l.broker.Catalog, local: x.local, crossing: crossing, upstream: source.site(),
			exchange: l.UpstreamName, gate: x.queue + suffix, origin: l.VHost + ":" + l.Name + suffix,
		}
	}
	next, old := mirrorOn(gateA), mirrorOn(gateB)
	hasA, err := source.hasExchange(next.gate)
	if err != nil {
		return nil, err
	}
	if hasA {
		next, old = old, next
		// If a switch was cut short, either gate may be the complete one.
		hasBoth, err := source.hasExchange(next.gate)
		if hasBoth {
			err = old.takeOver(source, next.gate)
		}
		if err != nil {
			return nil, err
		}
	}
	if err := x.declareGate(source, next.gate, crossing); err != nil {
		return nil, err
	}
	return next, next.takeOver(source, old.gate)
}

func (x *federatedExchange) declareGate(source *peer, name string, crossing catalog.Crossing) error {
	declare := frame.ExchangeDeclare{
		Exchange: name, Type: catalog.TypeFederationUpstream, Durable: true, AutoDelete: true, Internal: true,
		Arguments: append(crossing.Arguments(), purpose...),
	}
	if x.lacksGateType {
		declare.Type, declare.Arguments = "fanout", purpose
	}
	err := source.Call(channel, declare, frame.IDExchangeDeclareOK, nil)
	if err != nil {
		// A RabbitMQ without the plugin refuses the type, and before 4.0 closes the connection too.
		x.lacksGateType = !x.lacksGateType && (isCode(err, frame.PreconditionFailed) || isCode(err, frame.CommandInvalid))
		return err
	}
	return source.Call(channel, frame.QueueBind{Queue: x.queue, Exchange: name}, frame.IDQueueBindOK, nil)
}

// retire deletes the upstream queue, which takes its gate with it. Another node may have made it.
func (x *federatedExchange) retire(ctx context.Context, l *link) {
	if x.cleanupMode == "never" {
		return
	}
	source, err := l.source.dial(ctx, l.broker, l.state)
	if err == nil {
		err = source.setUp(ctx, func() error {
			defer source.Close()
			queue := cmp.Or(x.queue, upstreamQueue(l, source))
			if len(queue) > frame.MaxShortString {
				return nil // so it was never made
			}
			return source.Call(channel, frame.QueueDelete{Queue: queue}, frame.IDQueueDeleteOK, nil)
		})
	}
	if err != nil {
		l.warn(fmt.Errorf("cannot delete the upstream queue: %w", err))
	}
}
