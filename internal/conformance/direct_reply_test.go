package conformance

import (
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

const replyQueue = "amq.rabbitmq.reply-to"

// replyAddress sends a request, and returns the reply-to that its server sees.
func (c *client) replyAddress() string {
	c.t.Helper()
	queue := c.declareQueue()
	c.publishMessage("", queue, amqp.Publishing{ReplyTo: replyQueue})
	return c.get(queue).ReplyTo
}

func (c *client) consumeReplies() <-chan amqp.Delivery {
	c.t.Helper()
	replies, err := c.Consume(replyQueue, "replies", true, false, false, false, nil)
	must(c.t, err)
	return replies
}

func TestDirectRepliesReachTheChannelThatAsked(t *testing.T) {
	t.Parallel()
	c, server := connect(t), connect(t)
	other := c.newChannel()
	replies, otherReplies := c.consumeReplies(), other.consumeReplies()
	address := c.replyAddress()
	assertEqual(t, "prefix of "+address, strings.HasPrefix(address, replyQueue+"."), true)
	assertEqual(t, "address of a second request", c.replyAddress(), address)

	server.publishMessage("", address, amqp.Publishing{CorrelationId: "id", Body: make([]byte, 2*defaultFrameMax)})
	server.enqueue(address, numbered(100)...)
	server.enqueue(other.replyAddress(), "other")
	reply := receive(t, replies)
	assertEqual(t, "reply", []any{reply.ConsumerTag, reply.DeliveryTag, reply.Exchange, reply.RoutingKey, reply.CorrelationId, len(reply.Body)},
		[]any{"replies", uint64(3), "", address, "id", 2 * defaultFrameMax})
	c.expectDeliveries(replies, numbered(100)...)
	other.expectDeliveries(otherReplies, "other")
}

func TestDirectRepliesIgnorePrefetchAndCannotBeAcked(t *testing.T) {
	t.Parallel()
	c := connect(t)
	must(t, c.Qos(1, 0, true))
	replies := c.consumeReplies()
	c.enqueue(c.replyAddress(), "1", "2")
	c.expectDeliveries(replies, "1")
	must(t, receive(t, replies).Ack(false))
	c.expectRefusal(preconditionFailed(basicAck, "unknown delivery tag 3"))
}

func TestDirectReplyMisuse(t *testing.T) {
	t.Parallel()
	c := connect(t)
	_, _ = c.newChannel().Consume(replyQueue, "", false, false, false, false, nil)
	c.expectRefusal(preconditionFailed(basicConsume, "reply consumer cannot acknowledge"))

	c.consumeReplies()
	c.newChannel().publishMessage("", "", amqp.Publishing{ReplyTo: replyQueue})
	c.expectRefusal(preconditionFailed(basicPublish, "fast reply consumer does not exist"))
	_, _, _ = c.newChannel().Get(replyQueue, true)
	c.expectRefusal(notFound(basicGet, "no "+theQueue(replyQueue)))
	_, _ = c.Consume(replyQueue, "second", true, false, false, false, nil)
	c.expectRefusal(preconditionFailed(basicConsume, "reply consumer already set"))
}

func TestDeclaringTheReplyQueueAlwaysSucceeds(t *testing.T) {
	t.Parallel()
	c, want := connect(t), amqp.Queue{Name: replyQueue, Consumers: 1}
	assertEqual(t, "passive declare", c.inspect(replyQueue), want)
	declared, err := c.QueueDeclare(replyQueue, false, true, true, false, nil)
	must(t, err)
	assertEqual(t, "declare", declared, want)
}

func TestDeclaringAReplyAddressTellsWhetherTheRequesterIsThere(t *testing.T) {
	t.Parallel()
	for name, leave := range map[string]func(c *client) error{
		"cancel":           func(c *client) error { return c.Cancel("replies", false) },
		"channel close":    func(c *client) error { return c.Close() },
		"connection close": func(c *client) error { return c.connection.Close() },
	} {
		runParallel(t, name, func(t *testing.T) {
			c, server := connect(t), connect(t)
			c.consumeReplies()
			address := c.replyAddress()
			assertEqual(t, "passive declare", server.inspect(address), amqp.Queue{Name: address, Consumers: 1})
			must(t, leave(c))
			eventually(t, "address exists", func() bool { return server.queueExists(address) }, false)
			server.expectRefusal(notFound(queueDeclare, "no "+theQueue(address)))
			assertEqual(t, "nacked", server.offer(address, "too late"), nil)
		})
	}
}

func TestNewReplyConsumerMissesRepliesToItsPredecessor(t *testing.T) {
	t.Parallel()
	c := connect(t)
	c.consumeReplies()
	stale := c.replyAddress()
	must(t, c.Cancel("replies", false))
	replies := c.consumeReplies()
	c.enqueue(stale, "stale")
	c.enqueue(c.replyAddress(), "fresh")
	c.expectDeliveries(replies, "fresh")
}

func TestMandatoryRepliesAreConfirmedAndOnlyMalformedAddressesReturn(t *testing.T) {
	t.Parallel()
	c, r := connect(t), connectRawConfirming(t)
	replies := c.consumeReplies()
	r.write(mandatoryFrames("", c.replyAddress(), "1"), mandatoryFrames("", replyQueue+".no.such", "2"), mandatoryFrames("", replyQueue, "3"))
	assertEqual(t, "returns", r.awaitConfirms(3), []string{"2", "3"})
	c.expectDeliveries(replies, "1")
}

func TestDirectReplyInATransaction(t *testing.T) {
	t.Parallel()
	c, server := connect(t), connect(t).newTransactionalChannel()
	replies := c.consumeReplies()
	address := c.replyAddress()
	server.enqueue(address, "rolled back")
	must(t, server.TxRollback())
	server.enqueue(address, "committed")
	must(t, server.TxCommit())
	c.expectDeliveries(replies, "committed")
}

func TestReplyAddressWorksOnlyOnTheDefaultExchange(t *testing.T) {
	t.Parallel()
	c := connect(t)
	replies := c.consumeReplies()
	address := c.replyAddress()
	c.publish("amq.direct", address, "lost")
	c.publishMessage("", "", withHeaders("copied", amqp.Table{"CC": []any{address}}))
	c.expectDeliveries(replies, "copied")
}
