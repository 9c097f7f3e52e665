package clustertest

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

// client is a connection with one channel, in confirm mode. It ends with its node.
type client struct {
	*amqp.Channel
	t    *testing.T
	conn *amqp.Connection
}

func (n *node) connect() *client {
	n.t.Helper()
	c, err := n.dial("guest:guest", "")
	check(n.t, err)
	return c
}

func (n *node) dial(login, vhost string) (*client, error) {
	conn, err := amqp.DialConfig(fmt.Sprintf("amqp://%s@%s/%s?heartbeat=0", login, n.amqpAddress(), vhost), amqp.Config{})
	if err != nil {
		return nil, err
	}
	c := &client{t: n.t, conn: conn}
	c.openChannel()
	return c, nil
}

func (c *client) openChannel() {
	c.t.Helper()
	c.Channel = c.plainChannel()
	check(c.t, c.Confirm(false))
}

func (c *client) plainChannel() *amqp.Channel {
	c.t.Helper()
	channel, err := c.conn.Channel()
	check(c.t, err)
	return channel
}

func (c *client) declare(queue string, arguments amqp.Table) {
	c.t.Helper()
	_, err := c.QueueDeclare(queue, true, false, false, false, arguments)
	check(c.t, err)
}

// declareHere makes the client's node the queue's first leader.
func (c *client) declareHere(queue string, arguments amqp.Table) {
	c.t.Helper()
	all := amqp.Table{"x-queue-leader-locator": "client-local"}
	for name, value := range arguments {
		all[name] = value
	}
	c.declare(queue, all)
}

// depth also returns only once the channel's earlier acks have reached the queue.
func (c *client) depth(queue string) int {
	c.t.Helper()
	q, err := c.QueueDeclarePassive(queue, true, false, false, false, nil)
	check(c.t, err)
	return q.Messages
}

func (c *client) awaitDepth(queue string, want int) {
	c.t.Helper()
	eventually(c.t, fmt.Sprint(want, " messages in ", queue), func() bool { return c.depth(queue) == want })
}

// has counts a queue that is locked, or whose node is down.
func (c *client) has(queue string) bool {
	c.t.Helper()
	_, err := c.QueueDeclarePassive(queue, true, false, false, false, nil)
	if err != nil {
		c.openChannel()
	}
	return err == nil || !strings.Contains(err.Error(), "no queue")
}

func (c *client) awaitGone(queue string) {
	c.t.Helper()
	eventually(c.t, queue+" to be deleted", func() bool { return !c.has(queue) })
}

// maker returns the message of a number.
type maker func(number int) amqp.Publishing

// sized makes persistent messages that tell their number and compress badly.
func sized(size int) maker {
	return func(number int) amqp.Publishing {
		return amqp.Publishing{DeliveryMode: amqp.Persistent, MessageId: strconv.Itoa(number), Body: body(number, size)}
	}
}

func body(number, size int) []byte {
	made := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(number), byte(number >> 8), byte(number >> 16)}).Read(made)
	return made
}

var small = sized(100)

func (m maker) with(change func(int, *amqp.Publishing)) maker {
	return func(n int) amqp.Publishing {
		message := m(n)
		change(n, &message)
		return message
	}
}

var ranked = small.with(func(n int, m *amqp.Publishing) { m.Priority = uint8(n % 3) })

// numberOf returns a whole message's number, or -1.
func numberOf(d amqp.Delivery) int {
	if number, err := strconv.Atoi(d.MessageId); err == nil && bytes.Equal(d.Body, body(number, len(d.Body))) {
		return number
	}
	return -1
}

func (c *client) send(exchange, key string, message amqp.Publishing) *amqp.DeferredConfirmation {
	c.t.Helper()
	confirm, err := c.PublishWithDeferredConfirm(exchange, key, false, false, message)
	check(c.t, err)
	return confirm
}

func (c *client) acked(confirm *amqp.DeferredConfirmation) bool {
	c.t.Helper()
	await(c.t, "a confirm", confirm.Done())
	return confirm.Acked()
}

// publish returns once all the messages are confirmed.
func (c *client) publish(exchange, key string, numbers []int, message maker) {
	c.t.Helper()
	var confirms []*amqp.DeferredConfirmation
	for _, n := range numbers {
		confirms = append(confirms, c.send(exchange, key, message(n)))
	}
	for i, confirm := range confirms {
		if !c.acked(confirm) {
			c.t.Fatalf("message %d was refused", numbers[i])
		}
	}
}

func (c *client) consume(queue string) <-chan amqp.Delivery {
	c.t.Helper()
	deliveries, err := c.Consume(queue, queue, false, false, false, false, nil)
	check(c.t, err)
	return deliveries
}

// receive takes just these messages in order, and returns the last.
func (c *client) receive(deliveries <-chan amqp.Delivery, want ...int) (last amqp.Delivery) {
	c.t.Helper()
	for _, number := range want {
		last = await(c.t, fmt.Sprint("message ", number), deliveries)
		expect(c.t, "the next message", numberOf(last), number)
	}
	return last
}

// drain acks a queue's messages, which must be just these, whole and in order.
func (c *client) drain(queue string, want []int) {
	c.t.Helper()
	c.awaitDepth(queue, len(want))
	check(c.t, c.receive(c.consume(queue), want...).Ack(true))
	check(c.t, c.Cancel(queue, false))
	expect(c.t, "what is left in "+queue, c.depth(queue), 0)
}

// sibling returns another channel of the connection.
func (c *client) sibling() *client {
	c.t.Helper()
	other := &client{t: c.t, conn: c.conn}
	other.openChannel()
	return other
}
