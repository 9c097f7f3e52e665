package conformance

import (
	"fmt"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

func TestBindingTwiceMakesOneBinding(t *testing.T) {
	t.Parallel()
	c := connect(t)
	exchange := c.declareExchange("direct")
	queue := c.boundQueue(exchange, "key", "key")
	c.publish(exchange, "key", "bound")
	must(t, c.QueueUnbind(queue, "key", exchange, nil))
	c.publish(exchange, "key", "unbound")
	c.expectDrained(queue, "bound")
}

func TestArgumentsArePartOfABindingsIdentity(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"direct", "fanout", "topic", "headers"} {
		runParallel(t, kind, func(t *testing.T) {
			c := connect(t)
			exchange, queue := c.declareExchange(kind), c.declareQueue()
			first, second := amqp.Table{"x-n": int32(1)}, amqp.Table{"x-n": int32(2)}
			c.bind(queue, exchange, "key", first)
			c.bind(queue, exchange, "key", second)
			for i, arguments := range []amqp.Table{nil, first, {"x-n": int64(2)}, second} {
				must(t, c.QueueUnbind(queue, "key", exchange, arguments))
				c.publish(exchange, "key", fmt.Sprint(i+1))
			}
			c.expectDrained(queue, "1", "2", "3")
		})
	}
}

func TestOrderOfArgumentsIsNotPartOfABindingsIdentity(t *testing.T) {
	t.Parallel()
	c, r := connect(t), connectRaw(t)
	exchange, queue := c.declareExchange("fanout"), c.declareQueue()
	r.send(1, queueBind, ticket, queue, exchange, "", noFlags, table(entry("b", 'V'), entry("a", 'V')))
	r.expect(1, queueBindOK)
	r.send(1, queueUnbind, ticket, queue, exchange, "", table(entry("a", 'V'), entry("b", 'V')))
	r.expect(1, queueUnbindOK)
	c.publish(exchange, "", "x")
	c.expectDrained(queue)
}

func TestBindingNeedsBothEnds(t *testing.T) {
	t.Parallel()
	c, missing := connect(t), uniqueName()
	exchange, queue := c.declareExchange("direct"), c.declareQueue()

	_ = c.newChannel().QueueBind(missing, "", exchange, false, nil)
	c.expectRefusal(notFound(queueBind, "no "+theQueue(missing)))
	_ = c.newChannel().QueueBind(queue, "", missing, false, nil)
	c.expectRefusal(notFound(queueBind, "no "+theExchange(missing)))
	_ = c.newChannel().QueueBind(missing, "", missing, false, nil)
	c.expectRefusal(notFound(queueBind, "no "+theExchange(missing)))
	_ = c.newChannel().ExchangeBind(missing, "", exchange, false, nil)
	c.expectRefusal(notFound(exchangeBind, "no "+theExchange(missing)))
	_ = c.newChannel().ExchangeBind(exchange, "", missing, false, nil)
	c.expectRefusal(notFound(exchangeBind, "no "+theExchange(missing)))
}

func TestUnbindingWhatIsAbsentSucceeds(t *testing.T) {
	t.Parallel()
	c, missing := connect(t), uniqueName()
	exchange, queue := c.declareExchange("direct"), c.declareQueue()
	must(t, c.QueueUnbind(queue, "key", exchange, nil))
	must(t, c.QueueUnbind(missing, "key", exchange, nil))
	must(t, c.QueueUnbind(queue, "key", missing, nil))
	must(t, c.ExchangeUnbind(missing, "key", exchange, false, nil))
	must(t, c.ExchangeUnbind(exchange, "key", missing, false, nil))
}

func TestDeletingADestinationDropsItsBindings(t *testing.T) {
	t.Parallel()
	c := connect(t)
	source, middle, queue := c.declareExchange("fanout"), c.declareExchange("fanout"), c.declareQueue()
	c.bind(queue, source, "", nil)
	must(t, c.ExchangeBind(middle, "", source, false, nil))

	must(t, errorOf(c.QueueDelete(queue, false, false, false)))
	must(t, c.ExchangeDelete(middle, false, false))
	must(t, errorOf(c.QueueDeclare(queue, false, false, false, false, nil)))
	must(t, c.ExchangeDeclare(middle, "fanout", false, false, false, false, nil))
	c.bind(queue, middle, "", nil)
	c.publish(source, "", "x")
	c.expectDrained(queue)
}

func TestEveryConnectionSeesABindingAtOnce(t *testing.T) {
	t.Parallel()
	c := connect(t)
	exchange, queue := c.declareExchange("topic"), c.declareQueue()
	publishers := []*client{connect(t), connect(t), connect(t), connect(t)}
	for i, key := range numbered(40) {
		publisher := publishers[i%len(publishers)]
		c.bind(queue, exchange, key, nil)
		publisher.publish(exchange, key, key)
		publisher.expectDrained(queue, key)
		must(t, c.QueueUnbind(queue, key, exchange, nil))
		publisher.publish(exchange, key, key)
		publisher.expectDrained(queue)
	}
}
