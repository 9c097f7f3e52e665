package conformance

import (
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

var (
	txSelect   = methodID{90, 10}
	txSelectOK = methodID{90, 11}
	txCommit   = methodID{90, 20}
	txCommitOK = methodID{90, 21}
	txRollback = methodID{90, 30}
)

func (c *client) newTransactionalChannel() *client {
	c.t.Helper()
	tx := c.newChannel()
	must(c.t, tx.Tx())
	return tx
}

func TestPublishesTakeEffectAtCommit(t *testing.T) {
	onBothQueueTypes(t, func(t *testing.T, c *client, queueType string) {
		queue, tx := c.declareQueueOf(queueType), c.newTransactionalChannel()
		must(t, tx.TxCommit())
		for range 2 {
			tx.enqueue(queue, "rolled back")
			must(t, tx.TxRollback())
			tx.enqueue(queue, "1")
			must(t, tx.Tx()) // Selecting again changes nothing.
			tx.publishMessage("", queue, amqp.Publishing{Body: []byte("2"), DeliveryMode: amqp.Persistent})
			tx.expectDrained(queue)
			must(t, tx.TxCommit())
			connect(t).expectDrained(queue, "1", "2")
		}
	})
}

func TestLargeTransactionAcrossQueues(t *testing.T) {
	t.Parallel()
	c := connect(t)
	exchange, tx := c.declareExchange("fanout"), c.newTransactionalChannel()
	queues := []string{c.boundQueue(exchange, ""), c.boundQueue(exchange, ""), c.boundQueue(exchange, "")}
	const count = 3000
	for range count {
		tx.publishMessage(exchange, "", amqp.Publishing{Body: make([]byte, 2000)})
	}
	must(t, tx.TxCommit())
	for _, queue := range queues {
		assertEqual(t, "messages", c.purge(queue), count)
	}
}

func TestClosingAChannelRollsBack(t *testing.T) {
	t.Parallel()
	c := connect(t)
	queue, tx := c.filledQueue(3), c.newTransactionalChannel()
	must(t, tx.get(queue).Ack(false))
	must(t, tx.TxCommit())
	must(t, tx.get(queue).Ack(false))
	must(t, tx.get(queue).Reject(false))
	tx.enqueue(queue, "uncommitted")
	must(t, tx.Close())
	c.awaitReady(queue, 2)
	c.expectDrained(queue, "2*", "3*")
}

func TestSettlesTakeEffectAtCommit(t *testing.T) {
	t.Parallel()
	c := connect(t)
	sink, tx := c.declareQueue(), c.newTransactionalChannel()
	queue := c.declareQueueOf(classic, deadLetterTo(sink))
	c.offer(queue, "acked", "requeued", "rejected")
	must(t, tx.get(queue).Ack(false))
	requeued, rejected := tx.get(queue), tx.get(queue)
	must(t, requeued.Nack(false, true))
	must(t, rejected.Reject(false))
	tx.expectDrained(queue)
	tx.expectDrained(sink)
	must(t, tx.TxCommit())
	tx.expectDrained(queue, "requeued*")
	assertEqual(t, "dead letter", label(c.awaitGet(sink)), "rejected")
}

func TestRollbackLeavesDeliveriesUnackedRatherThanRequeued(t *testing.T) {
	t.Parallel()
	c := connect(t)
	queue, tx := c.filledQueue(4), c.newTransactionalChannel()
	tx.expectDeliveries(tx.consume(queue, "tag"), numbered(4)...)
	must(t, tx.Cancel("tag", false))
	must(t, tx.Reject(3, true))
	must(t, tx.Ack(2, true))
	must(t, tx.TxRollback())
	tx.expectDrained(queue)

	must(t, tx.Ack(2, false))
	must(t, tx.Nack(3, true, true))
	must(t, tx.TxCommit())
	tx.expectDrained(queue, "1*", "3*")
}

func TestUncommittedAckDoesNotRefillThePrefetch(t *testing.T) {
	t.Parallel()
	for name, global := range map[string]bool{"per consumer": false, "global": true} {
		runParallel(t, name, func(t *testing.T) {
			c := connect(t)
			queue, tx := c.filledQueue(3), c.newTransactionalChannel()
			must(t, tx.Qos(1, 0, global))
			deliveries := tx.consume(queue, "")
			must(t, receive(t, deliveries).Ack(false))
			assertEqual(t, "next in the queue", label(tx.get(queue)), "2")
			must(t, tx.TxCommit())
			tx.expectDeliveries(deliveries, "3")
		})
	}
}

func TestRecoverSparesUncommittedAcks(t *testing.T) {
	t.Parallel()
	c := connect(t)
	queue, tx := c.filledQueue(2), c.newTransactionalChannel()
	must(t, tx.get(queue).Ack(false))
	tx.get(queue)
	must(t, tx.recoverAll())
	tx.expectDrained(queue, "2*")
}

func TestMistakesInATransactionAreReportedAtOnce(t *testing.T) {
	t.Parallel()
	c, missing := connect(t), uniqueName()
	c.newTransactionalChannel().publish(missing, "", "x")
	c.expectRefusal(notFound(basicPublish, "no "+theExchange(missing)))

	tx := c.newTransactionalChannel()
	must(t, tx.get(c.filledQueue(1)).Ack(false))
	must(t, tx.Ack(1, false))
	c.expectRefusal(preconditionFailed(basicAck, "unknown delivery tag 1"))
}

func TestTransactionRoutesAtPublish(t *testing.T) {
	t.Parallel()
	c := connect(t)
	exchange, tx := c.declareExchange("fanout"), c.newTransactionalChannel()
	early := c.boundQueue(exchange, "")
	tx.publish(exchange, "", "x")
	must(t, tx.QueueUnbind(early, "", exchange, nil))
	late := tx.boundQueue(exchange, "")
	must(t, tx.TxCommit())
	c.expectDrained(early, "x")
	c.expectDrained(late)
}

func TestCommitSkipsAQueueDeletedMeanwhile(t *testing.T) {
	t.Parallel()
	skipUnlessLeveret(t, "RabbitMQ closes the connection with 506")
	c := connect(t)
	deleted, kept, tx := c.declareQueue(), c.declareQueue(), c.newTransactionalChannel()
	tx.enqueue(deleted, "x")
	tx.enqueue(kept, "x")
	must(t, errorOf(tx.QueueDelete(deleted, false, false, false)))
	must(t, tx.TxCommit())
	c.expectDrained(kept, "x")
}

func TestReturnsComeAtCommitAndBeforeItsReply(t *testing.T) {
	t.Parallel()
	r := connectRaw(t)
	r.send(1, txSelect)
	r.expect(1, txSelectOK)
	r.write(mandatoryFrames("", uniqueName(), "x"))
	r.roundTrip(1)
	r.send(1, txCommit)
	r.expect(1, basicReturn)
	assertEqual(t, "returned", string(r.expectContent().body), "x")
	r.expect(1, txCommitOK)
}

func TestCommitFailsWhenAQueueRejectsAPublish(t *testing.T) {
	t.Parallel()
	c := connect(t)
	queue, tx := c.declareQueueOf(classic, maxLength(1), overflow("reject-publish")), c.newTransactionalChannel()
	tx.enqueue(queue, "1", "2")
	_ = tx.TxCommit()
	c.expectRefusal(preconditionFailed(txCommit, "partial tx completion"))
	c.expectDrained(queue, "1")
}

func TestTransactionModeErrors(t *testing.T) {
	t.Parallel()
	c := connect(t)
	_ = c.newChannel().TxCommit()
	c.expectRefusal(preconditionFailed(txCommit, "channel is not transactional"))
	_ = c.newChannel().TxRollback()
	c.expectRefusal(preconditionFailed(txRollback, "channel is not transactional"))
	_ = c.newTransactionalChannel().Confirm(false)
	c.expectRefusal(preconditionFailed(confirmSelect, "cannot switch from tx to confirm mode"))
	must(t, c.Confirm(false))
	_ = c.Tx()
	c.expectRefusal(preconditionFailed(txSelect, "cannot switch from confirm to tx mode"))
}
