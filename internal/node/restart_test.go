package node_test

import (
	"reflect"
	"slices"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"leveret.example/leveret/internal/node"
)

func TestDurableThingsSurviveARestartWithOtherShards(t *testing.T) {
	t.Parallel()
	b := start(t, node.Config{})
	c := b.connect()
	check(t, c.ExchangeDeclare("front", "topic", true, false, false, false, nil))
	check(t, c.ExchangeDeclare("back", "headers", true, false, true, false, nil))
	check(t, c.ExchangeBind("back", "orders.#", "front", false, nil))
	queues := []string{"a", "b", "c", "d", "e", "f", "g"} // enough to reach every shard
	for _, queue := range queues {
		c.declare(queue, nil)
		check(t, c.QueueBind(queue, "", "back", false, amqp.Table{"region": "north"}))
	}
	sizes := []int{8, 100, 5000, 300_000}
	full := func(n int) amqp.Publishing {
		return amqp.Publishing{
			Headers:     amqp.Table{"region": "north", "n": int32(n), "nested": amqp.Table{"list": []any{true, "x"}}},
			ContentType: "a/b", ContentEncoding: "none", DeliveryMode: amqp.Persistent, Priority: 3, CorrelationId: "c", ReplyTo: "r",
			Expiration: "3600000", MessageId: "m", Timestamp: time.Unix(1e9, 0), Type: "t", UserId: "guest", AppId: "app",
			Body: body(n, sizes[n%len(sizes)]),
		}
	}
	for round := range 3 {
		c.publish("front", "orders.new", span(10*round, 10*round+10), full)
		c = b.restart()
	}
	for _, queue := range queues {
		c.drain(queue, span(0, 30), func(d amqp.Delivery) {
			got := amqp.Publishing{
				Headers: d.Headers, ContentType: d.ContentType, ContentEncoding: d.ContentEncoding, DeliveryMode: d.DeliveryMode,
				Priority: d.Priority, CorrelationId: d.CorrelationId, ReplyTo: d.ReplyTo, Expiration: d.Expiration,
				MessageId: d.MessageId, Timestamp: d.Timestamp, Type: d.Type, UserId: d.UserId, AppId: d.AppId, Body: d.Body,
			}
			if !reflect.DeepEqual(got, full(numberOf(d))) || d.Exchange != "front" || d.RoutingKey != "orders.new" || d.Redelivered {
				d.Body = nil
				t.Fatalf("%s gave %+v", queue, d)
			}
		})
	}
}

func TestTransientThingsAreGoneAfterARestart(t *testing.T) {
	t.Parallel()
	b := start(t, node.Config{})
	c := b.connect()
	check(t, c.ExchangeDeclare("passing", "fanout", false, false, false, false, nil))
	_, err := c.QueueDeclare("transient", false, false, false, false, nil)
	check(t, err)
	_, err = c.QueueDeclare("exclusive", true, false, true, false, nil)
	check(t, err)
	c.declare("durable", nil)
	for _, queue := range []string{"transient", "exclusive", "durable"} {
		check(t, c.QueueBind(queue, "", "passing", false, nil))
	}
	c.publish("passing", "", span(0, 100), small.with(transientIf(isOdd)))

	c = b.restart()
	c.expectNoQueue("transient")
	c.expectNoQueue("exclusive")
	c.expectAbsent(c.ExchangeDeclarePassive("passing", "fanout", false, false, false, false, nil))
	c.declare("transient", nil)
	c.expectDepth("transient", 0)
	c.drain("durable", without(span(0, 100), isOdd))
}

func TestACleanStopKeepsAcksAndMarksOnlyWhatWasDelivered(t *testing.T) {
	t.Parallel()
	b := start(t, node.Config{})
	c := b.connect()
	c.declare("q", nil)
	c.publish("", "q", span(0, 100), small)
	for n := range 50 {
		if d := c.get("q", n); isOdd(n) {
			c.ack(d)
		}
	}
	b.restart()
	c = b.restart() // the marks outlast a start at which nothing is delivered
	c.drain("q", slices.Concat(without(span(0, 50), isOdd), span(50, 100)), func(d amqp.Delivery) {
		if d.Redelivered != (numberOf(d) < 50) {
			t.Fatalf("message %d: redelivered is %t", numberOf(d), d.Redelivered)
		}
	})
	b.restart().expectDepth("q", 0)
}

func TestAStopDoesNotDeleteAnAutoDeleteQueue(t *testing.T) {
	t.Parallel()
	b := start(t, node.Config{})
	c := b.connect()
	_, err := c.QueueDeclare("q", true, true, false, false, nil)
	check(t, err)
	c.publish("", "q", span(0, 10), small)
	_, err = c.Consume("q", "", false, false, false, false, nil)
	check(t, err)
	b.restart().expectDepth("q", 10)
}

func TestDeletedAndPurgedThingsStayGone(t *testing.T) {
	t.Parallel()
	b := start(t, node.Config{})
	c := b.connect()
	check(t, c.ExchangeDeclare("deleted", "fanout", true, false, false, false, nil))
	for _, queue := range []string{"deleted", "purged", "reborn", "unbound"} {
		c.declare(queue, nil)
		check(t, c.QueueBind(queue, "", "amq.fanout", false, nil))
	}
	c.publish("amq.fanout", "", span(0, 20), small)
	c = b.restart()

	c.get("purged", 0) // a purge spares what is unacked
	_, err := c.QueuePurge("purged", false)
	check(t, err)
	for _, queue := range []string{"deleted", "reborn"} {
		_, err = c.QueueDelete(queue, false, false, false)
		check(t, err)
	}
	c.declare("reborn", nil)
	c.publish("", "reborn", []int{7}, small)
	check(t, c.QueueUnbind("unbound", "", "amq.fanout", nil))
	check(t, c.ExchangeDelete("deleted", false, false))

	c = b.restart()
	c.expectNoQueue("deleted")
	c.expectAbsent(c.ExchangeDeclarePassive("deleted", "fanout", true, false, false, false, nil))
	c.publish("amq.fanout", "", []int{20}, small)
	c.drain("purged", []int{0, 20})
	c.drain("reborn", []int{7})
	c.drain("unbound", span(0, 20))
}

func TestASecondBrokerIsRefusedTheFolder(t *testing.T) {
	t.Parallel()
	b := start(t, node.Config{})
	c := b.connect()
	c.declare("q", nil)
	_, err := node.Start(b.config)
	expectError(t, err, b.config.DataDir)
	c.publish("", "q", span(0, 3), small)
	b.restart().drain("q", span(0, 3))
}
