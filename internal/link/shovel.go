package link

import (
	"context"
	"slices"
	"strings"
	"time"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/internal/catalog"
)

// shovel is the route from a queue or an exchange to a queue or an exchange.
type shovel struct {
	transfer
	parameter                *catalog.Parameter
	from, to                 side
	consumerArguments        frame.Table
	addsTrail, addsTimestamp bool
	overrides                []override
	deleteAfter              int64
	goal                     int64 // the link's count of messages at which queue-length is reached
}

func (s *shovel) details() map[string]string {
	details := map[string]string{"src_protocol": "amqp091", "dest_protocol": "amqp091"}
	for pair := range slices.Chunk(append(s.from.names("src-"), s.to.names("dest-")...), 2) {
		details[strings.ReplaceAll(pair[0], "-", "_")] = pair[1]
	}
	return details
}

func (s *side) ensureQueue(p *peer) (ready int64, err error) {
	return p.ensureQueue(frame.QueueDeclare{Queue: s.queue, Passive: s.predeclared, Durable: true, Arguments: s.arguments})
}

func (s *shovel) prepare(destination *peer) (err error) {
	if s.to.queue != "" {
		_, err = s.to.ensureQueue(destination)
	} else if s.to.exchange != "" {
		// A user who may only write is refused the look, and finds out by publishing.
		look := frame.ExchangeDeclare{Exchange: s.to.exchange, Passive: true}
		_, err = destination.try(look, frame.IDExchangeDeclareOK, nil, frame.AccessRefused)
	}
	return err
}

func (s *shovel) subscribe(l *link, source, destination *peer) (f *feed, err error) {
	f = &feed{
		consume: frame.BasicConsume{Queue: s.from.queue, ConsumerTag: "shovel", Arguments: s.consumerArguments},
		address: s.addresser(l.broker.ClusterName, source, destination), ifUnroutable: holdIt, quota: unlimited,
	}
	if s.to.queue != "" {
		f.ifUnroutable = redeclare
	}
	var ready int64
	if s.from.queue != "" {
		ready, err = s.from.ensureQueue(source)
	} else {
		f.consume.Queue, err = s.tapExchange(source)
	}
	switch done := l.forwarded.Load(); s.deleteAfter {
	case never:
	case queueLength:
		// The count leaves out what a connection that has just died still holds.
		s.goal = max(s.goal, done+ready)
		f.quota = s.goal - done
	default:
		f.quota = max(0, s.deleteAfter-done)
	}
	return f, err
}

func (s *shovel) tapExchange(source *peer) (queue string, err error) {
	var declared frame.QueueDeclareOK
	if err := source.Call(channel, frame.QueueDeclare{Exclusive: true}, frame.IDQueueDeclareOK, &declared); err != nil {
		return "", err
	}
	bind := frame.QueueBind{Queue: declared.Queue, Exchange: s.from.exchange, RoutingKey: s.from.key}
	return declared.Queue, source.Call(channel, bind, frame.IDQueueBindOK, nil)
}

func (s *shovel) addresser(cluster string, source, destination *peer) func(*envelope) bool {
	to := s.to
	if to.queue != "" {
		to.key, to.hasExchange, to.hasKey = to.queue, true, true
	}
	exchange, key := []byte(to.exchange), []byte(to.key)
	trailEntry := texts(slices.Concat([]string{
		"shovelled-by", cluster, "shovel-type", "dynamic", "shovel-name", s.parameter.Name, "shovel-vhost", s.parameter.VHost,
		"src-uri", source.uri.Anonymous(), "dest-uri", destination.uri.Anonymous(),
	}, s.from.names("src-"), s.to.names("dest-"))...)
	return func(e *envelope) bool {
		if to.hasExchange {
			e.exchange = exchange
		}
		if to.hasKey {
			e.key = key
		}
		for _, o := range s.overrides {
			e.set(o.property, o.value)
		}
		if s.addsTimestamp {
			e.set(frame.Headers, e.properties.Headers().Set("x-shovelled-timestamp", frame.IntValue(time.Now().Unix())))
		}
		if s.addsTrail {
			e.record(e.properties.Headers(), "x-shovelled", trailEntry)
		}
		return true
	}
}

// retire deletes a shovel that has met its quota, unless it has been replaced or deleted already.
func (s *shovel) retire(_ context.Context, l *link) {
	c := l.broker.Catalog
	if v := c.VHost(l.VHost); v == nil || v.Parameter(ShovelComponent, l.Name) != s.parameter {
		return
	}
	l.logger.Info("shovel finished", "messages", l.forwarded.Load())
	if err := c.Do(&catalog.SetParameter{Parameter: *s.parameter, Remove: true}); err != nil {
		l.fail(err)
	}
}
