package conformance

import "testing"

func TestUnackedMessagesReturnInOrder(t *testing.T) {
	t.Parallel()
	for name, die := range map[string]func(*rawClient){
		"channel close":    func(r *rawClient) { r.sendClose(1, channelClose) },
		"connection close": func(r *rawClient) { r.sendClose(0, connectionClose) },
		"socket reset":     (*rawClient).vanish,
		// These two never send close-ok: the messages must not wait for it.
		"channel error":    (*rawClient).provokeChannelClose,
		"connection error": func(r *rawClient) { r.send(1, channelOpen, "") },
	} {
		runParallel(t, name, func(t *testing.T) {
			c, r := connect(t), connectRaw(t)
			queue := c.filledQueue(6)
			r.send(1, basicQos, uint32(0), uint16(4), noFlags)
			r.expect(1, basicQosOK)
			r.consume(queue, "tag")
			for range 4 {
				r.expect(1, basicDeliver)
				r.expectContent()
			}
			die(r)
			c.awaitReady(queue, 6)
			assertEqual(t, "consumers", c.inspect(queue).Consumers, 0)
			c.expectDrained(queue, "1*", "2*", "3*", "4*", "5", "6")
		})
	}
}

func TestReturnedMessagesWakeAWaitingConsumer(t *testing.T) {
	t.Parallel()
	holder := connect(t)
	queue := holder.filledQueue(3)
	holder.expectDeliveries(holder.consume(queue, ""), "1", "2", "3")
	waiter := connect(t)
	deliveries := waiter.consume(queue, "")
	must(t, holder.connection.Close())
	waiter.expectDeliveries(deliveries, "1*", "2*", "3*")
}

func TestRequeuedMessagesTakeTheirOriginalPlaces(t *testing.T) {
	t.Parallel()
	c, queue := holdingFour(t)
	c.enqueue(queue, "5")
	for _, tag := range []uint64{3, 1, 4, 2} {
		must(t, c.Reject(tag, true))
	}
	c.expectDrained(queue, "1*", "2*", "3*", "4*", "5")
}

func TestMessagesOfSeveralChannelsMergeInOrder(t *testing.T) {
	t.Parallel()
	c, odd, even := connect(t), connect(t), connect(t)
	queue := c.filledQueue(5)
	for range 2 {
		odd.get(queue)
		even.get(queue)
	}
	must(t, even.Close())
	must(t, odd.Close())
	c.awaitReady(queue, 5)
	c.expectDrained(queue, "1*", "2*", "3*", "4*", "5")
}

func TestRedeliveredIsPerQueue(t *testing.T) {
	t.Parallel()
	c := connect(t)
	exchange := c.declareExchange("fanout")
	rejected, untouched := c.boundQueue(exchange, ""), c.boundQueue(exchange, "")
	c.publish(exchange, "", "x")
	must(t, c.get(rejected).Reject(true))
	c.expectDrained(rejected, "x*")
	c.expectDrained(untouched, "x")
}

func TestGotMessagesAreBackOnceTheCloseIsAnswered(t *testing.T) {
	t.Parallel()
	skipUnlessLeveret(t, "RabbitMQ's queues learn of a close in their own time")
	c, holder := connect(t), connect(t)
	queue := c.filledQueue(1)
	for range 50 {
		getter := holder.newChannel()
		getter.get(queue)
		must(t, getter.Close())
		assertEqual(t, "ready messages", c.inspect(queue).Messages, 1)
	}
}
