package node_test

import (
	"context"
	"flag"
	"math/rand/v2"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"leveret.example/leveret/perf/process"
)

var (
	kills    = flag.Int("kills", 4, "how often the kill test kills the broker under load")
	killSeed = flag.Uint64("kill-seed", 1, "the seed of the kill test")
)

const (
	maxUnconfirmed      = 200
	maxConfirmsPerRound = 1500
)

// killQueues all get every message. Those that pass theirs on do so at the moment of the kill.
var killQueues = map[string]amqp.Table{
	"kept": nil, "worked": nil, "quorum": {"x-queue-type": "quorum"},
	"expiring":    deadLettersTo("expired", amqp.Table{"x-message-ttl": 5}),
	"overflowing": deadLettersTo("overflowed", amqp.Table{"x-max-length": 0}),
}

// ledger is what the clients know. Publishing and consuming each write their own part.
type ledger struct {
	t         *testing.T
	confirmed []bool       // by number
	seen      map[int]bool // by the consumer of "worked"
	acked     map[int]bool
}

func newLedger(t *testing.T) *ledger {
	return &ledger{t: t, seen: map[int]bool{}, acked: map[int]bool{}}
}

func TestNoConfirmedMessageIsLostToKills(t *testing.T) {
	t.Parallel()
	random, data := rand.New(rand.NewPCG(*killSeed, 0)), t.TempDir()
	anyLine := func() []string { return serveLine(t, data, "--shards", strconv.Itoa(1+random.IntN(3))) }
	book := newLedger(t)
	for round := range *kills {
		child := spawn(t, anyLine()...)
		if round == 0 {
			declareKillQueues(connect(t, child.AMQP))
		}
		book.runUntil(child.AMQP, 1+random.IntN(maxConfirmsPerRound), func() error { return kill(child) })
		killWhileStarting(anyLine(), time.Duration(random.IntN(30))*time.Millisecond)
	}

	book.auditAll(connect(t, spawn(t, anyLine()...).AMQP))
	t.Logf("%d kills under load, %d publishes, %d of them acked by the consumer", *kills, len(book.confirmed), len(book.acked))
}

func (l *ledger) auditAll(c *client) {
	last := len(l.confirmed)
	l.confirmed = append(l.confirmed, true)
	c.publish("amq.fanout", "", []int{last}, small)
	for _, queue := range []string{"kept", "quorum", "worked", "expired", "overflowed"} {
		l.audit(c, queue, last)
	}
}

func declareKillQueues(c *client) {
	c.declare("expired", nil)
	c.declare("overflowed", nil)
	for queue, arguments := range killQueues {
		c.declare(queue, arguments)
		check(c.t, c.QueueBind(queue, "", "amq.fanout", false, nil))
	}
}

// kill returns how the child ended.
func kill(child *process.Child) error {
	_ = syscall.Kill(child.PID(), syscall.SIGKILL)
	return child.Stop() // waits for it
}

func killWhileStarting(line []string, after time.Duration) {
	ctx, cancel := context.WithTimeout(context.Background(), after)
	defer cancel()
	if child, err := process.Start(ctx, nil, line[0], line[1:]...); err == nil { // else Start has killed it
		_ = kill(child)
	}
}

// runUntil loads a broker, and in the midst of that calls end, which returns how the broker ended.
func (l *ledger) runUntil(address string, confirmsWanted int, end func() error) {
	publisher, consumer := connect(l.t, address), connect(l.t, address)
	check(l.t, consumer.Qos(50, 0, false))
	deliveries, err := consumer.Consume("worked", "", false, false, false, false, nil)
	check(l.t, err)
	var clients sync.WaitGroup
	clients.Go(func() { l.work(deliveries) })

	first, window := len(l.confirmed), make(chan *amqp.DeferredConfirmation, maxUnconfirmed)
	clients.Go(func() {
		defer close(window)
		for n := first; ; n++ {
			confirm, err := publisher.PublishWithDeferredConfirm("amq.fanout", "", false, false, persistent(16+n*n%3000)(n))
			if window <- confirm; err != nil { // it may have been sent all the same
				return
			}
		}
	})
	for confirm := range window {
		if confirm != nil {
			await(l.t, "a confirm", confirm.Done())
		}
		acked := confirm != nil && confirm.Acked()
		l.confirmed = append(l.confirmed, acked)
		if count := len(l.confirmed) - first; count == confirmsWanted {
			_ = end()
		} else if count < confirmsWanted && !acked {
			l.t.Fatalf("a publish failed before the kill: %v", end())
		}
	}
	clients.Wait()
}

// work acks most messages. The few others must come back after each kill.
func (l *ledger) work(deliveries <-chan amqp.Delivery) {
	previous := -1
	for d := range deliveries {
		n := numberOf(d)
		if n <= previous || l.seen[n] && !d.Redelivered {
			l.t.Errorf("message %d came after %d; seen before: %t, marked: %t", n, previous, l.seen[n], d.Redelivered)
		}
		if n%100 != 0 || l.seen[n] {
			l.acked[n] = true
			_ = d.Ack(false) // the broker may be dead
		}
		previous, l.seen[n] = n, true
	}
}

// audit drains a queue up to the last message. Only dead letters may repeat, and so be out of order.
func (l *ledger) audit(c *client, queue string, last int) {
	_, direct := killQueues[queue]
	deliveries, err := c.Consume(queue, "", true, false, false, false, nil)
	check(l.t, err)
	found := map[int]bool{}
	for previous := -1; previous != last; {
		n := numberOf(await(l.t, "a message of "+queue, deliveries))
		if n < 0 || n > last || direct && n <= previous {
			l.t.Fatalf("%s: message %d came after %d", queue, n, previous)
		}
		previous, found[n] = n, true
	}
	for n, confirmed := range l.confirmed {
		if confirmed && !found[n] && (queue != "worked" || !l.acked[n]) {
			l.t.Fatalf("%s lost the confirmed message %d", queue, n)
		}
	}
}
