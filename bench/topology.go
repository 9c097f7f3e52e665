package bench

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/internal/amqpclient"
)

// topology keeps the plan's exchange, queues and bindings on the broker, over a connection of
// its own, and remembers which of them the run created.
type topology struct {
	*plan

	mu              sync.Mutex
	control         caller
	exchangeExisted bool
	surveyed        bool
	declaredAt      micros // when the last successful declare began
}

// survey finds out what exists already. Nothing is removed unless it has succeeded.
func (t *topology) survey() error {
	return t.use(func(conn *amqpclient.Conn) (err error) {
		t.exchangeExisted = t.exchange == "" || strings.HasPrefix(t.exchange, "amq.")
		if !t.exchangeExisted && t.exchange != t.prefix {
			probe := frame.ExchangeDeclare{Exchange: t.exchange, Type: t.exchangeType, Passive: true}
			t.exchangeExisted, err = attempt(conn, frame.NotFound, probe, frame.IDExchangeDeclareOK, nil)
		}
		for _, q := range t.queues {
			if err == nil && !q.fresh {
				var state frame.QueueDeclareOK
				state, q.existed, err = inspectQueue(conn, q)
				q.backlog, q.contested = state.MessageCount, state.ConsumerCount > 0
			}
		}
		t.surveyed = err == nil
		return err
	})
}

func (t *topology) use(work func(*amqpclient.Conn) error) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.control.use(work)
}

// attempt makes a call that the broker may refuse with one code, at the cost of the channel.
func attempt(conn *amqpclient.Conn, harmless frame.ReplyCode, request frame.Method, answer frame.MethodID, reply amqpclient.Reply) (done bool, err error) {
	err = conn.Call(channel, request, answer, reply)
	if refusal, ok := errors.AsType[*frame.Exception](err); ok && refusal.Code == harmless {
		return false, conn.OpenChannel(channel)
	}
	return err == nil, err
}

func inspectQueue(conn *amqpclient.Conn, q *queue) (state frame.QueueDeclareOK, exists bool, err error) {
	exists, err = attempt(conn, frame.NotFound, frame.QueueDeclare{Queue: q.name, Passive: true}, frame.IDQueueDeclareOK, &state)
	return state, exists, err
}

// inspect returns how many messages wait in a queue, and whether it has more consumers than the
// run's.
func (t *topology) inspect(q *queue) (depth int64, strangers bool, err error) {
	own := len(q.readers)
	if t.config.Poll {
		own = 0
	}
	err = t.use(func(conn *amqpclient.Conn) error {
		state, _, err := inspectQueue(conn, q)
		depth, strangers = int64(state.MessageCount), int(state.ConsumerCount) > own
		return err
	})
	return depth, strangers, err
}

// declare makes sure of everything, unless that has been done since the given time. So when a
// broker restarts, the first connection to come back does it for all.
func (t *topology) declare(unlessSince micros) error {
	return t.use(func(conn *amqpclient.Conn) error {
		if t.declaredAt > unlessSince {
			return nil
		}
		began := now()
		if err := t.declareExchange(conn); err != nil {
			return fmt.Errorf("declare exchange %q: %w", t.exchange, err)
		}
		for _, q := range slices.Concat(t.queues, t.fronts) {
			if q.existed && t.config.Predeclared {
				continue
			}
			err := conn.Call(channel, t.queueDeclaration(q), frame.IDQueueDeclareOK, nil)
			if q.declared = q.declared || err == nil || transient(err); err != nil {
				return fmt.Errorf("declare queue %q: %w", q.name, err)
			}
		}
		for _, b := range t.bound() {
			bind := frame.QueueBind{Queue: b.queue.name, Exchange: t.exchange, RoutingKey: b.key, Arguments: b.arguments}
			if err := conn.Call(channel, bind, frame.IDQueueBindOK, nil); err != nil {
				return fmt.Errorf("bind queue %q: %w", b.queue.name, err)
			}
		}
		t.declaredAt = began
		return nil
	})
}

func (t *topology) bound() []binding {
	if t.config.SkipBinding {
		return nil
	}
	return t.bindings
}

func (t *topology) declareExchange(conn *amqpclient.Conn) error {
	if t.exchange == "" || strings.HasPrefix(t.exchange, "amq.") || t.exchangeExisted && t.config.Predeclared {
		return nil
	}
	// A named exchange is transient, as PerfTest's is, so that the two can share it.
	durable := t.config.Persistent && t.exchange == t.prefix
	declare := frame.ExchangeDeclare{Exchange: t.exchange, Type: t.exchangeType, Durable: durable}
	return conn.Call(channel, declare, frame.IDExchangeDeclareOK, nil)
}

func (p *plan) queueDeclaration(q *queue) frame.QueueDeclare {
	arguments, _ := frame.TableOf(merged(p.config.QueueArgs, q.arguments)) // Validate has tried it
	return frame.QueueDeclare{Queue: q.name, Durable: p.durable, AutoDelete: p.config.AutoDelete, Arguments: arguments}
}

// refusesTransientQueues is true of RabbitMQ from 4.3, unless they are exclusive.
func refusesTransientQueues(broker string) bool {
	var major, minor int
	_, err := fmt.Sscanf(broker, "RabbitMQ %d.%d", &major, &minor)
	return err == nil && (major > 4 || major == 4 && minor >= 3)
}

func (t *topology) removes(q *queue) bool {
	return q.declared && !q.existed && !q.contested && !t.config.Keep
}

// remove deletes what the run created, unless others have come to use it.
func (t *topology) remove() error {
	if !t.surveyed {
		return nil
	}
	return t.use(func(conn *amqpclient.Conn) error {
		var failed error
		try := func(harmless frame.ReplyCode, request frame.Method, answer frame.MethodID) {
			if failed == nil {
				_, failed = attempt(conn, harmless, request, answer, nil)
			}
		}
		for _, b := range t.bound() {
			// The protocol cannot say whether any other binding was there before.
			if b.queue.existed && (b.fresh || !t.exchangeExisted) {
				unbind := frame.QueueUnbind{Queue: b.queue.name, Exchange: t.exchange, RoutingKey: b.key, Arguments: b.arguments}
				try(frame.NotFound, unbind, frame.IDQueueUnbindOK)
			}
		}
		for _, q := range slices.Concat(t.fronts, t.queues) {
			if t.removes(q) {
				try(frame.NotFound, frame.QueueDelete{Queue: q.name}, frame.IDQueueDeleteOK)
			}
		}
		if !t.exchangeExisted {
			try(frame.PreconditionFailed, frame.ExchangeDelete{Exchange: t.exchange, IfUnused: true}, frame.IDExchangeDeleteOK)
		}
		return failed
	})
}
