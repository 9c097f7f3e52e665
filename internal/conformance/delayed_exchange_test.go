package conformance

import (
	"fmt"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

const delayedMessage = "x-delayed-message"

func connectForDelays(t *testing.T) *client {
	t.Helper()
	t.Parallel()
	skipUnlessLeveret(t, "RabbitMQ needs a community plugin for delayed exchanges")
	return connect(t)
}

func (c *client) declareDelayedExchange(kind string) string {
	c.t.Helper()
	return c.declareExchangeWith(delayedMessage, amqp.Table{"x-delayed-type": kind})
}

func delayed(body string, delay any) amqp.Publishing {
	return withHeaders(body, amqp.Table{"x-delay": delay})
}

func TestDelayedMessagesArriveWhenDue(t *testing.T) {
	c := connectForDelays(t)
	exchange := c.declareDelayedExchange("direct")
	deliveries := c.consume(c.boundQueue(exchange, "key"), "")
	c.publishMessage(exchange, "key", delayed("in an hour", anHour))
	c.publishMessage(exchange, "key", delayed("past 32 bits", int64(1<<32-1)))
	// The second round needs the timer brought forward again.
	for range 2 {
		start := time.Now()
		for _, body := range numbered(50) {
			assertEqual(t, "acked", c.publishConfirmed(exchange, "key", delayed(body, 2*moment)), true)
		}
		first := receive(t, deliveries)
		assertNotBefore(t, start, milliseconds(2*moment))
		assertEqual(t, "first", []string{label(first), first.Exchange, first.RoutingKey}, []string{"1", exchange, "key"})
		c.expectDeliveries(deliveries, numbered(50)[1:]...)
	}
}

func TestDelayOfAnyIntegerTypeIsNegatedOnDelivery(t *testing.T) {
	c := connectForDelays(t)
	exchange := c.declareDelayedExchange("fanout")
	deliveries := c.consume(c.boundQueue(exchange, ""), "")
	for _, delay := range []any{int8(moment), uint8(moment), int16(moment), uint16(moment), int32(moment), uint32(moment), int64(moment)} {
		start := time.Now()
		c.publishMessage(exchange, "", withHeaders("x", amqp.Table{"x-delay": delay, "own": true}))
		headers := receive(t, deliveries).Headers
		assertNotBefore(t, start, milliseconds(moment))
		// Any signed width will do.
		assertEqual(t, fmt.Sprintf("headers after a %T", delay), fmt.Sprint(headers), fmt.Sprint(amqp.Table{"x-delay": -moment, "own": true}))
	}
}

func TestMessageWithoutAUsableDelayIsRoutedAtOnce(t *testing.T) {
	c := connectForDelays(t)
	exchange := c.declareDelayedExchange("fanout")
	queue := c.boundQueue(exchange, "")
	c.publish(exchange, "", "none")
	c.publishMessage(exchange, "", delayed("zero", 0))
	c.publishMessage(exchange, "", delayed("negative", -anHour))
	c.publishMessage(exchange, "", delayed("boolean", true))
	c.expectDrained(queue, "none", "zero", "negative", "boolean")
}

func TestDelayedExchangeRoutesAsItsType(t *testing.T) {
	c := connectForDelays(t)
	topic, headers := c.declareDelayedExchange("topic"), c.declareDelayedExchange("headers")
	queue := c.boundQueue(topic, "a.*")
	c.bind(queue, headers, "", amqp.Table{"wanted": true})
	deliveries := c.consume(queue, "")
	c.publishMessage(topic, "b.b", delayed("missed", 1))
	c.publishMessage(topic, "a.b", delayed("topic", 1))
	c.expectDeliveries(deliveries, "topic")
	c.publishMessage(headers, "", delayed("missed", 1))
	c.publishMessage(headers, "", withHeaders("headers", amqp.Table{"x-delay": 1, "wanted": true}))
	c.expectDeliveries(deliveries, "headers")
}

func TestDelayedMessageIsRoutedWhenDueNotWhenPublished(t *testing.T) {
	c := connectForDelays(t)
	exchange, late := c.declareDelayedExchange("fanout"), c.declareQueue()
	early := c.boundQueue(exchange, "")
	c.publishConfirmed(exchange, "", delayed("x", idleLimit))
	c.bind(late, exchange, "", nil)
	must(t, c.QueueUnbind(early, "", exchange, nil))
	c.expectDeliveries(c.consume(late, ""), "x")
	c.expectDrained(early)
}

// MassTransit binds its delayed exchanges to other exchanges.
func TestDelayedExchangeAmongOtherExchanges(t *testing.T) {
	c := connectForDelays(t)
	front, exchange, back := c.declareExchange("fanout"), c.declareDelayedExchange("fanout"), c.declareExchange("fanout")
	must(t, c.ExchangeBind(exchange, "", front, false, nil))
	must(t, c.ExchangeBind(back, "", exchange, false, nil))
	deliveries := c.consume(c.boundQueue(back, ""), "")
	for _, entrance := range []string{exchange, front} {
		start := time.Now()
		c.publishMessage(entrance, "", delayed("x", moment))
		c.expectDeliveries(deliveries, "x")
		assertNotBefore(t, start, milliseconds(moment))
	}
}

func TestDelayedExchangeNeedsAValidType(t *testing.T) {
	c := connectForDelays(t)
	name := exchangeName(t)
	for _, arguments := range []amqp.Table{nil, {"x-delayed-type": "unknown"}, {"x-delayed-type": 1}, {"x-delayed-type": delayedMessage}} {
		_ = c.newChannel().ExchangeDeclare(name, delayedMessage, false, false, false, false, arguments)
		c.expectRefusal(preconditionFailed(exchangeDeclare, anyEnding))
	}
	assertEqual(t, "exchange exists", c.exchangeExists(name), false)
}
