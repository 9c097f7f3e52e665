package admin_test

import (
	"fmt"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

func TestPublishAndGet(t *testing.T) {
	a := startParallel(t)
	const publish, get = "POST /api/exchanges/%2F/amq.default/publish", "POST /api/queues/%2F/q/get"
	a.expect(201, "PUT /api/queues/%2F/dead")
	a.expect(201, "PUT /api/queues/%2F/q", `{"arguments": {"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "dead",
		"x-max-length": 3, "x-overflow": "reject-publish"}}`)
	a.expect(200, publish, `{"routing_key": "q", "payload": "/wA=", "payload_encoding": "base64",
		"properties": {"delivery_mode": 2, "timestamp": 7, "type": "", "headers": {"a": [1, "b"]}}}`).has("routed=true")
	a.expect(200, publish, publication("q", strings.Repeat("é", 200_000)))
	a.expect(200, publish, publication("q", ""))
	a.expect(400, publish, publication("q", "one too many"))
	a.expect(200, publish, publication("nowhere", "")).has("routed=false")
	for _, properties := range []string{`{"priority": 256}`, `{"user_id": "another"}`, `{"headers": 1}`} {
		a.expect(400, publish, strings.Replace(publication("dead", ""), "{}", properties, 1))
	}

	a.expect(200, get, `{"count": "9", "ackmode": "ack_requeue_true", "encoding": "auto", "truncate": 3}`).has(
		"*.payload=[/wA= é ]", "*.payload_encoding=[base64 string string]", "*.payload_bytes=[2 400000 0]", "*.message_count=[2 1 0]",
		"0.properties=map[delivery_mode:2 headers:map[a:[1 b]] timestamp:7 type:]", "0.redelivered=false")
	a.expect(200, get, getting("ack_requeue_false")).has("*.redelivered=[true]")
	a.expect(200, get, getting("reject_requeue_false"))
	a.await("/api/queues", "*.messages=[1 1]")
	a.expect(400, "DELETE /api/queues/%2F/q?if-empty=true")
	a.expect(204, "DELETE /api/queues/%2F/q/contents")
	a.expect(200, get, getting("ack_requeue_false")).has("#=0")
	a.get("/api/overview").has("churn_rates.connection_created=0", "object_totals.connections=0")
}

func TestExplainFollowsTheRouteAndPublishesNothing(t *testing.T) {
	a := startParallel(t)
	a.expect(204, "POST /api/definitions/%2F", `{
		"exchanges": [{"name": "events", "type": "topic", "arguments": {"alternate-exchange": "amq.fanout"}}],
		"queues": [{"name": "refunds"}, {"name": "rest"}],
		"bindings": [
			{"source": "events", "destination": "amq.headers", "destination_type": "exchange", "routing_key": "eu.*"},
			{"source": "amq.headers", "destination": "refunds", "destination_type": "queue", "arguments": {"kind": "refund"}},
			{"source": "amq.fanout", "destination": "rest", "destination_type": "queue"}]}`)
	const explain = "POST /api/leveret/explain/%2F/"
	a.expect(200, explain+"events", `{"routing_key": "eu.order", "headers": {"kind": "refund"}}`).
		has("queues=[refunds]", "hops.*.exchange=[events amq.headers]", "hops.0.bindings.*.routing_key=[eu.*]")
	a.expect(200, explain+"events", `{"routing_key": "us.order"}`).has("queues=[rest]", "hops.0.alternate_exchange=amq.fanout", "hops.0.bindings.#=0")
	a.expect(200, explain+"amq.default", `{"routing_key": "rest", "headers": {"BCC": ["refunds"]}}`).has("queues=[refunds rest]", "hops.#=0")
	a.expect(404, explain+"absent")
	a.get("/api/overview").has("message_stats.publish=0", "queue_totals.messages=0")
}

func TestUnroutableKeysNameTheirPublisherAndAreBounded(t *testing.T) {
	a := startParallel(t)
	c := a.addUser("shop", "", everything).connect()
	c.publish("amq.topic", "eu.ordr", 3, transient)
	c.publish("amq.direct", "later", 1, transient)
	a.get("/api/leveret/unroutable/%2F").has("*.routing_key=[later eu.ordr]", "*.count=[1 3]", "1.exchange=amq.topic",
		"1.user=shop", "1.connection="+c.name(), "1.connection_name=of shop", "1.channel=1", "1.mandatory=false")
	for i := range 100 {
		c.publish("", fmt.Sprint(i), 1, transient)
	}
	a.get("/api/leveret/unroutable").has("#=64", "0.routing_key=99", "63.routing_key=36")
}

func TestBrowseReachesAnyDepthAndLeavesNoMark(t *testing.T) {
	for name, message := range map[string]amqp.Publishing{"transient": transient, "persistent": persistent} {
		t.Run(name, func(t *testing.T) {
			a := startParallel(t)
			c := a.connect()
			const count = 2500 // 40 MB, most of which cannot stay in memory
			message.Body = []byte(strings.Repeat("x", 16_000))
			c.declare("q", nil)
			c.publish("", "q", count, message)
			for _, offset := range []int{1234, 0, count - 300, 700} {
				page := a.get(fmt.Sprintf("/api/leveret/browse/%%2F/q?offset=%d&count=300&truncate=2", offset))
				want := make([]int, 300)
				for i := range want {
					want[i] = offset + i
				}
				page.has("messages_ready=2500", "messages.*.position="+fmt.Sprint(want), "messages.*.properties.message_id="+fmt.Sprint(want),
					"messages.299.payload=xx", "messages.299.payload_bytes=16000")
			}
			a.get("/api/leveret/browse/%2F/q?offset=2500").has("messages.#=0")
			for i, d := range c.receive("q", count) {
				if d.MessageId != fmt.Sprint(i) || d.Redelivered {
					t.Fatalf("at %d is %s, redelivered: %v", i, d.MessageId, d.Redelivered)
				}
			}
		})
	}
}

func TestBrowseShowsReadyMessagesInTheOrderOfDelivery(t *testing.T) {
	a := startParallel(t)
	c := a.connect()
	c.declare("q", amqp.Table{"x-max-priority": 5})
	c.publish("", "q", 2, amqp.Publishing{Body: []byte("low")})
	c.publish("", "q", 3, amqp.Publishing{Body: []byte("high"), Priority: 3})
	first, _, err := c.Get("q", false)
	c.check(err)
	_, _, err = c.Get("q", false)
	c.check(err)
	c.check(first.Reject(true))
	a.await("/api/leveret/browse/%2F/q", "messages.*.payload=[high high low low]",
		"messages.*.properties.message_id=[0 2 0 1]", "messages.*.redelivered=[true false false false]")
}
