package node_test

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

// client is a connection with one channel, in confirm mode. It ends with its broker.
type client struct {
	*amqp.Channel
	t    *testing.T
	conn *amqp.Connection
}

func guestURL(address string) string { return "amqp://guest:guest@" + address + "/" }

func connect(t *testing.T, address string) *client {
	t.Helper()
	c, err := dial(t, guestURL(address), amqp.Config{})
	check(t, err)
	return c
}

func dial(t *testing.T, url string, config amqp.Config) (*client, error) {
	conn, err := amqp.DialConfig(url, config)
	if err != nil {
		return nil, err
	}
	c := &client{t: t, conn: conn}
	c.openChannel()
	return c, nil
}

func (c *client) openChannel() {
	var err error
	c.Channel, err = c.conn.Channel()
	check(c.t, err)
	check(c.t, c.Confirm(false))
}

func (c *client) declare(queue string, arguments amqp.Table) {
	c.t.Helper()
	_, err := c.QueueDeclare(queue, true, false, false, false, arguments)
	check(c.t, err)
}

// depth also returns only once the channel's earlier acks have reached the queue.
func (c *client) depth(queue string) int {
	c.t.Helper()
	q, err := c.QueueDeclarePassive(queue, true, false, false, false, nil)
	check(c.t, err)
	return q.Messages
}

func (c *client) expectDepth(queue string, want int) {
	c.t.Helper()
	if got := c.depth(queue); got != want {
		c.t.Fatalf("%s holds %d messages, not %d", queue, got, want)
	}
}

func (c *client) awaitDepth(queue string, want int) {
	c.t.Helper()
	eventually(c.t, "the depth of "+queue, func() bool { return c.depth(queue) == want })
}

// expectAbsent takes the error of a passive declaration, which has closed the channel.
func (c *client) expectAbsent(err error) {
	c.t.Helper()
	expectError(c.t, err, "NOT_FOUND")
	c.openChannel()
}

func (c *client) expectNoQueue(queue string) {
	c.t.Helper()
	_, err := c.QueueDeclarePassive(queue, true, false, false, false, nil)
	c.expectAbsent(err)
}

// body is incompressible, and tells its own number and size.
func body(number, size int) []byte {
	var seed [32]byte
	binary.BigEndian.PutUint32(seed[:], uint32(number))
	binary.BigEndian.PutUint32(seed[4:], uint32(size))
	made := make([]byte, size)
	_, _ = rand.NewChaCha8(seed).Read(made[copy(made, seed[:8]):])
	return made
}

// numberOf returns a whole message's number, or -1.
func numberOf(d amqp.Delivery) int {
	if len(d.Body) >= 8 {
		if number := int(binary.BigEndian.Uint32(d.Body)); bytes.Equal(d.Body, body(number, len(d.Body))) {
			return number
		}
	}
	return -1
}

// maker returns the message of a number.
type maker func(number int) amqp.Publishing

func persistent(size int) maker {
	return func(n int) amqp.Publishing {
		return amqp.Publishing{DeliveryMode: amqp.Persistent, Body: body(n, size)}
	}
}

// with changes each message.
func (m maker) with(change func(int, *amqp.Publishing)) maker {
	return func(n int) amqp.Publishing {
		message := m(n)
		change(n, &message)
		return message
	}
}

func transientIf(chosen func(int) bool) func(int, *amqp.Publishing) {
	return func(n int, m *amqp.Publishing) {
		if chosen(n) {
			m.DeliveryMode = amqp.Transient
		}
	}
}

var small = persistent(100)

func isOdd(n int) bool { return n%2 == 1 }

// span returns the numbers from first up to end.
func span(first, end int) (numbers []int) {
	for n := first; n < end; n++ {
		numbers = append(numbers, n)
	}
	return numbers
}

func without(numbers []int, unwanted func(int) bool) []int {
	return slices.DeleteFunc(slices.Clone(numbers), unwanted)
}

func (c *client) send(exchange, key string, message amqp.Publishing) *amqp.DeferredConfirmation {
	c.t.Helper()
	confirm, err := c.PublishWithDeferredConfirm(exchange, key, false, false, message)
	check(c.t, err)
	return confirm
}

func (c *client) awaitAcks(confirms ...*amqp.DeferredConfirmation) {
	c.t.Helper()
	for _, confirm := range confirms {
		if await(c.t, "a confirm", confirm.Done()); !confirm.Acked() {
			c.t.Fatalf("publish %d was refused", confirm.DeliveryTag)
		}
	}
}

// publish returns once all the messages are confirmed.
func (c *client) publish(exchange, key string, numbers []int, message maker) {
	c.t.Helper()
	var confirms []*amqp.DeferredConfirmation
	for _, n := range numbers {
		confirms = append(confirms, c.send(exchange, key, message(n)))
	}
	c.awaitAcks(confirms...)
}

func (c *client) get(queue string, want int) amqp.Delivery {
	c.t.Helper()
	d, found, err := c.Get(queue, false)
	if err != nil || !found || numberOf(d) != want {
		c.t.Fatalf("%s gave message %d, not %d: %v", queue, numberOf(d), want, err)
	}
	return d
}

// receive consumes count messages, with a prefetch of zero for no limit.
func (c *client) receive(queue string, count, prefetch int, each func(index int, d amqp.Delivery)) {
	c.t.Helper()
	check(c.t, c.Qos(prefetch, 0, false))
	deliveries, err := c.Consume(queue, "receiver", false, false, false, false, nil)
	check(c.t, err)
	for index := range count {
		each(index, await(c.t, "a message of "+queue, deliveries))
	}
	check(c.t, c.Cancel("receiver", false))
}

// inOrder checks the number of each message before any other check.
func (c *client) inOrder(want []int, then ...func(amqp.Delivery)) func(int, amqp.Delivery) {
	return func(index int, d amqp.Delivery) {
		if got := numberOf(d); got != want[index] {
			c.t.Fatalf("message %d of %d is number %d, not %d", index, len(want), got, want[index])
		}
		for _, f := range then {
			f(d)
		}
	}
}

func (c *client) ack(d amqp.Delivery) { check(c.t, d.Ack(false)) }

// drain acks a queue's messages, which must be just these, whole and in order.
func (c *client) drain(queue string, want []int, also ...func(amqp.Delivery)) {
	c.t.Helper()
	c.expectDepth(queue, len(want))
	c.receive(queue, len(want), 100, c.inOrder(want, append(also, c.ack)...))
	c.expectDepth(queue, 0)
}
