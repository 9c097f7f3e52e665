package conformance

import (
	"fmt"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

var predeclaredExchanges = map[string]string{
	"amq.direct": "direct", "amq.fanout": "fanout", "amq.topic": "topic", "amq.headers": "headers", "amq.match": "headers",
}

func TestPredeclaredExchanges(t *testing.T) {
	t.Parallel()
	for name, kind := range predeclaredExchanges {
		runParallel(t, name, func(t *testing.T) {
			c, key := connect(t), uniqueName()
			// A reserved name may be declared when it exists and the declaration is equivalent.
			must(t, c.ExchangeDeclare(name, kind, true, false, false, false, nil))
			queue := c.boundQueue(name, key)
			c.publish(name, key, "x")
			c.expectDrained(queue, "x")

			_ = c.ExchangeDelete(name, false, false)
			c.expectRefusal(accessRefused(exchangeDelete, "deletion of system "+theExchange(name)+" not allowed"))
		})
	}
}

func TestTraceExchangeIsPredeclaredAndInternal(t *testing.T) {
	t.Parallel()
	c := connect(t)
	c.publish("amq.rabbitmq.trace", "", "x")
	c.expectRefusal(accessRefused(basicPublish, "cannot publish to internal "+theExchange("amq.rabbitmq.trace")))
}

func TestDefaultExchangeCannotBeChanged(t *testing.T) {
	t.Parallel()
	c := connect(t)
	queue := c.declareQueue()
	for _, test := range []struct {
		cause  methodID
		action func(*client) error
	}{
		{exchangeDeclare, func(c *client) error { return c.ExchangeDeclare("", "direct", true, false, false, false, nil) }},
		{exchangeDeclare, func(c *client) error { return c.ExchangeDeclarePassive("", "direct", true, false, false, false, nil) }},
		{exchangeDelete, func(c *client) error { return c.ExchangeDelete("", false, false) }},
		{queueBind, func(c *client) error { return c.QueueBind(queue, "key", "", false, nil) }},
		{queueUnbind, func(c *client) error { return c.QueueUnbind(queue, queue, "", nil) }},
		{exchangeBind, func(c *client) error { return c.ExchangeBind("", "key", "amq.direct", false, nil) }},
		{exchangeBind, func(c *client) error { return c.ExchangeBind("amq.direct", "key", "", false, nil) }},
		{exchangeUnbind, func(c *client) error { return c.ExchangeUnbind("amq.direct", "key", "", false, nil) }},
	} {
		_ = test.action(c.newChannel())
		c.expectRefusal(accessRefused(test.cause, "operation not permitted on the default exchange"))
	}
}

func TestReservedExchangeName(t *testing.T) {
	t.Parallel()
	c, name := connect(t), "amq."+uniqueName()
	_ = c.ExchangeDeclare(name, "direct", false, false, false, false, nil)
	c.expectRefusal(accessRefused(exchangeDeclare, "exchange name '"+name+"' contains reserved prefix 'amq.*'"))
	_ = c.newChannel().ExchangeDelete(name, false, false)
	c.expectRefusal(accessRefused(exchangeDelete, "deletion of system "+theExchange(name)+" not allowed"))
}

func TestUnknownExchangeType(t *testing.T) {
	t.Parallel()
	c := connect(t)
	_ = c.ExchangeDeclare(exchangeName(t), "no-such-type", false, false, false, false, nil)
	c.expectRefusal(preconditionFailed(exchangeDeclare, "unknown exchange type 'no-such-type'"))
}

func TestPassiveExchangeDeclare(t *testing.T) {
	t.Parallel()
	c, missing := connect(t), uniqueName()
	must(t, c.ExchangeDeclarePassive(c.declareExchange("topic"), "ignored", true, true, true, false, nil))
	_ = c.ExchangeDeclarePassive(missing, "direct", false, false, false, false, nil)
	c.expectRefusal(notFound(exchangeDeclare, "no "+theExchange(missing)))
}

func inequivalent(cause methodID, argument, resource, received, current string) refusal {
	return preconditionFailed(cause,
		fmt.Sprintf("inequivalent arg '%s' for %s: received %s but current is %s", argument, resource, received, current))
}

func TestExchangeEquivalence(t *testing.T) {
	t.Parallel()
	c := connect(t)
	name := c.declareExchange("direct")
	must(t, c.ExchangeDeclare(name, "direct", false, false, false, false, amqp.Table{"x-unknown": "ignored"}))
	// With several differences, the first in this order is reported.
	for _, test := range []struct {
		kind                          string
		durable, autoDelete, internal bool
		argument, received, current   string
	}{
		{"topic", true, true, true, "type", "'topic'", "'direct'"},
		{"direct", true, true, true, "durable", "'true'", "'false'"},
		{"direct", false, true, true, "auto_delete", "'true'", "'false'"},
		{"direct", false, false, true, "internal", "'true'", "'false'"},
	} {
		_ = c.newChannel().ExchangeDeclare(name, test.kind, test.durable, test.autoDelete, test.internal, false, nil)
		c.expectRefusal(inequivalent(exchangeDeclare, test.argument, theExchange(name), test.received, test.current))
	}
}

func TestInternalExchangeTakesOnlyFromExchanges(t *testing.T) {
	t.Parallel()
	c, internal := connect(t), exchangeName(t)
	must(t, c.ExchangeDeclare(internal, "fanout", false, false, true, false, nil))
	front, queue := c.declareExchange("fanout"), c.boundQueue(internal, "")
	must(t, c.ExchangeBind(internal, "", front, false, nil))
	c.publish(front, "", "x")
	c.expectDrained(queue, "x")
	c.publish(internal, "", "x")
	c.expectRefusal(accessRefused(basicPublish, "cannot publish to internal "+theExchange(internal)))
}

func (c *client) declareAutoDeleteExchange() string {
	c.t.Helper()
	name := exchangeName(c.t)
	must(c.t, c.ExchangeDeclare(name, "direct", false, true, false, false, nil))
	return name
}

func TestAutoDeleteExchangeGoesWithItsLastBinding(t *testing.T) {
	t.Parallel()
	c := connect(t)
	exchange := c.declareAutoDeleteExchange()
	queue := c.declareQueue()
	must(t, c.QueueUnbind(queue, "never bound", exchange, nil))
	assertEqual(t, "exists before any binding", c.exchangeExists(exchange), true)
	c.bind(queue, exchange, "a", nil)
	c.bind(queue, exchange, "b", nil)
	must(t, c.QueueUnbind(queue, "a", exchange, nil))
	assertEqual(t, "exists with one binding", c.exchangeExists(exchange), true)
	must(t, c.QueueUnbind(queue, "b", exchange, nil))
	assertEqual(t, "exists with none", c.exchangeExists(exchange), false)
}

func TestAutoDeleteCascadesFromADeletedQueue(t *testing.T) {
	t.Parallel()
	c := connect(t)
	outer, inner := c.declareAutoDeleteExchange(), c.declareAutoDeleteExchange()
	must(t, c.ExchangeBind(inner, "", outer, false, nil))
	must(t, errorOf(c.QueueDelete(c.boundQueue(inner, ""), false, false, false)))
	assertEqual(t, "inner exists", c.exchangeExists(inner), false)
	assertEqual(t, "outer exists", c.exchangeExists(outer), false)
}

func TestAutoDeleteIgnoresIncomingBindings(t *testing.T) {
	t.Parallel()
	c := connect(t)
	source, destination := c.declareExchange("direct"), c.declareAutoDeleteExchange()
	must(t, c.ExchangeBind(destination, "", source, false, nil))
	must(t, c.ExchangeUnbind(destination, "", source, false, nil))
	assertEqual(t, "destination exists", c.exchangeExists(destination), true)
}

func TestDeleteExchangeIfUnused(t *testing.T) {
	t.Parallel()
	c := connect(t)
	source, destination := c.declareExchange("direct"), c.declareExchange("direct")
	must(t, c.ExchangeBind(destination, "", source, false, nil))
	_ = c.newChannel().ExchangeDelete(source, true, false)
	c.expectRefusal(preconditionFailed(exchangeDelete, theExchange(source)+" in use"))
	// Being a destination is not a use.
	must(t, c.ExchangeDelete(destination, true, false))
	must(t, c.ExchangeDelete(source, true, false))
	assertEqual(t, "source exists", c.exchangeExists(source), false)
}

func TestDeletingAnExchangeDropsItsBindings(t *testing.T) {
	t.Parallel()
	c := connect(t)
	exchange := c.declareExchange("fanout")
	queue := c.boundQueue(exchange, "")
	c.publish(exchange, "", "before")
	must(t, c.ExchangeDelete(exchange, false, false))
	must(t, c.ExchangeDelete(exchange, false, false))
	must(t, c.ExchangeDeclare(exchange, "fanout", false, false, false, false, nil))
	c.publish(exchange, "", "after")
	c.expectDrained(queue, "before")
}

func TestLineBreaksAreStrippedFromDeclaredNames(t *testing.T) {
	t.Parallel()
	c, exchange, queue := connect(t), exchangeName(t), queueName(t)
	must(t, c.ExchangeDeclare(exchange+"\r\n", "fanout", false, false, false, false, nil))
	declared, err := c.QueueDeclare("\n"+queue, false, false, false, false, nil)
	must(t, err)
	assertEqual(t, "queue name", declared.Name, queue)
	c.bind(queue+"\r", exchange+"\n", "", nil)
	c.publish(exchange, "", "x")
	c.expectDrained(queue, "x")
}
