package conformance

import "testing"

func lockedQueue(cause methodID, queue string) refusal {
	want := resourceLocked(cause, "cannot obtain exclusive access to locked "+theQueue(queue)+
		". It could be originally declared on another connection or the exclusive property value"+
		" does not match that of the original declaration.")
	return want.shortened()
}

func TestExclusiveQueueIsLockedToItsConnection(t *testing.T) {
	t.Parallel()
	owner, other, queue := connect(t), connect(t), uniqueName()
	must(t, errorOf(owner.QueueDeclare(queue, false, false, true, false, nil)))
	owner.bind(queue, "amq.direct", "key", nil)
	for cause, action := range queueOperations {
		_ = action(other.newChannel(), queue)
		other.expectRefusal(lockedQueue(cause, queue))
	}
	_, _ = other.newChannel().QueueDeclare(queue, false, false, true, false, nil)
	other.expectRefusal(lockedQueue(queueDeclare, queue))
	_, _ = other.newChannel().QueueDeclarePassive(queue, false, false, false, false, nil)
	other.expectRefusal(lockedQueue(queueDeclare, queue))

	// Anyone may publish to it, and it outlives the channel that declared it.
	other.enqueue(queue, "x")
	must(t, owner.Close())
	sibling := owner.newChannel()
	sibling.expectDeliveries(sibling.consume(queue, ""), "x")
}

func TestOwnerRedeclaresItsExclusiveQueue(t *testing.T) {
	t.Parallel()
	c, queue := connect(t), uniqueName()
	must(t, errorOf(c.QueueDeclare(queue, true, false, true, false, nil)))
	// An exclusive queue is never durable, so the flag is not compared.
	must(t, errorOf(c.QueueDeclare(queue, false, false, true, false, nil)))
	must(t, errorOf(c.QueueDeclare(queue, true, false, true, false, nil)))
	_, _ = c.QueueDeclare(queue, false, false, false, false, nil)
	c.expectRefusal(lockedQueue(queueDeclare, queue))
}

func TestExclusiveQueueIsGoneByCloseOK(t *testing.T) {
	t.Parallel()
	observer, owner := connect(t), connect(t)
	queue := owner.declareExclusiveQueue()
	must(t, owner.connection.Close())
	assertEqual(t, "queue exists", observer.queueExists(queue), false)
}

func TestExclusiveQueueGoesWithAVanishedConnection(t *testing.T) {
	t.Parallel()
	const exclusive = uint8(1 << 2)
	observer, r := connect(t), connectRaw(t)
	r.send(1, queueDeclare, ticket, "", exclusive, emptyTable)
	queue := r.expect(1, queueDeclareOK).shortString()
	r.vanish()
	observer.awaitDeleted(queue)
}

func (c *client) awaitDeleted(queue string) {
	c.t.Helper()
	eventually(c.t, "queue exists", func() bool { return c.queueExists(queue) }, false)
}

func (c *client) declareAutoDeleteQueue() string {
	c.t.Helper()
	queue := queueName(c.t)
	must(c.t, errorOf(c.QueueDeclare(queue, false, true, false, false, nil)))
	return queue
}

func TestAutoDeleteQueueGoesWithItsLastConsumer(t *testing.T) {
	t.Parallel()
	for name, leave := range map[string]func(*client) error{
		"cancel":           func(c *client) error { return c.Cancel("last", false) },
		"channel close":    func(c *client) error { return c.Close() },
		"connection close": func(c *client) error { return c.connection.Close() },
	} {
		runParallel(t, name, func(t *testing.T) {
			observer, c := connect(t), connect(t)
			queue := c.declareAutoDeleteQueue()
			c.consume(queue, "first")
			deliveries := c.consume(queue, "last")
			must(t, c.Cancel("first", false))
			c.enqueue(queue, "unacked")
			c.expectDeliveries(deliveries, "unacked")
			must(t, leave(c))
			observer.awaitDeleted(queue)
		})
	}
}

func TestAutoDeleteQueueStaysUntilItHasHadAConsumer(t *testing.T) {
	t.Parallel()
	observer, c := connect(t), connect(t)
	queue := c.declareAutoDeleteQueue()
	c.enqueue(queue, "1")
	c.get(queue)
	must(t, c.connection.Close())
	observer.awaitReady(queue, 1)
}

func (c *client) purge(queue string) int {
	c.t.Helper()
	count, err := c.QueuePurge(queue, false)
	must(c.t, err)
	return count
}

func TestPurgeSparesUnackedMessages(t *testing.T) {
	t.Parallel()
	c := connect(t)
	queue := c.filledQueue(4)
	held := c.get(queue)
	must(t, c.get(queue).Reject(true))
	assertEqual(t, "purged", c.purge(queue), 3)
	assertEqual(t, "purged again", c.purge(queue), 0)
	must(t, held.Reject(true))
	c.expectDrained(queue, "1*")
}

func TestDeleteCountsReadyMessages(t *testing.T) {
	t.Parallel()
	c := connect(t)
	queue := c.filledQueue(3)
	c.get(queue)
	for _, want := range []int{2, 0} {
		count, err := c.QueueDelete(queue, false, false, false)
		must(t, err)
		assertEqual(t, "deleted messages", count, want)
	}
}

func TestConditionalDelete(t *testing.T) {
	t.Parallel()
	c := connect(t)
	queue := c.filledQueue(2)
	must(t, c.Qos(1, 0, false))
	c.expectDeliveries(c.consume(queue, "user"), "1")

	_, _ = c.newChannel().QueueDelete(queue, true, false, false)
	c.expectRefusal(preconditionFailed(queueDelete, theQueue(queue)+" in use"))
	for _, ifUnused := range []bool{false, true} {
		_, _ = c.newChannel().QueueDelete(queue, ifUnused, true, false)
		c.expectRefusal(preconditionFailed(queueDelete, theQueue(queue)+" not empty"))
	}

	// The unacked message stands in the way of neither condition.
	must(t, c.Cancel("user", false))
	c.purge(queue)
	must(t, errorOf(c.QueueDelete(queue, true, true, false)))
	assertEqual(t, "queue exists", c.queueExists(queue), false)
}

func TestSettlesForADeletedQueueMissItsSuccessor(t *testing.T) {
	t.Parallel()
	c := connect(t)
	queue := c.filledQueue(2)
	first, second := c.get(queue), c.get(queue)
	must(t, errorOf(c.QueueDelete(queue, false, false, false)))
	must(t, errorOf(c.QueueDeclare(queue, false, false, false, false, nil)))
	c.enqueue(queue, "a", "b")
	must(t, first.Ack(false))
	must(t, second.Reject(true))
	c.expectDrained(queue, "a", "b")
}
