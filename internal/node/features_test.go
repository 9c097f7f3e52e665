package node_test

import (
	"slices"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"leveret.example/leveret/internal/node"
)

// deadLettersTo adds to a queue's arguments.
func deadLettersTo(queue string, arguments amqp.Table) amqp.Table {
	arguments["x-dead-letter-exchange"], arguments["x-dead-letter-routing-key"] = "", queue
	return arguments
}

func diedOf(t *testing.T, reason string) func(amqp.Delivery) {
	return func(d amqp.Delivery) {
		deaths, _ := d.Headers["x-death"].([]any)
		if len(deaths) != 1 || deaths[0].(amqp.Table)["reason"] != reason {
			t.Fatalf("message %d has the headers %v", numberOf(d), d.Headers)
		}
	}
}

func TestTimeToLiveRunsOnWhileTheBrokerIsDown(t *testing.T) {
	t.Parallel()
	const ttl = time.Second
	b := start(t, node.Config{})
	c := b.connect()
	c.declare("dead", nil)
	c.declare("brief", deadLettersTo("dead", amqp.Table{"x-message-ttl": ttl.Milliseconds()}))
	c.declare("lasting", amqp.Table{"x-message-ttl": time.Hour.Milliseconds()})
	c.publish("", "brief", span(0, 50), small)
	c.publish("", "lasting", span(0, 50), small.with(func(n int, m *amqp.Publishing) {
		if n < 20 {
			m.Expiration = "1000"
		}
	}))
	expired := time.After(ttl + 10*time.Millisecond)
	b.stop()
	<-expired
	check(t, b.start())

	c = b.connect()
	if d, found, err := c.Get("brief", true); found || err != nil {
		t.Fatalf("got the expired message %d: %v", numberOf(d), err)
	}
	c.awaitDepth("lasting", 30)
	c.awaitDepth("dead", 50)
	c.drain("lasting", span(20, 50))
	c.drain("dead", span(0, 50), diedOf(t, "expired"))
}

func TestABacklogOnDiskIsDeadLetteredWholeAndInOrder(t *testing.T) {
	t.Parallel()
	b := start(t, node.Config{})
	c := b.connect()
	c.declare("dead", nil)
	c.declare("q", deadLettersTo("dead", amqp.Table{}))
	c.publish("", "q", []int{0}, small) // it does not expire, and only the head of a queue can
	c.publish("", "q", backlog[1:], bulky.with(func(_ int, m *amqp.Publishing) { m.Expiration = "1" }))
	c = b.restart()
	c.ack(c.get("q", 0))
	c.awaitDepth("dead", backlogCount-1)
	c = b.restart()
	c.expectDepth("q", 0)
	c.drain("dead", backlog[1:], diedOf(t, "expired"))
}

func TestLimitsCountWhatWasQueuedBeforeARestart(t *testing.T) {
	t.Parallel()
	const limit, extra = backlogCount / 2, 100
	for name, value := range map[string]int{"x-max-length": limit, "x-max-length-bytes": limit * bulkySize} {
		t.Run(name, func(t *testing.T) {
			b := start(t, node.Config{})
			c := b.connect()
			c.declare("dead", nil)
			c.declare("dropping", deadLettersTo("dead", amqp.Table{name: value}))
			c.declare("refusing", amqp.Table{name: value, "x-overflow": "reject-publish"})
			c.publish("", "dropping", span(0, limit), bulky)
			c.publish("", "refusing", span(0, limit), bulky)

			c = b.restart()
			if c.send("", "refusing", bulky(limit)).Wait() {
				t.Fatal("a full queue took a message")
			}
			c.publish("", "dropping", span(limit, limit+extra), bulky)
			c.awaitDepth("dead", extra)

			c = b.restart()
			c.drain("dead", span(0, extra), diedOf(t, "maxlen"))
			c.drain("dropping", span(extra, limit+extra))
			c.drain("refusing", span(0, limit))
		})
	}
}

func TestPrioritiesHoldOnDiskAndAcrossARestart(t *testing.T) {
	t.Parallel()
	const levels = 5
	b := start(t, node.Config{})
	c := b.connect()
	c.declare("q", amqp.Table{"x-max-priority": levels - 1})
	ranked := bulky.with(func(n int, m *amqp.Publishing) { m.Priority = uint8(n % levels) })
	c.publish("", "q", backlog[:backlogCount-100], ranked)
	c.get("q", levels-1) // it returns to its place
	c = b.restart()
	c.publish("", "q", backlog[backlogCount-100:], ranked)
	c.drain("q", slices.SortedStableFunc(slices.Values(backlog), func(a, b int) int { return b%levels - a%levels }))
}

func TestAQuorumQueueCountsDeliveriesAcrossRestarts(t *testing.T) {
	t.Parallel()
	const limit = 3
	b := start(t, node.Config{})
	c := b.connect()
	c.declare("dead", nil)
	c.declare("q", deadLettersTo("dead", amqp.Table{"x-queue-type": "quorum", "x-delivery-limit": limit}))
	c.publish("", "q", []int{0}, small.with(transientIf(always))) // a quorum queue keeps it all the same
	for attempt := range int64(limit + 1) {
		d := c.get("q", 0)
		if count, _ := d.Headers["x-delivery-count"].(int64); count != attempt {
			t.Fatalf("attempt %d has the headers %v", attempt, d.Headers)
		}
		check(t, d.Reject(true))
		if attempt < limit {
			c.awaitDepth("q", 1)
			c = b.restart()
		}
	}
	c.awaitDepth("dead", 1)
	c.drain("dead", []int{0}, diedOf(t, "delivery_limit"))
	b.restart().expectDepth("q", 0)
}

func TestACleanStopRepeatsNothingThatWasChangingQueues(t *testing.T) {
	t.Parallel()
	all := span(0, 500)
	b := start(t, node.Config{})
	c := b.connect()
	c.declare("quorum", amqp.Table{"x-queue-type": "quorum"})
	c.declare("dead", nil)
	c.declare("expiring", deadLettersTo("dead", amqp.Table{"x-message-ttl": 0}))
	c.publish("", "quorum", all, small)
	c.receive("quorum", len(all), 0, c.inOrder(all)) // the stop returns them
	c.publish("", "expiring", all, bulky)

	b.restart()
	c = b.restart()
	c.drain("quorum", all)
	eventually(t, "the dead letters", func() bool { return c.depth("dead") >= len(all) })
	c.drain("dead", all)
}

func TestDelayedMessagesWaitOutARestart(t *testing.T) {
	const delay = 2 * time.Second
	b := start(t, node.Config{})
	c := b.connect()
	expectSmallHeap := watchHeap(t)
	check(t, c.ExchangeDeclare("later", "x-delayed-message", true, false, false, false, amqp.Table{"x-delayed-type": "fanout"}))
	c.declare("q", nil)
	check(t, c.QueueBind("q", "", "later", false, nil))
	after := func(delay time.Duration) func(int, *amqp.Publishing) {
		return func(_ int, m *amqp.Publishing) { m.Headers = amqp.Table{"x-delay": delay.Milliseconds()} }
	}
	c.publish("later", "", backlog, bulky.with(after(time.Hour)))
	expectSmallHeap()
	due := time.Now().Add(delay - 5*time.Millisecond)
	c.publish("later", "", span(0, 50), small.with(after(delay)))

	c = b.restart()
	c.receive("q", 50, 100, c.inOrder(span(0, 50), c.ack, func(d amqp.Delivery) {
		if early := time.Until(due); early > 0 || len(d.Body) == bulkySize {
			t.Fatalf("a message of %d bytes came, %v before the first were due", len(d.Body), early)
		}
	}))
	c.expectDepth("q", 0)
}
