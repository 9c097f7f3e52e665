package bench_test

import (
	"slices"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"leveret.example/leveret/bench"
	"leveret.example/leveret/frame"
)

// leftIn returns the first message that a run leaves in its queue.
func leftIn(t *testing.T, broker broker, config bench.Config) amqp.Delivery {
	t.Helper()
	config.Queues, config.Keep, config.AutoDelete = []string{"q"}, true, false
	check(t, mustRun(t, config).Fault())
	first, found, err := broker.channel(t).Get("q", true)
	check(t, err)
	expect(t, "a message is left", found, true)
	return first
}

func TestDeadLettersComeFromAQueueThatIsThenRemoved(t *testing.T) {
	t.Parallel()
	broker := startBroker(t)
	deliveries := make(chan frame.Table, 1)
	config := configFor(startProxy(t, broker.address, nil, frame.IDBasicDeliver, only(1, func(message []byte) []byte {
		_, size, _ := frame.Next(message, len(message))
		content, _, _ := frame.Next(message[size:], len(message))
		var header frame.ContentHeader
		if err := header.Decode(content.Payload); err != nil {
			t.Error(err)
		}
		deliveries <- slices.Clone(header.Properties.Headers())
		return nil
	})).address())
	config.DeadLetterAfter, config.AutoAck = millisecond, true
	result := mustRun(t, config)
	expect(t, "received", result.Received, 999)
	expect(t, "lost", result.Lost, 1)
	headers := <-deliveries
	reason, _ := headers.Get("x-first-death-reason")
	front, _ := headers.Get("x-first-death-queue")
	expect(t, "reason", string(reason.Data), "expired")
	expect(t, "depth", broker.depth(t, string(front.Data)), -1)
}

func TestMessagesThatHaveYetToExpireAreNotLost(t *testing.T) {
	t.Parallel()
	config := configFor(startBroker(t).address)
	config.DeadLetterAfter, config.Duration, config.Drain = 3_600_000*millisecond, 100*millisecond, 1200*millisecond
	result := mustRun(t, config)
	expect(t, "lost", result.Lost, 0)
	expect(t, "unread", result.Unread, result.Sent)
}

func TestTheHighestPriorityComesFirst(t *testing.T) {
	t.Parallel()
	broker := startBroker(t)
	config := configFor(broker.address)
	config.Priorities, config.Consumers = 5, 0
	expect(t, "priority", leftIn(t, broker, config).Priority, 4)
}

func TestOrderIsCheckedWithinAPriority(t *testing.T) {
	t.Parallel()
	// A backlog comes out one priority after another, so these two have the same.
	config := configFor(startProxy(t, startBroker(t).address, nil, frame.IDBasicDeliver, swapWithNext(50)).address())
	config.Priorities, config.Backlog, config.AutoAck = 5, true, true
	expect(t, "reordered", mustRun(t, config).Reordered, 1)
}

func TestTheLastTransactionsAreCommittedAlthoughShort(t *testing.T) {
	t.Parallel()
	broker := startBroker(t)
	config := configFor(broker.address)
	config.ProducerTx, config.ConsumerTx, config.ConsumerMessages = 300, 70, 900
	config.Backlog, config.Prefetch = true, 70
	expect(t, "left behind the first", leftIn(t, broker, config).MessageCount, 99)
}

func TestAnOpenTransactionIsNotLostAtABreak(t *testing.T) {
	t.Parallel()
	broker := startBroker(t)
	failing := make(chan *proxy, 1)
	// The break takes a transaction's last message, so all of it has been sent, in however many writes.
	first := startProxy(t, broker.address, nil, frame.IDBasicPublish, only(320, func([]byte) []byte {
		(<-failing).stop()
		return nil
	}))
	failing <- first
	config := durableConfig(first.address(), first.address(), first.address(), broker.address)
	config.Confirm, config.ProducerTx, config.ConsumerTx = 0, 20, 10
	result := mustPass(t, config)
	expectAllConfirmedArrived(t, result)
	expect(t, "unconfirmed", result.Unconfirmed, 20)
}

func TestARequeuedMessageIsCountedAndCheckedWhenItComesAgain(t *testing.T) {
	t.Parallel()
	broker := startBroker(t)
	config := configFor(broker.address)
	config.RequeueOnce, config.Prefetch, config.AckEvery, config.QueueCount, config.Consumers = true, 20, 5, 1, 2
	expect(t, "received", mustPass(t, config).Received, 1000)

	// The second delivery of a lone message is the one that counts.
	config = configFor(startProxy(t, broker.address, nil, frame.IDBasicDeliver, only(2, func([]byte) []byte { return nil })).address())
	config.RequeueOnce, config.Messages = true, 1
	expect(t, "lost", mustRun(t, config).Lost, 1)
}
