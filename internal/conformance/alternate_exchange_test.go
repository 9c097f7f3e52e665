package conformance

import (
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

func alternateTo(exchange string) amqp.Table { return amqp.Table{"alternate-exchange": exchange} }

func TestAlternateExchangeTakesOnlyWhatNoBindingMatches(t *testing.T) {
	t.Parallel()
	c, alternate := connect(t), exchangeName(t)
	must(t, c.ExchangeDeclare(alternate, "fanout", false, false, true, false, nil))
	front := c.declareExchangeWith("direct", alternateTo(alternate))
	bound, rest := c.boundQueue(front, "known"), c.boundQueue(alternate, "")
	// A binding to an exchange counts as a match, even if it leads nowhere.
	must(t, c.ExchangeBind(c.declareExchange("fanout"), "dead end", front, false, nil))
	for _, key := range []string{"known", "dead end", "unknown"} {
		c.publish(front, key, key)
	}
	c.expectDrained(bound, "known")
	delivery := c.get(rest)
	assertEqual(t, "route", []string{delivery.Exchange, delivery.RoutingKey}, []string{front, "unknown"})
	c.expectDrained(rest)
}

func TestMandatoryIsJudgedAfterAChainOfAlternates(t *testing.T) {
	t.Parallel()
	c, r, front := connect(t), connectRawConfirming(t), exchangeName(t)
	last := c.declareExchangeWith("direct", alternateTo(front))
	middle := c.declareExchangeWith("topic", alternateTo(last))
	must(t, c.ExchangeDeclare(front, "direct", false, false, false, false, alternateTo(middle)))
	queue := c.boundQueue(last, "known")
	r.write(mandatoryFrames(front, "known", "1"), mandatoryFrames(front, "round the loop", "2"))
	assertEqual(t, "returns", r.awaitConfirms(2), []string{"2"})
	c.expectDrained(queue, "1")
}

func TestAlternateExchangeMayComeAndGo(t *testing.T) {
	t.Parallel()
	c, alternate := connect(t), exchangeName(t)
	returns := c.NotifyReturn(make(chan amqp.Return, 2))
	front := c.declareExchangeWith("direct", alternateTo(alternate))
	c.publish(front, "", "before")
	must(t, c.ExchangeDeclare(alternate, "fanout", false, false, false, false, nil))
	queue := c.boundQueue(alternate, "")
	c.publish(front, "", "during")
	must(t, c.ExchangeDelete(alternate, false, false))
	must(t, c.Publish(front, "", true, false, withHeaders("after", nil)))
	assertEqual(t, "returned", string(receive(t, returns).Body), "after")
	c.expectDrained(queue, "during")
}

func TestAlternateOfAnExchangeBehindAnother(t *testing.T) {
	t.Parallel()
	c := connect(t)
	front, alternate := c.declareExchange("fanout"), c.declareExchange("fanout")
	must(t, c.ExchangeBind(c.declareExchangeWith("direct", alternateTo(alternate)), "", front, false, nil))
	direct, indirect := c.boundQueue(front, ""), c.boundQueue(alternate, "")
	c.publish(front, "", "x")
	c.expectDrained(direct, "x")
	c.expectDrained(indirect, "x")
}

func TestDefaultExchangeAsAlternateRoutesNowhere(t *testing.T) {
	t.Parallel()
	c := connect(t)
	queue := c.declareQueue()
	c.publish(c.declareExchangeWith("direct", alternateTo("")), queue, "x")
	c.expectDrained(queue)
}

func TestAlternateExchangeArgumentIsChecked(t *testing.T) {
	t.Parallel()
	c, name := connect(t), exchangeName(t)
	declare := func(arguments amqp.Table) error {
		return c.newChannel().ExchangeDeclare(name, "direct", false, false, false, false, arguments)
	}
	_ = declare(amqp.Table{"alternate-exchange": int32(1)})
	c.expectRefusal(preconditionFailed(exchangeDeclare, "invalid type 'signedint' for arg 'alternate-exchange' in "+theExchange(name)))
	must(t, declare(alternateTo("a")))
	_ = declare(alternateTo("b"))
	c.expectRefusal(inequivalent(exchangeDeclare, "alternate-exchange", theExchange(name), "'b'", "'a'"))
	_ = declare(nil)
	c.expectRefusal(inequivalent(exchangeDeclare, "alternate-exchange", theExchange(name), "none", "the value 'a' of type 'longstr'"))
}
