package conformance

import (
	"strconv"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

func TestTutorialSimpleQueue(t *testing.T) {
	t.Parallel()
	sender, receiver := connect(t), connect(t)
	queue := sender.declareQueue()
	sender.enqueue(queue, "hello")
	receiver.expectDeliveries(receiver.consumeNoAck(queue), "hello")
}

func TestTutorialWorkQueueSharesEvenly(t *testing.T) {
	t.Parallel()
	// Several rounds, so that the queue and the connections meet on different shards.
	for range 5 {
		producer := connect(t)
		queue := producer.declareQueue()
		workers := []<-chan amqp.Delivery{connect(t).consume(queue, ""), connect(t).consume(queue, "")}
		producer.enqueue(queue, numbered(50)...)
		for i, task := range numbered(50) {
			delivery := receive(t, workers[i%2])
			assertEqual(t, "task", label(delivery), task)
			must(t, delivery.Ack(false))
		}
	}
}

func TestTutorialWorkQueueFavoursTheFasterWorker(t *testing.T) {
	t.Parallel()
	producer, slow, fast := connect(t), connect(t), connect(t)
	queue := producer.declareQueue()
	must(t, slow.Qos(1, 0, false))
	must(t, fast.Qos(1, 0, false))
	slowTasks, fastTasks := slow.consume(queue, ""), fast.consume(queue, "")
	producer.enqueue(queue, numbered(50)...)
	// The slow worker is still on its first task when the fast one has done all the others.
	for _, task := range numbered(50)[1:] {
		delivery := receive(t, fastTasks)
		assertEqual(t, "task", label(delivery), task)
		must(t, delivery.Ack(false))
	}
	slow.expectDeliveries(slowTasks, "1")
}

// subscribe binds a server-named queue on a new connection, and consumes it.
func subscribe(t *testing.T, exchange string, keys ...string) <-chan amqp.Delivery {
	t.Helper()
	subscriber := connect(t)
	return subscriber.consumeNoAck(subscriber.boundQueue(exchange, keys...))
}

func TestTutorialPublishSubscribe(t *testing.T) {
	t.Parallel()
	c := connect(t)
	logs := c.declareExchange("fanout")
	first, second := subscribe(t, logs, ""), subscribe(t, logs, "")
	c.publish(logs, "", "started")
	c.publish(logs, "", "stopped")
	c.expectDeliveries(first, "started", "stopped")
	c.expectDeliveries(second, "started", "stopped")
}

// In these tests the last message reaches every subscriber, which proves that no other did.

func TestTutorialRouting(t *testing.T) {
	t.Parallel()
	c := connect(t)
	logs := c.declareExchange("direct")
	pager, console := subscribe(t, logs, "error"), subscribe(t, logs, "info", "error")
	for _, severity := range []string{"debug", "info", "error"} {
		c.publish(logs, severity, severity)
	}
	c.expectDeliveries(pager, "error")
	c.expectDeliveries(console, "info", "error")
}

func TestTutorialTopics(t *testing.T) {
	t.Parallel()
	c := connect(t)
	events := c.declareExchange("topic")
	orders, failures := subscribe(t, events, "order.#"), subscribe(t, events, "*.failed")
	for _, key := range []string{"order", "order.eu.failed", "login.failed", "login.ok", "order.failed"} {
		c.publish(events, key, key)
	}
	c.expectDeliveries(orders, "order", "order.eu.failed", "order.failed")
	c.expectDeliveries(failures, "login.failed", "order.failed")
}

func TestTutorialHeaders(t *testing.T) {
	t.Parallel()
	c, subscriber := connect(t), connect(t)
	documents := c.declareExchange("headers")
	subscribeTo := func(mode string) <-chan amqp.Delivery {
		queue := subscriber.declareExclusiveQueue()
		subscriber.bind(queue, documents, "", amqp.Table{"x-match": mode, "format": "pdf", "kind": "report"})
		return subscriber.consumeNoAck(queue)
	}
	both, either := subscribeTo("all"), subscribeTo("any")
	for _, document := range [][2]string{{"zip", "log"}, {"pdf", "log"}, {"pdf", "report"}} {
		c.publishMessage(documents, "", amqp.Publishing{
			Headers: amqp.Table{"format": document[0], "kind": document[1]},
			Body:    []byte(document[0] + " " + document[1]),
		})
	}
	c.expectDeliveries(both, "pdf report")
	c.expectDeliveries(either, "pdf log", "pdf report")
}

func TestTutorialRPC(t *testing.T) {
	t.Parallel()
	server, caller := connect(t), connect(t)
	requestQueue, replyQueue := server.declareQueue(), caller.declareExclusiveQueue()
	must(t, server.Qos(1, 0, false))
	requests, replies := server.consume(requestQueue, ""), caller.consumeNoAck(replyQueue)
	for _, number := range numbered(3) {
		caller.publishMessage("", requestQueue,
			amqp.Publishing{ReplyTo: replyQueue, CorrelationId: "call " + number, Body: []byte(number)})
	}
	for range 3 {
		request := receive(t, requests)
		number, err := strconv.Atoi(string(request.Body))
		must(t, err)
		server.publishMessage("", request.ReplyTo,
			amqp.Publishing{CorrelationId: request.CorrelationId, Body: []byte(strconv.Itoa(number * number))})
		must(t, request.Ack(false))
	}
	squares := map[string]string{}
	for range 3 {
		reply := receive(t, replies)
		squares[reply.CorrelationId] = string(reply.Body)
	}
	assertEqual(t, "replies", squares, map[string]string{"call 1": "1", "call 2": "4", "call 3": "9"})
}
