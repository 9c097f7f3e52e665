package conformance

import (
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

func TestRequestsSeeEarlierPublishesOfTheirChannel(t *testing.T) {
	t.Parallel()
	const burst = 200
	for name, count := range map[string]func(c *client, queue string) int{
		"get":   func(c *client, queue string) int { return int(c.get(queue).MessageCount) + 1 },
		"purge": (*client).purge,
		"delete": func(c *client, queue string) int {
			deleted, err := c.QueueDelete(queue, false, false, false)
			must(c.t, err)
			return deleted
		},
		"declare": func(c *client, queue string) int { return c.inspect(queue).Messages },
	} {
		runParallel(t, name, func(t *testing.T) {
			if name == "declare" {
				skipUnlessLeveret(t, "RabbitMQ lets a declare overtake publishes")
			}
			c := connect(t)
			for range 8 {
				queue := c.declareExclusiveQueue()
				c.enqueue(queue, numbered(burst)...)
				assertEqual(t, "messages", count(c, queue), burst)
			}
		})
	}
}

func TestRequestsSeeEarlierSettlesOfTheirChannel(t *testing.T) {
	t.Parallel()
	c := connect(t)
	for range 8 {
		queue := c.declareExclusiveQueue()
		c.enqueue(queue, "1", "2")
		must(t, c.get(queue).Reject(true))
		again := c.get(queue)
		assertEqual(t, "after a requeue", label(again), "1*")
		must(t, again.Ack(false))
		must(t, c.get(queue).Reject(true))
		assertEqual(t, "purged", c.purge(queue), 1)
	}
}

func TestWorkSentJustBeforeLeavingIsDone(t *testing.T) {
	t.Parallel()
	for name, leave := range map[string]func(*rawClient){
		"channel close":    func(r *rawClient) { r.sendClose(1, channelClose) },
		"connection close": func(r *rawClient) { r.sendClose(0, connectionClose) },
		"half close":       func(r *rawClient) { must(r.t, r.socket.CloseWrite()) },
	} {
		runParallel(t, name, func(t *testing.T) {
			if name == "half close" {
				skipUnlessLeveret(t, "RabbitMQ may drop what it had not yet handled")
			}
			c, r := connect(t), connectRaw(t)
			source, target := c.filledQueue(2), c.declareQueue()
			r.consume(source, "tag")
			for range 2 {
				r.expect(1, basicDeliver)
				r.expectContent()
			}
			for _, body := range numbered(50) {
				r.write(messageFrames(1, target, noProperties, body))
			}
			r.send(1, basicAck, uint64(1), noFlags)
			leave(r)
			c.expectDeliveries(c.consumeNoAck(target), numbered(50)...)
			c.awaitReady(source, 1)
			c.expectDrained(source, "2*")
		})
	}
}

func TestEachPublishersOrderIsKept(t *testing.T) {
	t.Parallel()
	const each = 500
	c := connect(t)
	exchange := c.declareExchange("fanout")
	queue := c.boundQueue(exchange, "")
	deliveries := c.consumeNoAck(queue)
	publishers := map[string]*client{"a": connect(t), "b": connect(t), "c": connect(t)}
	for i, body := range numbered(each) {
		for name, publisher := range publishers {
			// The order holds across routes and sizes.
			message := amqp.Publishing{AppId: name, MessageId: body}
			if i%50 == 0 {
				message.Body = make([]byte, 200000)
			}
			publisher.publishMessage([]string{"", exchange}[i%2], queue, message)
		}
	}
	received := map[string][]string{}
	for range each * len(publishers) {
		delivery := receive(t, deliveries)
		received[delivery.AppId] = append(received[delivery.AppId], delivery.MessageId)
	}
	for name := range publishers {
		assertEqual(t, "messages from "+name, received[name], numbered(each))
	}
}
