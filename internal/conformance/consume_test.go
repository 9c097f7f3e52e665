package conformance

import (
	"regexp"
	"testing"
)

func TestGeneratedConsumerTag(t *testing.T) {
	t.Parallel()
	queue, r := connect(t).filledQueue(1), connectRaw(t)
	r.send(1, basicConsume, ticket, queue, "", noFlags, emptyTable)
	tag := r.expect(1, basicConsumeOK).shortString()
	if !regexp.MustCompile(`^amq\.ctag-[\w-]{22}$`).MatchString(tag) {
		t.Errorf("generated tag is %q", tag)
	}
	assertEqual(t, "tag of the delivery", r.expect(1, basicDeliver).shortString(), tag)
}

func TestConsumerTagIsUniqueWithinItsChannel(t *testing.T) {
	t.Parallel()
	c := connect(t)
	queue, other := c.declareQueue(), c.declareQueue()
	c.newChannel().consume(queue, "tag")
	c.consume(queue, "tag")
	must(t, c.Cancel("tag", false))
	c.consume(queue, "tag")
	_, _ = c.Consume(other, "tag", false, false, false, false, nil)
	c.expectRefusal(notAllowed(basicConsume, "attempt to reuse consumer tag 'tag'"))
}

func TestExclusiveConsumer(t *testing.T) {
	t.Parallel()
	c := connect(t)
	queue := c.declareQueue()
	inExclusiveUse := accessRefused(basicConsume, theQueue(queue)+" in exclusive use")
	consume := func(on *client, exclusive bool) error {
		return errorOf(on.Consume(queue, "tag", false, exclusive, false, false, nil))
	}

	must(t, consume(c, false))
	_ = consume(c.newChannel(), true)
	c.expectRefusal(inExclusiveUse)
	must(t, c.Cancel("tag", false))

	must(t, consume(c, true))
	for _, exclusive := range []bool{false, true} {
		_ = consume(c.newChannel(), exclusive)
		c.expectRefusal(inExclusiveUse)
	}
	c.newChannel().expectDrained(queue) // A get is still allowed.
	must(t, c.Close())
	must(t, consume(c.newChannel(), true))
}

func TestNoLocalIsIgnored(t *testing.T) {
	t.Parallel()
	c := connect(t)
	queue := c.declareQueue()
	deliveries, err := c.Consume(queue, "", true, false, true, false, nil)
	must(t, err)
	c.enqueue(queue, "own")
	c.expectDeliveries(deliveries, "own")
}

func TestDeliveryTagsCountEverythingOnTheChannel(t *testing.T) {
	t.Parallel()
	c := connect(t)
	tags := []uint64{
		c.get(c.filledQueue(1)).DeliveryTag,
		receive(t, c.consumeNoAck(c.filledQueue(1))).DeliveryTag,
		receive(t, c.consume(c.filledQueue(1), "")).DeliveryTag,
		c.newChannel().get(c.filledQueue(1)).DeliveryTag,
	}
	assertEqual(t, "delivery tags", tags, []uint64{1, 2, 3, 1})
}

func TestNoAckDeliveriesDoNotReturn(t *testing.T) {
	t.Parallel()
	c := connect(t)
	queue, consumer := c.filledQueue(3), c.newChannel()
	consumer.expectDeliveries(consumer.consumeNoAck(queue), numbered(3)...)
	must(t, consumer.Close())
	c.expectDrained(queue)
}

func TestConsumersTakeTurns(t *testing.T) {
	t.Parallel()
	c := connect(t)
	queue := c.declareQueue()
	first, second, third := c.consume(queue, ""), connect(t).consume(queue, ""), c.consume(queue, "")
	c.enqueue(queue, numbered(6)...)
	c.expectDeliveries(first, "1", "4")
	c.expectDeliveries(second, "2", "5")
	c.expectDeliveries(third, "3", "6")
}

func TestGetReportsWhatRemains(t *testing.T) {
	t.Parallel()
	c := connect(t)
	queue := c.filledQueue(3)
	for _, want := range []uint32{2, 1, 0} {
		assertEqual(t, "remaining", c.get(queue).MessageCount, want)
	}
	c.expectDrained(queue)
}

func TestOnlyAnAcknowledgingGetReturns(t *testing.T) {
	t.Parallel()
	c := connect(t)
	queue, getter := c.filledQueue(2), c.newChannel()
	getter.get(queue)
	getter.expectDrained(queue, "2")
	must(t, getter.Close())
	c.awaitReady(queue, 1)
	c.expectDrained(queue, "1*")
}
