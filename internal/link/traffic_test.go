package link_test

import (
	"bytes"
	"net"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// queue declares a durable queue, and binds it to amq.topic by any keys.
func (s *site) queue(name string, arguments amqp.Table, keys ...string) {
	_, err := s.QueueDeclare(name, true, false, false, false, arguments)
	must(s.t, err)
	for _, key := range keys {
		must(s.t, s.QueueBind(name, key, "amq.topic", false, nil))
	}
}

func (s *site) depth(queue string) int {
	q, err := s.QueueDeclarePassive(queue, true, false, false, false, nil)
	must(s.t, err)
	return q.Messages
}

func (s *site) awaitDepth(queue string, want int) {
	s.t.Helper()
	eventually(s.t, queue+" holds "+strconv.Itoa(want), func() bool { return s.depth(queue) == want })
}

// send returns once all are confirmed.
func (s *site) send(exchange, key string, messages ...amqp.Publishing) {
	s.t.Helper()
	var confirms []*amqp.DeferredConfirmation
	for _, m := range messages {
		confirm, err := s.PublishWithDeferredConfirm(exchange, key, false, false, m)
		must(s.t, err)
		confirms = append(confirms, confirm)
	}
	for _, confirm := range confirms {
		if !confirm.Wait() {
			s.t.Fatal("a publish was refused")
		}
	}
}

func text(body string) amqp.Publishing {
	return amqp.Publishing{Body: []byte(body), DeliveryMode: amqp.Persistent}
}

func numbered(count int) (messages []amqp.Publishing) {
	for i := range count {
		messages = append(messages, text(strconv.Itoa(i)))
	}
	return messages
}

func (s *site) next(queue string) (m amqp.Delivery) {
	s.t.Helper()
	eventually(s.t, "a message is in "+queue, func() (found bool) {
		var err error
		m, found, err = s.Get(queue, true)
		must(s.t, err)
		return found
	})
	return m
}

// receiveAll returns once each of the numbered messages has come, and tells how many came again.
func (s *site) receiveAll(queue string, count int) (repeats int) {
	s.t.Helper()
	ch := s.open()
	defer ch.Close()
	deliveries, err := ch.Consume(queue, "", true, false, false, false, nil)
	must(s.t, err)
	for seen, deadline := map[string]bool{}, time.After(patience); len(seen) < count; {
		select {
		case m, open := <-deliveries:
			if !open {
				s.t.Fatal("the consumer was closed")
			} else if seen[string(m.Body)] {
				repeats++
			}
			seen[string(m.Body)] = true
		case <-deadline:
			s.t.Fatalf("only %d of %d messages came: %v %v", len(seen), count, s.links("shovels"), s.links("federation-links"))
		}
	}
	return repeats
}

// awaitRouting publishes probes to amq.topic until the key is routed, or is not.
func (s *site) awaitRouting(key string, want bool) {
	s.t.Helper()
	ch := s.open()
	must(s.t, ch.Confirm(false))
	returns := ch.NotifyReturn(make(chan amqp.Return, 1))
	eventually(s.t, "the binding of "+key+" has changed", func() bool {
		confirm, err := ch.PublishWithDeferredConfirm("amq.topic", key, true, false, text("probe"))
		must(s.t, err)
		if confirm.Wait(); len(returns) == 0 {
			return want
		}
		<-returns
		return !want
	})
}

// nextReal takes from queue "q", and skips the probes.
func (s *site) nextReal() amqp.Delivery {
	s.t.Helper()
	for {
		if m := s.next("q"); string(m.Body) != "probe" {
			return m
		}
	}
}

// proxy passes bytes on, after a delay in each direction.
type proxy struct {
	address string
	delay   time.Duration
	budget  atomic.Int64 // bytes in one direction before it cuts a connection; zero for no limit
	cuts    atomic.Int64

	lock    sync.Mutex
	target  string // empty to refuse connections
	sockets []net.Conn
	seen    []byte // the first megabyte
}

func startProxy(t testing.TB, target string, roundTrip time.Duration) *proxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	p := &proxy{address: listener.Addr().String(), target: target, delay: roundTrip / 2}
	t.Cleanup(func() {
		listener.Close()
		p.redirect("")
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			p.join(client)
		}
	}()
	return p
}

func (p *proxy) join(client net.Conn) {
	p.lock.Lock()
	defer p.lock.Unlock()
	server, err := net.Dial("tcp", p.target)
	if err != nil {
		client.Close()
		return
	}
	p.sockets = append(p.sockets, client, server)
	go p.pass(client, server)
	go p.pass(server, client)
}

// redirect cuts every connection.
func (p *proxy) redirect(target string) {
	p.lock.Lock()
	defer p.lock.Unlock()
	for _, socket := range p.sockets {
		socket.Close()
	}
	p.target, p.sockets = target, nil
}

func (p *proxy) carried(text string) int {
	p.lock.Lock()
	defer p.lock.Unlock()
	return bytes.Count(p.seen, []byte(text))
}

func (p *proxy) pass(from, to net.Conn) {
	type piece struct {
		data []byte
		due  time.Time
	}
	pieces := make(chan piece, 4096)
	defer close(pieces)
	go func() {
		defer to.Close()
		for next := range pieces {
			time.Sleep(time.Until(next.due))
			_, _ = to.Write(next.data)
		}
	}()
	for buffer, passed := make([]byte, 16<<10), int64(0); ; {
		n, err := from.Read(buffer)
		if passed += int64(n); err != nil {
			return
		}
		if budget := p.budget.Load(); budget > 0 && passed > budget {
			pieces <- piece{data: bytes.Clone(buffer[:n/2])}
			p.cuts.Add(1)
			return
		}
		p.lock.Lock()
		p.seen = append(p.seen, buffer[:min(n, 1<<20-len(p.seen))]...)
		p.lock.Unlock()
		pieces <- piece{bytes.Clone(buffer[:n]), time.Now().Add(p.delay)}
	}
}
