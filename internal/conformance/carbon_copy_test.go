package conformance

import (
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

func TestCCAndBCCAddRoutingKeys(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"direct", "topic"} {
		runParallel(t, kind, func(t *testing.T) {
			c := connect(t)
			exchange := c.declareExchange(kind)
			reached := []string{
				c.boundQueue(exchange, "key"), c.boundQueue(exchange, "cc"), c.boundQueue(exchange, "bcc"),
				c.boundQueue(exchange, "key", "cc", "bcc"),
			}
			missed := c.boundQueue(exchange, "other")
			visible := amqp.Table{"CC": []any{"nobody", "cc", "cc"}, "own": true}
			c.publishMessage(exchange, "key", withHeaders("x", merged(visible, amqp.Table{"BCC": []any{"bcc"}})))
			for _, queue := range reached {
				delivery := c.get(queue)
				assertEqual(t, "routing key", delivery.RoutingKey, "key")
				assertEqual(t, "headers", delivery.Headers, visible)
				c.expectDrained(queue)
			}
			c.expectDrained(missed)
		})
	}
}

func TestCCNamesQueuesOnTheDefaultExchange(t *testing.T) {
	t.Parallel()
	c := connect(t)
	first, second := c.declareQueue(), c.declareQueue()
	c.publishMessage("", first, withHeaders("x", amqp.Table{"CC": []any{first, uniqueName()}, "BCC": []any{second, second}}))
	c.expectDrained(first, "x")
	c.expectDrained(second, "x")
}

func TestCopiesCrossExchangeBindings(t *testing.T) {
	t.Parallel()
	c := connect(t)
	front, back := c.declareExchange("direct"), c.declareExchange("topic")
	must(t, c.ExchangeBind(back, "cc", front, false, nil))
	queue := c.boundQueue(back, "bcc.*")
	c.publishMessage(front, "key", withHeaders("x", amqp.Table{"CC": []any{"cc"}, "BCC": []any{"bcc.1"}}))
	c.expectDrained(queue, "x")
}

func TestOneRoutedCopySatisfiesMandatory(t *testing.T) {
	t.Parallel()
	c := connect(t)
	returns, queue := c.NotifyReturn(make(chan amqp.Return, 2)), c.declareQueue()
	must(t, c.Publish("", "", true, false, withHeaders("routed", amqp.Table{"BCC": []any{queue}})))
	must(t, c.Publish("", "", true, false, withHeaders("returned", amqp.Table{"BCC": []any{uniqueName()}})))
	returned := receive(t, returns)
	assertEqual(t, "returned", string(returned.Body), "returned")
	assertEqual(t, "BCC", returned.Headers["BCC"], nil)
	assertEqual(t, "headers left", c.get(queue).Headers, amqp.Table{})
}

func TestOnlyStringsInUppercaseCopyHeadersCount(t *testing.T) {
	t.Parallel()
	c := connect(t)
	reached, missed := c.declareQueue(), c.declareQueue()
	c.publishMessage("", "", withHeaders("x", amqp.Table{
		"CC": []any{int32(1), []byte(missed), []any{missed}, reached}, "cc": []any{missed}, "Bcc": []any{missed},
	}))
	c.expectDrained(reached, "x")
	c.expectDrained(missed)
}

func TestCopyHeaderMustBeAnArray(t *testing.T) {
	t.Parallel()
	c := connect(t)
	for _, header := range []string{"CC", "BCC"} {
		c.newChannel().publishMessage("", "", withHeaders("x", amqp.Table{header: "key"}))
		c.expectRefusal(preconditionFailed(basicPublish, `invalid message: {unacceptable_type_in_header,"`+header+`",longstr}`))
	}
}
