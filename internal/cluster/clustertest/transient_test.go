package clustertest

import (
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

const directReplyTo = "amq.rabbitmq.reply-to"

// declareShortLived makes queues that live on the client's node alone.
func (c *client) declareShortLived() {
	c.t.Helper()
	for _, queue := range []string{"transient", "exclusive", "durable and exclusive"} {
		_, err := c.QueueDeclare(queue, queue == "durable and exclusive", false, queue != "transient", false, nil)
		check(c.t, err)
		check(c.t, c.QueueBind(queue, "", "amq.fanout", false, nil))
	}
}

func (c *client) awaitShortLivedGone() {
	c.t.Helper()
	for _, queue := range []string{"transient", "exclusive", "durable and exclusive"} {
		c.awaitGone(queue)
	}
}

func TestTransientQueuesServeEveryNodeAndEndWithTheirOwn(t *testing.T) {
	t.Parallel()
	_, n1, n2, n3 := start(t, options{})
	owner, other := n1.connect(), n2.connect()
	owner.declareShortLived()
	other.publish("amq.fanout", "", span(0, 3), small)
	owner.drain("exclusive", span(0, 3))
	n3.connect().drain("transient", span(0, 3))
	_, _, err := other.sibling().Get("exclusive", true)
	expectError(t, err, "RESOURCE_LOCKED")

	other.consume("transient")
	cancelled := other.NotifyCancel(make(chan string, 1))
	n1.kill()
	expect(t, "the consumer that was cancelled", await(t, "basic.cancel", cancelled), "transient")
	other.awaitShortLivedGone()
	other.publish("amq.fanout", "", []int{3}, small)

	other.declareShortLived()
	n1.start()
	n1.connect().publish("amq.fanout", "", []int{4}, small)
	other.drain("exclusive", []int{4})
	check(t, other.conn.Close())
	expect(t, "an exclusive queue outlives its connection", n3.connect().has("exclusive"), false)
}

func TestANodeThatIsCutOffLosesItsTransientQueuesAndTellsTheirOwners(t *testing.T) {
	t.Parallel()
	c, n1, n2, n3 := start(t, options{wired: true})
	owner, bystander, other := n1.connect(), n1.connect(), n2.connect()
	owner.declareShortLived()
	other.publish("amq.fanout", "", []int{0}, small)
	closed := owner.conn.NotifyClose(make(chan *amqp.Error, 1))

	n1.cut(n2, n3)
	confirm, err := other.PublishWithDeferredConfirm("", "transient", true, false, small(1))
	check(t, err)
	if other.acked(confirm) && other.has("transient") {
		t.Fatal("a message was confirmed for a queue that is out of reach")
	}
	other.awaitShortLivedGone()
	c.heal()
	expectError(t, await(t, "the owner to be told", closed), "its exclusive queues were deleted")
	bystander.declareShortLived()
}

func TestAnAutoDeleteQueueEndsWithItsLastConsumerOnAnyNode(t *testing.T) {
	t.Parallel()
	_, n1, n2, n3 := start(t, options{})
	owner, stays, dies := n1.connect(), n2.connect(), n3.connect()
	for _, queue := range []string{"durable", "transient", "durable and orphaned", "transient and orphaned"} {
		_, err := owner.QueueDeclare(queue, queue[0] != 't', true, false, false, amqp.Table{"x-queue-leader-locator": "client-local"})
		check(t, err)
		dies.consume(queue)
	}
	stays.consume("durable")
	stays.consume("transient")
	n3.kill()
	for _, queue := range []string{"durable and orphaned", "transient and orphaned"} {
		owner.awaitGone(queue)
	}
	for _, queue := range []string{"durable", "transient"} {
		expect(t, queue+" is kept for its consumer", owner.has(queue), true)
		check(t, stays.Cancel(queue, false))
		owner.awaitGone(queue)
	}
}

func TestDirectRepliesCrossNodes(t *testing.T) {
	t.Parallel()
	_, n1, n2, _ := start(t, options{})
	caller, server := n1.connect(), n2.connect()
	server.declare("requests", nil)
	replies, err := caller.Consume(directReplyTo, "", true, false, false, false, nil)
	check(t, err)
	caller.publish("", "requests", []int{0}, small.with(func(_ int, m *amqp.Publishing) { m.ReplyTo = directReplyTo }))
	address := server.receive(server.consume("requests"), 0).ReplyTo
	server.publish("", address, []int{1}, small)
	caller.receive(replies, 1)

	n1.kill()
	server.awaitGone(address)
	server.publish("", address, []int{2}, small)
}
