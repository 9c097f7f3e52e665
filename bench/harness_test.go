package bench_test

import (
	"errors"
	"log/slog"
	"sync"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"leveret.example/leveret/bench"
	"leveret.example/leveret/internal/node"
)

const millisecond = bench.Duration(time.Millisecond)

type broker struct {
	address string
	stop    func()
}

func startBroker(t *testing.T) broker { return startBrokerIn(t, t.TempDir()) }

func startBrokerIn(t *testing.T, dir string) broker {
	t.Helper()
	started, err := node.Start(node.Config{
		AMQPAddress: "127.0.0.1:0", HTTPAddress: "127.0.0.1:0", DataDir: dir, Shards: 2, Logger: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		t.Fatal(err)
	}
	stop := sync.OnceFunc(func() { check(t, started.Stop()) })
	t.Cleanup(stop)
	return broker{address: started.AMQPAddress(), stop: stop}
}

// configFor sends 1,000 messages.
func configFor(addresses ...string) bench.Config {
	config := bench.DefaultConfig()
	config.URIs, config.Messages = nil, 1000
	for _, address := range addresses {
		config.URIs = append(config.URIs, "amqp://"+address)
	}
	return config
}

func mustRun(t *testing.T, config bench.Config) *bench.Result {
	t.Helper()
	result, err := bench.Run(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// mustPass is for a run that delivers everything.
func mustPass(t *testing.T, config bench.Config) *bench.Result {
	t.Helper()
	result := mustRun(t, config)
	if result.Fault() != nil || result.Unread > 0 {
		t.Fatal(result.Summary())
	}
	return result
}

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// channel is the independent client's.
func (b broker) channel(t *testing.T) *amqp.Channel {
	t.Helper()
	connection, err := amqp.Dial("amqp://" + b.address)
	check(t, err)
	t.Cleanup(func() { connection.Close() })
	channel, err := connection.Channel()
	check(t, err)
	return channel
}

// depth is -1 for a queue that does not exist.
func (b broker) depth(t *testing.T, name string) int {
	t.Helper()
	queue, err := b.channel(t).QueueDeclarePassive(name, false, false, false, false, nil)
	if !found(t, err) {
		return -1
	}
	return queue.Messages
}

func (b broker) hasExchange(t *testing.T, name string) bool {
	t.Helper()
	return found(t, b.channel(t).ExchangeDeclarePassive(name, "direct", false, false, false, false, nil))
}

func found(t *testing.T, err error) bool {
	t.Helper()
	if refusal, ok := errors.AsType[*amqp.Error](err); ok && refusal.Code == amqp.NotFound {
		return false
	}
	check(t, err)
	return true
}
