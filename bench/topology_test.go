package bench_test

import (
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"leveret.example/leveret/bench"
)

func TestRunRemovesWhatItDeclaredAndNothingElse(t *testing.T) {
	t.Parallel()
	broker := startBroker(t)
	channel := broker.channel(t)
	check(t, channel.ExchangeDeclare("theirs", "direct", true, false, false, false, nil))
	_, err := channel.QueueDeclare("old", true, false, false, false, nil)
	check(t, err)
	check(t, channel.QueueBind("old", "their key", "theirs", false, nil))

	config := configFor(broker.address)
	config.Queues, config.AutoDelete, config.Exchange = []string{"new", "old"}, false, "ours"
	if _, err := bench.Run(t.Context(), config); err == nil || !strings.Contains(err.Error(), "PRECONDITION_FAILED") {
		t.Errorf("declaring a durable queue as transient gave %v", err)
	}
	expect(t, "new queue after a refusal", broker.depth(t, "new"), -1)
	expect(t, "new exchange after a refusal", broker.hasExchange(t, "ours"), false)

	config.Predeclared = true
	for _, config.Exchange = range []string{"ours", "theirs"} {
		expect(t, "received", mustPass(t, config).Received, 2000)
	}
	expect(t, "new queue", broker.depth(t, "new"), -1)
	expect(t, "new exchange", broker.hasExchange(t, "ours"), false)
	expect(t, "old queue", broker.depth(t, "old"), 0)

	publish(t, channel, "theirs", "their key", "still bound")
	expect(t, "old binding", broker.depth(t, "old"), 1)
}

func publish(t *testing.T, channel *amqp.Channel, exchange, key, body string) {
	t.Helper()
	check(t, channel.Confirm(false))
	confirmation, err := channel.PublishWithDeferredConfirm(exchange, key, false, false, amqp.Publishing{Body: []byte(body)})
	check(t, err)
	confirmation.Wait()
}

func TestOneRunFillsAQueueAndAnotherReadsIt(t *testing.T) {
	t.Parallel()
	broker := startBroker(t)
	config := configFor(broker.address)
	config.Queues, config.AutoDelete, config.Size, config.Confirm = []string{"q"}, false, bench.Bytes(100), 100
	config.Consumers, config.Keep = 0, true
	config.Properties = map[string]any{"priority": 3, "contentType": "text/plain", "colour": "red"}
	filled := mustRun(t, config)
	expect(t, "unread", filled.Unread, 1000)
	expect(t, "measured", filled.Measured, 1000)

	channel := broker.channel(t)
	first, _, err := channel.Get("q", true)
	check(t, err)
	expect(t, "properties", [...]any{first.Priority, first.ContentType, first.Headers["colour"]}, [...]any{uint8(3), "text/plain", "red"})
	publish(t, channel, "", "q", "not from a load generator")

	config.Producers, config.Consumers, config.Keep, config.Prefetch = 0, 1, false, 50
	for _, config.ConsumerMessages = range []int64{400, 600} {
		read := mustRun(t, config)
		check(t, read.Fault())
		expect(t, "received", read.Received, config.ConsumerMessages)
	}
	expect(t, "depth", broker.depth(t, "q"), 0)
}

func TestAnotherConsumersShareIsNotLost(t *testing.T) {
	t.Parallel()
	broker := startBroker(t)
	channel := broker.channel(t)
	_, err := channel.QueueDeclare("q", false, true, false, false, nil)
	check(t, err)
	_, err = channel.Consume("q", "", true, false, false, false, nil)
	check(t, err)

	config := configFor(broker.address)
	config.Queues = []string{"q"}
	result := mustPass(t, config)
	expect(t, "some went elsewhere", result.Received < result.Sent, true)
	expect(t, "notice", strings.Contains(result.Summary(), "Other consumers"), true)
}
