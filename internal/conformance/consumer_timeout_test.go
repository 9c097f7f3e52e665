package conformance

import (
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

const rareTimeoutChecks = "RabbitMQ looks for overdue acks only once a minute"

func consumerTimeout(limit int) amqp.Table { return amqp.Table{"x-consumer-timeout": limit} }

func TestOverdueAckClosesTheChannelAndRequeues(t *testing.T) {
	onBothQueueTypes(t, func(t *testing.T, c *client, queueType string) {
		skipUnlessLeveret(t, rareTimeoutChecks)
		queue, stuck, start := c.declareQueueOf(queueType, consumerTimeout(200)), connect(t), time.Now()
		c.enqueue(queue, "x")
		stuck.expectDeliveries(stuck.consume(queue, ""), "x")
		stuck.expectRefusal(preconditionFailed(noMethod, "delivery acknowledgement on channel 1 timed out. Timeout value used: 200 ms"+anyEnding))
		assertNotBefore(t, start, milliseconds(200))
		c.expectDeliveries(c.consumeNoAck(queue), "x*")
		stuck.newChannel().expectWorking()
	})
}

func TestConsumerTimeoutSparesChannelsThatOweNothing(t *testing.T) {
	t.Parallel()
	skipUnlessLeveret(t, rareTimeoutChecks)
	prompt, stuck := connect(t), connect(t)
	queue := prompt.declareQueueOf(classic, consumerTimeout(idleLimit))
	prompt.enqueue(queue, "acked", "overdue")
	must(t, prompt.get(queue).Ack(false))
	stuck.awaitGet(queue)
	stuck.expectRefusal(preconditionFailed(noMethod, "delivery acknowledgement"+anyEnding))
	prompt.expectWorking()
}
