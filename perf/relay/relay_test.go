package relay_test

import (
	"bytes"
	"context"
	"math/rand/v2"
	"net"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"leveret.example/leveret/perf/internal/must"
	"leveret.example/leveret/perf/relay"
)

// startRelay returns a function that opens a new connection's nth channel.
func startRelay(t *testing.T) func(nth int) *amqp.Channel {
	listener := must.Get(net.Listen("tcp", "127.0.0.1:0"))
	stopped := make(chan error)
	go func() { stopped <- relay.Serve(t.Context(), listener) }()
	t.Cleanup(func() { must.Do(t, <-stopped) })
	return func(nth int) (channel *amqp.Channel) {
		connection := must.Get(amqp.Dial("amqp://" + listener.Addr().String()))
		for range nth {
			channel = must.Get(connection.Channel())
		}
		return channel
	}
}

func TestEveryBoundQueueGetsEveryMessageInOrder(t *testing.T) {
	open := startRelay(t)
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	publisher := open(1)
	must.Do(t, publisher.Confirm(false))
	must.Do(t, publisher.ExchangeDeclare("all", "fanout", false, false, false, false, nil))
	var inboxes []<-chan amqp.Delivery
	for _, channelNumber := range []int{2, 1, 3} {
		channel := open(channelNumber)
		queue := must.Get(channel.QueueDeclare("", false, false, false, false, nil))
		must.Do(t, channel.QueueBind(queue.Name, "", "all", false, nil))
		inboxes = append(inboxes, must.Get(channel.Consume(queue.Name, "", true, false, false, false, nil)))
	}

	random := rand.NewChaCha8([32]byte{1})
	var bodies [][]byte
	var confirm *amqp.DeferredConfirmation
	for _, size := range []int{0, 16, 16, 9000, 1, 300_000, 16, 3 << 20, 1024} {
		body := make([]byte, size)
		must.Get(random.Read(body))
		bodies = append(bodies, body)
		confirm = must.Get(publisher.PublishWithDeferredConfirm("all", "key", false, false, amqp.Publishing{Body: body, Type: "t"}))
	}
	if !must.Get(confirm.WaitContext(ctx)) {
		t.Fatal("the last message was nacked")
	}
	for _, inbox := range inboxes {
		for i, body := range bodies {
			select {
			case got := <-inbox:
				if !bytes.Equal(got.Body, body) || got.DeliveryTag != uint64(i+1) || got.RoutingKey != "key" || got.Type != "t" {
					t.Fatalf("message %d came with %d bytes, tag %d and key %q", i, len(got.Body), got.DeliveryTag, got.RoutingKey)
				}
			case <-ctx.Done():
				t.Fatalf("message %d never came", i)
			}
		}
	}
}

func TestDirectRoutingFollowsTheKey(t *testing.T) {
	channel := startRelay(t)(1)
	must.Get(channel.QueueDeclare("q", false, false, false, false, nil))
	must.Do(t, channel.QueueBind("q", "bound", "amq.direct", false, nil))
	inbox := must.Get(channel.Consume("q", "", true, false, false, false, nil))
	for _, to := range [][2]string{{"amq.direct", "unbound"}, {"amq.direct", "bound"}, {"", "other"}, {"", "q"}} {
		must.Do(t, channel.Publish(to[0], to[1], false, false, amqp.Publishing{}))
	}
	for _, want := range []string{"bound", "q"} {
		if got := <-inbox; got.RoutingKey != want {
			t.Fatalf("got key %q, want %q", got.RoutingKey, want)
		}
	}
}

func TestATopicExchangeIsRefusedByName(t *testing.T) {
	err := startRelay(t)(1).ExchangeDeclare("e", "topic", false, false, false, false, nil)
	if err == nil || !strings.Contains(err.Error(), "no topic exchange") {
		t.Fatalf("got %v", err)
	}
}
