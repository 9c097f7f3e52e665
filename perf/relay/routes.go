package relay

import (
	"fmt"
	"slices"
	"sync"

	"leveret.example/leveret/frame"
)

type consumer struct {
	channel *channel
	tag     string
}

type queue struct {
	consumers []consumer
	turn      int
}

type binding struct{ queue, key string }

type exchange struct {
	fanout   bool
	bindings []binding
}

// routes is all that connections share. Its lock is taken once per run, and never across a write.
type routes struct {
	mutex     sync.Mutex
	queues    map[string]*queue
	exchanges map[string]*exchange
	names     int
}

func newRoutes() *routes {
	return &routes{
		queues:    map[string]*queue{},
		exchanges: map[string]*exchange{"amq.direct": {}, "amq.fanout": {fanout: true}},
	}
}

// appendConsumers appends, for each queue that the publish reaches, the consumer whose turn it is.
func (r *routes) appendConsumers(dst []consumer, publish frame.BasicPublish) []consumer {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if len(publish.Exchange) == 0 {
		return r.queues[string(publish.RoutingKey)].appendNext(dst)
	}
	if e := r.exchanges[string(publish.Exchange)]; e != nil {
		for _, b := range e.bindings {
			if e.fanout || b.key == string(publish.RoutingKey) {
				dst = r.queues[b.queue].appendNext(dst)
			}
		}
	}
	return dst
}

func (q *queue) appendNext(dst []consumer) []consumer {
	if q == nil || len(q.consumers) == 0 {
		return dst
	}
	q.turn++
	return append(dst, q.consumers[q.turn%len(q.consumers)])
}

func (r *routes) removeConsumers(which func(consumer) bool) {
	for _, q := range r.queues {
		q.consumers = slices.DeleteFunc(q.consumers, which)
	}
}

func (r *routes) orGeneratedName(name string) string {
	if name != "" {
		return name
	}
	r.names++
	return fmt.Sprintf("amq.gen-%d", r.names)
}

func (r *routes) declareExchange(m *frame.ExchangeDeclare) error {
	switch {
	case r.exchanges[m.Exchange] != nil:
	case m.Passive:
		return frame.Errorf(frame.NotFound, "no exchange '%s'", m.Exchange)
	case m.Type != "direct" && m.Type != "fanout":
		return frame.Errorf(frame.NotImplemented, "the relay has no %s exchange", m.Type)
	default:
		r.exchanges[m.Exchange] = &exchange{fanout: m.Type == "fanout"}
	}
	return nil
}

func (r *routes) declareQueue(m *frame.QueueDeclare) (frame.Method, error) {
	name := r.orGeneratedName(m.Queue)
	if r.queues[name] == nil {
		if m.Passive {
			return nil, frame.Errorf(frame.NotFound, "no queue '%s'", name)
		}
		r.queues[name] = &queue{}
	}
	return frame.QueueDeclareOK{Queue: name, ConsumerCount: uint32(len(r.queues[name].consumers))}, nil
}

func (r *routes) deleteQueue(name string) {
	delete(r.queues, name)
	for _, e := range r.exchanges {
		e.bindings = slices.DeleteFunc(e.bindings, func(b binding) bool { return b.queue == name })
	}
}

func (r *routes) setBinding(exchangeName string, b binding, bound bool) error {
	e := r.exchanges[exchangeName]
	if e == nil {
		return frame.Errorf(frame.NotFound, "no exchange '%s'", exchangeName)
	}
	if e.fanout {
		b.key = "" // so that a queue bound twice still gets one copy
	}
	e.bindings = slices.DeleteFunc(e.bindings, func(other binding) bool { return other == b })
	if bound {
		e.bindings = append(e.bindings, b)
	}
	return nil
}

func (r *routes) consume(ch *channel, m *frame.BasicConsume) (frame.Method, error) {
	q := r.queues[m.Queue]
	if q == nil {
		return nil, frame.Errorf(frame.NotFound, "no queue '%s'", m.Queue)
	}
	tag := r.orGeneratedName(m.ConsumerTag)
	q.consumers = append(q.consumers, consumer{ch, tag})
	return frame.BasicConsumeOK{ConsumerTag: tag}, nil
}
