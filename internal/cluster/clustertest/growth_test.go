package clustertest

import (
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

// fill stores one of each thing that a cluster has to keep, and expectFilled finds them.
func (n *node) fill() {
	t, c := n.t, n.connect()
	n.put("vhosts/shop", nil)
	n.put("users/ann", object{"password": "hers", "tags": ""})
	n.put("permissions/shop/ann", object{"configure": ".*", "write": ".*", "read": ".*"})

	c.declare("plain", nil)
	check(t, c.QueueBind("plain", "a.#", "amq.topic", false, nil))
	c.publish("amq.topic", "a.b", span(0, 30), small)
	check(t, c.receive(c.consume("plain"), span(0, 10)...).Ack(true))
	check(t, c.Close())
	c.openChannel()

	c.declare("priorities", amqp.Table{"x-max-priority": 2})
	c.publish("", "priorities", span(0, 6), ranked)

	c.declare("quorum", amqp.Table{"x-queue-type": "quorum"})
	c.publish("", "quorum", span(0, 2), small)
	d, _, _ := c.Get("quorum", false)
	check(t, d.Reject(true))
	c.awaitDepth("quorum", 2)

	c.declare("delayed", nil)
	check(t, c.ExchangeDeclare("later", "x-delayed-message", true, false, false, false, amqp.Table{"x-delayed-type": "fanout"}))
	check(t, c.QueueBind("delayed", "", "later", false, nil))
	c.publish("later", "", []int{0}, small.with(func(_ int, m *amqp.Publishing) { m.Headers = amqp.Table{"x-delay": 3000} }))
}

func (n *node) expectFilled() {
	t, c := n.t, n.connect()
	_, err := n.dial("ann:hers", "shop")
	check(t, err)
	c.publish("amq.topic", "a.c", []int{30}, small)
	c.drain("plain", span(10, 31))
	c.drain("priorities", []int{2, 5, 1, 4, 0, 3})
	deliveries := c.consume("quorum")
	expect(t, "the delivery count", c.receive(deliveries, 0).Headers["x-delivery-count"], any(int64(1)))
	c.receive(deliveries, 1)
	c.receive(c.consume("delayed"), 0)
}

func TestASingleNodeGrowsIntoAClusterThatOutlivesIt(t *testing.T) {
	t.Parallel()
	c := prepare(t, 3, options{})
	first := c.nodes[1] // not the one that would found an empty cluster
	first.peers = ""
	first.start()
	client := first.connect()
	client.declare("backlog", nil)
	client.publish("", "backlog", span(0, 300), sized(64<<10))
	first.fill()
	first.stop()

	first.peers = c.peersOf(first)
	startAll(c.nodes...)
	first.awaitReplicasOn(c.nodes...)
	first.awaitLeaders(c.nodes...)
	first.kill()
	c.nodes[0].connect().drain("backlog", span(0, 300))
	c.nodes[2].expectFilled()
}
