package conformance

import (
	"bufio"
	"errors"
	"net"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// client is one amqp091-go channel, with shorthands that fail the test on any error.
type client struct {
	*amqp.Channel
	t          *testing.T
	connection *amqp.Connection
	tap        *refusalTap
}

// refusalTap records the broker's close frames: the library drops their class and method ids.
type refusalTap struct {
	net.Conn
	input    *bufio.Reader
	unread   []byte
	refusals chan refusal
}

func (tap *refusalTap) Read(into []byte) (int, error) {
	if len(tap.unread) == 0 {
		frame, err := readFrame(tap.input)
		if err != nil {
			return 0, err
		}
		if refused, isRefusal := frame.refusal(); isRefusal {
			select {
			case tap.refusals <- refused:
			default:
			}
		}
		tap.unread = frameBytes(frame.kind, frame.channel, frame.payload)
	}
	size := copy(into, tap.unread)
	tap.unread = tap.unread[size:]
	return size, nil
}

func connect(t *testing.T) *client {
	t.Helper()
	tap := &refusalTap{refusals: make(chan refusal, 16)}
	connection, err := amqp.DialConfig(brokerURI(t).String(), amqp.Config{
		Dial: func(network, address string) (net.Conn, error) {
			socket, err := amqp.DefaultDial(patience)(network, address)
			tap.Conn, tap.input = socket, bufio.NewReader(socket)
			return tap, err
		},
	})
	must(t, err)
	// The library waits for replies without limit; this turns a lost reply into a failure.
	watchdog := time.AfterFunc(3*patience, func() { _ = tap.Close() })
	t.Cleanup(func() {
		_ = connection.CloseDeadline(time.Now().Add(patience))
		watchdog.Stop()
	})
	return (&client{t: t, connection: connection, tap: tap}).newChannel()
}

func (c *client) newChannel() *client {
	c.t.Helper()
	channel, err := c.connection.Channel()
	must(c.t, err)
	return &client{channel, c.t, c.connection, c.tap}
}

// expectRefusal waits for the close that the last operation caused.
func (c *client) expectRefusal(want refusal) {
	c.t.Helper()
	assertRefusal(c.t, receive(c.t, c.tap.refusals), want)
}

// queueName and exchangeName return a fresh name, and delete what has it when the test ends.
// They use a connection of their own then, since many tests lose theirs.
func queueName(t *testing.T) string {
	name := uniqueName()
	deleteQueueLater(t, name)
	return name
}

func exchangeName(t *testing.T) string {
	name := uniqueName()
	deleteExchangeLater(t, name)
	return name
}

func deleteQueueLater(t *testing.T, name string) {
	t.Cleanup(func() { must(t, errorOf(connect(t).QueueDelete(name, false, false, false))) })
}

func deleteExchangeLater(t *testing.T, name string) {
	t.Cleanup(func() { must(t, connect(t).ExchangeDelete(name, false, false)) })
}

func errorOf[T any](_ T, err error) error { return err }

func (c *client) declareQueue() string {
	c.t.Helper()
	name := queueName(c.t)
	must(c.t, errorOf(c.QueueDeclare(name, false, false, false, false, nil)))
	return name
}

func (c *client) declareExclusiveQueue() string {
	c.t.Helper()
	queue, err := c.QueueDeclare("", false, false, true, false, nil)
	must(c.t, err)
	return queue.Name
}

// filledQueue returns a new queue that holds the bodies "1" to count.
func (c *client) filledQueue(count int) string {
	c.t.Helper()
	queue := c.declareQueue()
	c.enqueue(queue, numbered(count)...)
	c.awaitReady(queue, count)
	return queue
}

func (c *client) declareExchange(kind string) string {
	c.t.Helper()
	name := exchangeName(c.t)
	must(c.t, c.ExchangeDeclare(name, kind, false, false, false, false, nil))
	return name
}

func (c *client) bind(queue, exchange, key string, arguments amqp.Table) {
	c.t.Helper()
	must(c.t, c.QueueBind(queue, key, exchange, false, arguments))
}

// boundQueue returns a new exclusive queue with one binding for each key.
func (c *client) boundQueue(exchange string, keys ...string) string {
	c.t.Helper()
	queue := c.declareExclusiveQueue()
	for _, key := range keys {
		c.bind(queue, exchange, key, nil)
	}
	return queue
}

func (c *client) publishMessage(exchange, key string, message amqp.Publishing) {
	c.t.Helper()
	must(c.t, c.Publish(exchange, key, false, false, message))
}

func (c *client) publish(exchange, key, body string) {
	c.t.Helper()
	c.publishMessage(exchange, key, amqp.Publishing{Body: []byte(body)})
}

func (c *client) enqueue(queue string, bodies ...string) {
	c.t.Helper()
	for _, body := range bodies {
		c.publish("", queue, body)
	}
}

// get takes one message, and leaves it unacknowledged.
func (c *client) get(queue string) amqp.Delivery {
	c.t.Helper()
	delivery, found, err := c.Get(queue, false)
	must(c.t, err)
	if !found {
		c.t.Fatal("the queue is empty")
	}
	return delivery
}

// label is a delivery's body, followed by * when it is marked as redelivered.
func label(delivery amqp.Delivery) string {
	if delivery.Redelivered {
		return string(delivery.Body) + "*"
	}
	return string(delivery.Body)
}

// drain empties a queue. A get follows its channel's publishes and acks, so it needs no waiting.
func (c *client) drain(queue string) (labels []string) {
	c.t.Helper()
	for {
		delivery, found, err := c.Get(queue, true)
		must(c.t, err)
		if !found {
			return labels
		}
		labels = append(labels, label(delivery))
	}
}

func (c *client) expectDrained(queue string, labels ...string) {
	c.t.Helper()
	assertEqual(c.t, "messages in the queue", c.drain(queue), labels)
}

func (c *client) consume(queue, tag string) <-chan amqp.Delivery {
	c.t.Helper()
	deliveries, err := c.Consume(queue, tag, false, false, false, false, nil)
	must(c.t, err)
	return deliveries
}

func (c *client) consumeNoAck(queue string) <-chan amqp.Delivery {
	c.t.Helper()
	deliveries, err := c.Consume(queue, "", true, false, false, false, nil)
	must(c.t, err)
	return deliveries
}

func (c *client) expectDeliveries(deliveries <-chan amqp.Delivery, labels ...string) {
	c.t.Helper()
	for _, want := range labels {
		assertEqual(c.t, "delivery", label(receive(c.t, deliveries)), want)
	}
}

func (c *client) inspect(queue string) amqp.Queue {
	c.t.Helper()
	state, err := c.QueueDeclarePassive(queue, false, false, false, false, nil)
	must(c.t, err)
	return state
}

// awaitReady polls, because RabbitMQ lets a declare overtake the publishes before it.
func (c *client) awaitReady(queue string, count int) {
	c.t.Helper()
	eventually(c.t, "ready messages", func() int { return c.inspect(queue).Messages }, count)
}

func (c *client) queueExists(name string) bool {
	c.t.Helper()
	probe := c.newChannel()
	return probe.found(errorOf(probe.QueueDeclarePassive(name, false, false, false, false, nil)))
}

func (c *client) exchangeExists(name string) bool {
	c.t.Helper()
	probe := c.newChannel()
	return probe.found(probe.ExchangeDeclarePassive(name, "direct", false, false, false, false, nil))
}

func (c *client) found(passiveDeclareResult error) bool {
	c.t.Helper()
	refused, isRefusal := errors.AsType[*amqp.Error](passiveDeclareResult)
	if isRefusal && (refused.Code == amqp.NotFound || refused.Code == amqp.ResourceLocked) {
		return refused.Code == amqp.ResourceLocked
	}
	must(c.t, passiveDeclareResult)
	must(c.t, c.Close())
	return true
}

// expectWorking sends a message through the broker and back.
func (c *client) expectWorking() {
	c.t.Helper()
	queue := c.declareExclusiveQueue()
	c.enqueue(queue, "alive")
	c.expectDrained(queue, "alive")
}
