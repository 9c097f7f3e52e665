package clustertest

import (
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

// Each case sets up a queue of its own name that the first node leads, and goes on after that node's death.
var acrossAFailover = map[string]func(c, other *client, queue string) (after func()){
	"unacked messages stay with their consumer": func(c, other *client, queue string) func() {
		c.publish("", queue, span(0, 5), small)
		check(c.t, c.Qos(3, 0, false))
		deliveries := c.consume(queue)
		last := c.receive(deliveries, 0, 1, 2)
		return func() {
			expect(c.t, "ready", c.depth(queue), 2)
			expectNothing(c.t, "a delivery beyond the prefetch", deliveries)
			check(c.t, last.Ack(true))
			c.receive(deliveries, 3, 4)
			check(c.t, c.Close())
			other.drain(queue, []int{3, 4})
		}
	},
	"a get can be acked or returned": func(c, _ *client, queue string) func() {
		c.publish("", queue, span(0, 3), small)
		first, _, _ := c.Get(queue, false)
		second, _, _ := c.Get(queue, false)
		return func() {
			check(c.t, first.Nack(false, true))
			check(c.t, second.Ack(false))
			c.drain(queue, []int{0, 2})
		}
	},
	"priorities": func(c, other *client, queue string) func() {
		c.publish("", queue, span(0, 3), ranked)
		return func() {
			c.publish("", queue, span(3, 6), ranked)
			other.drain(queue, []int{2, 5, 1, 4, 0, 3})
		}
	},
	"a transaction": func(c, _ *client, queue string) func() {
		c.publish("", queue, []int{0}, small)
		tx := c.plainChannel()
		check(c.t, tx.Tx())
		d, _, _ := tx.Get(queue, false)
		check(c.t, d.Ack(false))
		check(c.t, tx.Publish("", queue, false, false, small(1)))
		return func() {
			check(c.t, tx.Publish("", queue, false, false, small(2)))
			check(c.t, tx.TxCommit())
			check(c.t, tx.Close())
			c.drain(queue, []int{1, 2})
		}
	},
	"global prefetch": func(c, _ *client, queue string) func() {
		c.declareHere("spare", nil)
		c.publish("", queue, span(0, 2), small)
		check(c.t, c.Qos(2, 0, true))
		last, spare := c.receive(c.consume(queue), 0, 1), c.consume("spare")
		return func() {
			c.publish("", "spare", span(2, 5), small)
			expect(c.t, "ready", c.depth(queue), 0)
			expectNothing(c.t, "a delivery beyond the prefetch", spare)
			check(c.t, last.Ack(true))
			c.receive(spare, 2, 3)
			expectNothing(c.t, "a delivery beyond the prefetch", spare)
		}
	},
	"a single active consumer": func(c, other *client, queue string) func() {
		active := c.consume(queue)
		waiting := c.sibling().consume(queue)
		other.publish("", queue, []int{0}, small)
		c.receive(active, 0)
		return func() {
			other.publish("", queue, span(1, 4), small)
			c.receive(active, 1, 2, 3)
			check(c.t, c.Close())
			c.receive(waiting, 0, 1, 2, 3)
		}
	},
	"dead letters": func(c, other *client, queue string) func() {
		c.declareHere("dead", nil)
		c.publish("", queue, []int{0}, small)
		d, _, _ := c.Get(queue, false)
		return func() {
			expect(c.t, "ready", c.depth(queue), 0)
			check(c.t, d.Reject(false))
			other.awaitDepth("dead", 1)
			c.publish("", queue, []int{1}, small.with(func(_ int, m *amqp.Publishing) { m.Expiration = "1" }))
			other.awaitDepth("dead", 2)
			other.drain("dead", []int{0, 1})
		}
	},
	"a quorum queue's delivery count": func(c, _ *client, queue string) func() {
		c.publish("", queue, []int{0}, small)
		d, _, _ := c.Get(queue, false)
		check(c.t, d.Reject(true))
		c.awaitDepth(queue, 1)
		return func() {
			d := c.receive(c.consume(queue), 0)
			expect(c.t, "the count", d.Headers["x-delivery-count"], any(int64(1)))
		}
	},
	"a length limit": func(c, other *client, queue string) func() {
		c.publish("", queue, span(0, 2), small)
		return func() {
			expect(c.t, "taken beyond the limit", c.acked(c.send("", queue, small(2))), false)
			other.drain(queue, span(0, 2))
		}
	},
}

var failoverArguments = map[string]amqp.Table{
	"priorities":                      {"x-max-priority": 2},
	"a single active consumer":        {"x-single-active-consumer": true},
	"dead letters":                    {"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "dead"},
	"a quorum queue's delivery count": {"x-queue-type": "quorum"},
	"a length limit":                  {"x-max-length": 2, "x-overflow": "reject-publish"},
}

func TestQueuesKeepTheirBehaviourAcrossAFailover(t *testing.T) {
	t.Parallel()
	_, n1, n2, n3 := start(t, options{})
	owner, rest := n1.connect(), map[string]func(*testing.T){}
	for name := range acrossAFailover {
		owner.declareHere(name, failoverArguments[name])
	}
	n1.awaitLeaders(n1)
	for name, before := range acrossAFailover {
		c, other := n2.connect(), n3.connect()
		after := before(c, other, name)
		rest[name] = func(t *testing.T) {
			c.t, other.t = t, t
			after()
		}
	}
	n1.kill()
	for name, after := range rest {
		t.Run(name, after)
	}
}
