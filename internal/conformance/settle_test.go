package conformance

import (
	"errors"
	"fmt"
	"testing"
)

// holdingFour returns a client that holds the bodies "1" to "4" under the tags 1 to 4.
func holdingFour(t *testing.T) (c *client, queue string) {
	t.Helper()
	c = connect(t)
	queue = c.filledQueue(4)
	c.expectDeliveries(c.consume(queue, "tag"), numbered(4)...)
	must(t, c.Cancel("tag", false))
	return c, queue
}

func TestSettling(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		settle            func(*client) error
		requeued, unacked []string
	}{
		"ack one":         {func(c *client) error { return c.Ack(2, false) }, nil, []string{"1*", "3*", "4*"}},
		"ack multiple":    {func(c *client) error { return c.Ack(3, true) }, nil, []string{"4*"}},
		"ack all by 0":    {func(c *client) error { return c.Ack(0, true) }, nil, nil},
		"ack over a gap":  {func(c *client) error { return errors.Join(c.Ack(2, false), c.Ack(3, true)) }, nil, []string{"4*"}},
		"ack 0 of none":   {func(c *client) error { return errors.Join(c.Ack(4, true), c.Ack(0, true)) }, nil, nil},
		"reject and drop": {func(c *client) error { return c.Reject(2, false) }, nil, []string{"1*", "3*", "4*"}},
		"reject":          {func(c *client) error { return c.Reject(2, true) }, []string{"2*"}, []string{"1*", "3*", "4*"}},
		"nack one":        {func(c *client) error { return c.Nack(2, false, true) }, []string{"2*"}, []string{"1*", "3*", "4*"}},
		"nack multiple":   {func(c *client) error { return c.Nack(2, true, true) }, []string{"1*", "2*"}, []string{"3*", "4*"}},
		"nack and drop":   {func(c *client) error { return c.Nack(2, true, false) }, nil, []string{"3*", "4*"}},
		"nack all by 0":   {func(c *client) error { return c.Nack(0, true, true) }, []string{"1*", "2*", "3*", "4*"}, nil},
		"recover":         {func(c *client) error { return c.recoverAll() }, []string{"1*", "2*", "3*", "4*"}, nil},
	} {
		runParallel(t, name, func(t *testing.T) {
			c, queue := holdingFour(t)
			must(t, test.settle(c))
			c.expectDrained(queue, test.requeued...)
			must(t, c.Close())
			observer := c.newChannel()
			observer.awaitReady(queue, len(test.unacked))
			observer.expectDrained(queue, test.unacked...)
		})
	}
}

func (c *client) recoverAll() error {
	return c.Recover(true) //nolint:staticcheck // Deprecated in the library, but Spring AMQP sends it.
}

func TestUnknownDeliveryTags(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		settle  func(*client) error
		cause   methodID
		tag     int
		returns int
	}{
		"ack":                  {func(c *client) error { return c.Ack(5, false) }, basicAck, 5, 4},
		"ack multiple":         {func(c *client) error { return c.Ack(5, true) }, basicAck, 5, 4},
		"ack 0":                {func(c *client) error { return c.Ack(0, false) }, basicAck, 0, 4},
		"nack":                 {func(c *client) error { return c.Nack(5, true, false) }, basicNack, 5, 4},
		"reject 0":             {func(c *client) error { return c.Reject(0, false) }, basicReject, 0, 4},
		"ack twice":            {func(c *client) error { return errors.Join(c.Ack(2, false), c.Ack(2, false)) }, basicAck, 2, 3},
		"multiple up to a gap": {func(c *client) error { return errors.Join(c.Ack(2, false), c.Ack(2, true)) }, basicAck, 2, 3},
		"ack after requeue":    {func(c *client) error { return errors.Join(c.Reject(2, true), c.Ack(2, false)) }, basicAck, 2, 4},
		"ack after recover":    {func(c *client) error { return errors.Join(c.recoverAll(), c.Ack(1, false)) }, basicAck, 1, 4},
	} {
		runParallel(t, name, func(t *testing.T) {
			c, queue := holdingFour(t)
			must(t, test.settle(c))
			c.expectRefusal(preconditionFailed(test.cause, fmt.Sprint("unknown delivery tag ", test.tag)))
			connect(t).awaitReady(queue, test.returns)
		})
	}
}

func TestAckOfANoAckDelivery(t *testing.T) {
	t.Parallel()
	c := connect(t)
	must(t, receive(t, c.consumeNoAck(c.filledQueue(1))).Ack(false))
	c.expectRefusal(preconditionFailed(basicAck, "unknown delivery tag 1"))
}

func TestMultipleSpansQueues(t *testing.T) {
	t.Parallel()
	c := connect(t)
	queues := []string{c.filledQueue(2), c.filledQueue(2), c.filledQueue(2)}
	for _, queue := range append(queues, queues...) {
		c.get(queue)
	}
	must(t, c.Ack(2, true))
	must(t, c.Nack(5, true, true))
	c.expectDrained(queues[0], "2*")
	c.expectDrained(queues[1], "2*")
	c.expectDrained(queues[2], "1*")
}

func TestRecoverRedeliversUnderNewTags(t *testing.T) {
	t.Parallel()
	c := connect(t)
	deliveries := c.consume(c.filledQueue(2), "")
	c.expectDeliveries(deliveries, "1", "2")
	must(t, c.recoverAll())
	c.expectDeliveries(deliveries, "1*")
	assertEqual(t, "delivery tag", receive(t, deliveries).DeliveryTag, 4)
}

func TestRecoverAsyncHasNoReply(t *testing.T) {
	t.Parallel()
	queue, r := connect(t).filledQueue(1), connectRaw(t)
	r.send(1, basicGet, ticket, queue, noFlags)
	r.expect(1, basicGetOK)
	r.expectContent()
	r.send(1, basicRecoverAsync, true)
	assertEqual(t, "body", string(r.get(queue).body), "1")
}

func TestRecoverWithoutRequeueIsNotImplemented(t *testing.T) {
	t.Parallel()
	for _, method := range []methodID{basicRecover, basicRecoverAsync} {
		r := connectRaw(t)
		r.send(1, method, false)
		r.expectRefusal(notImplemented(method, "requeue=false"))
	}
}
