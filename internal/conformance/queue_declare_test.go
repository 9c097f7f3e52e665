package conformance

import (
	"regexp"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

func TestDeclareCountsReadyMessagesAndConsumers(t *testing.T) {
	t.Parallel()
	c := connect(t)
	queue := c.filledQueue(5)
	must(t, c.Qos(2, 0, false))
	c.expectDeliveries(c.consume(queue, ""), "1", "2")
	want := amqp.Queue{Name: queue, Messages: 3, Consumers: 1}
	assertEqual(t, "passive declare", c.inspect(queue), want)
	redeclared, err := c.QueueDeclare(queue, false, false, false, false, nil)
	must(t, err)
	assertEqual(t, "declare", redeclared, want)
}

func TestPassiveQueueDeclare(t *testing.T) {
	t.Parallel()
	c, missing := connect(t), uniqueName()
	must(t, errorOf(c.QueueDeclarePassive(c.declareQueue(), true, true, true, false, amqp.Table{"x-expires": "ignored"})))
	_, _ = c.QueueDeclarePassive(missing, false, false, false, false, nil)
	c.expectRefusal(notFound(queueDeclare, "no "+theQueue(missing)))
}

func TestServerNamedQueues(t *testing.T) {
	t.Parallel()
	c := connect(t)
	first, second := c.declareExclusiveQueue(), c.declareExclusiveQueue()
	if !regexp.MustCompile(`^amq\.gen-[\w-]{22}$`).MatchString(first) || first == second {
		t.Fatalf("generated names are %q and %q", first, second)
	}
	assertEqual(t, "passive declare", c.inspect(first).Name, first)
	_, _ = c.QueueDeclare(first, false, false, true, false, nil)
	c.expectRefusal(accessRefused(queueDeclare, "queue name '"+first+"' contains reserved prefix 'amq.*'"))
}

func TestReservedQueueName(t *testing.T) {
	t.Parallel()
	c, name := connect(t), "amq."+uniqueName()
	_, _ = c.QueueDeclare(name, false, false, false, false, nil)
	c.expectRefusal(accessRefused(queueDeclare, "queue name '"+name+"' contains reserved prefix 'amq.*'"))
}

func TestEmptyNameMeansTheLastDeclaredQueue(t *testing.T) {
	t.Parallel()
	c := connect(t)
	exchange, queue := c.declareExchange("direct"), c.declareQueue()
	c.declareQueue()
	c.inspect(queue) // A passive declare counts too.

	// With an empty name, an empty key stands for the queue's name as well.
	c.bind("", exchange, "", nil)
	c.bind("", exchange, "key", nil)
	for _, key := range []string{"", queue, "key"} {
		c.publish(exchange, key, key)
	}
	c.expectDrained("", queue, "key")
	must(t, c.QueueUnbind("", "", exchange, nil))
	c.publish(exchange, queue, "unbound")
	c.enqueue(queue, "purged")
	assertEqual(t, "purged", c.purge(""), 1)

	c.enqueue(queue, "consumed")
	c.expectDeliveries(c.consume("", ""), "consumed")
	must(t, errorOf(c.QueueDelete("", false, false, false)))
	assertEqual(t, "queue exists", c.queueExists(queue), false)
}

func TestEmptyNameBeforeAnyDeclare(t *testing.T) {
	t.Parallel()
	c := connect(t)
	c.declareQueue() // Each channel remembers its own.
	for cause, action := range queueOperations {
		_ = action(c.newChannel(), "")
		c.expectRefusal(notFound(cause, "no previously declared queue"))
	}
}

func TestPassiveDeclareDoesNotExpandTheEmptyName(t *testing.T) {
	t.Parallel()
	c := connect(t)
	c.declareQueue()
	_, _ = c.QueueDeclarePassive("", false, false, false, false, nil)
	c.expectRefusal(notFound(queueDeclare, "no "+theQueue("")))
}

// queueOperations holds every method that names an existing queue, apart from declare.
var queueOperations = map[methodID]func(c *client, queue string) error{
	queueBind:   func(c *client, queue string) error { return c.QueueBind(queue, "key", "amq.direct", false, nil) },
	queueUnbind: func(c *client, queue string) error { return c.QueueUnbind(queue, "key", "amq.direct", nil) },
	queuePurge:  func(c *client, queue string) error { return errorOf(c.QueuePurge(queue, false)) },
	queueDelete: func(c *client, queue string) error { return errorOf(c.QueueDelete(queue, false, false, false)) },
	basicConsume: func(c *client, queue string) error {
		return errorOf(c.Consume(queue, "", false, false, false, false, nil))
	},
	basicGet: func(c *client, queue string) error {
		_, _, err := c.Get(queue, true)
		return err
	},
}

func TestOperationsOnAMissingQueue(t *testing.T) {
	t.Parallel()
	c, missing := connect(t), uniqueName()
	for cause, action := range queueOperations {
		err := action(c.newChannel(), missing)
		if cause == queueDelete || cause == queueUnbind {
			must(t, err)
		} else {
			c.expectRefusal(notFound(cause, "no "+theQueue(missing)))
		}
	}
}

func TestQueueEquivalence(t *testing.T) {
	t.Parallel()
	c := connect(t)
	queue := c.declareQueue()
	_, _ = c.newChannel().QueueDeclare(queue, true, true, false, false, nil)
	c.expectRefusal(inequivalent(queueDeclare, "durable", theQueue(queue), "'true'", "'false'"))
	_, _ = c.newChannel().QueueDeclare(queue, false, true, false, false, nil)
	c.expectRefusal(inequivalent(queueDeclare, "auto_delete", theQueue(queue), "'true'", "'false'"))
	_, _ = c.newChannel().QueueDeclare(queue, false, false, true, false, nil)
	c.expectRefusal(lockedQueue(queueDeclare, queue))
}

func TestQueueArgumentEquivalence(t *testing.T) {
	t.Parallel()
	c, plain, limited := connect(t), queueName(t), queueName(t)
	declare := func(queue string, arguments amqp.Table) error {
		return errorOf(c.newChannel().QueueDeclare(queue, false, false, false, false, arguments))
	}
	must(t, declare(plain, nil))
	must(t, declare(plain, amqp.Table{"x-unknown": 1, "custom": "value"}))
	must(t, declare(plain, amqp.Table{"x-queue-type": "classic"}))
	must(t, declare(limited, amqp.Table{"x-max-length": int32(10)}))
	must(t, declare(limited, amqp.Table{"x-max-length": int8(10)}))

	_ = declare(plain, amqp.Table{"x-max-length": int32(10)})
	c.expectRefusal(inequivalent(queueDeclare, "x-max-length", theQueue(plain), "the value '10' of type 'signedint'", "none"))
	_ = declare(limited, nil)
	c.expectRefusal(inequivalent(queueDeclare, "x-max-length", theQueue(limited), "none", "the value '10' of type 'signedint'"))
	_ = declare(limited, amqp.Table{"x-max-length": int32(11)})
	c.expectRefusal(inequivalent(queueDeclare, "x-max-length", theQueue(limited), "'11'", "'10'"))
}

func TestArgumentsThatOlderFrameworksSend(t *testing.T) {
	t.Parallel()
	arguments := amqp.Table{"x-queue-master-locator": "client-local", "x-queue-mode": "lazy", "x-queue-version": 2}
	must(t, errorOf(connect(t).QueueDeclare(queueName(t), true, false, false, false, arguments)))
}

func TestConcurrentDeclaresMakeOneQueue(t *testing.T) {
	t.Parallel()
	c, queue := connect(t), queueName(t)
	rivals := []*rawClient{connectRaw(t), connectRaw(t), connectRaw(t), connectRaw(t)}
	for _, r := range rivals {
		r.write(methodFrame(1, queueDeclare, ticket, queue, noFlags, emptyTable), messageFrames(1, queue, noProperties, "x"))
	}
	for _, r := range rivals {
		assertEqual(t, "name", r.expect(1, queueDeclareOK).shortString(), queue)
	}
	c.awaitReady(queue, len(rivals))
}
