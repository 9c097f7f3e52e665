package admin_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	amqp "github.com/rabbitmq/amqp091-go"
)

var (
	transient  = amqp.Publishing{}
	persistent = amqp.Publishing{DeliveryMode: amqp.Persistent}
)

func TestFiguresAreExactAndCurrent(t *testing.T) {
	a := startParallel(t)
	c := a.connect()
	c.declare("q", nil)
	c.publish("", "q", 10, persistent)
	c.publish("amq.topic", "nowhere", 3, transient)
	a.get("/api/queues/%2F/q").has("messages=10", "messages_ready=10", "message_stats.publish=10")
	a.get("/api/exchanges/%2F/amq.default").has("message_stats.publish_in=10")
	a.get("/api/exchanges/%2F/amq.topic").has("message_stats.publish_in=3")

	c.check(c.Qos(4, 0, false))
	got := c.receive("q", 4)
	a.get("/api/queues/%2F/q").has("messages_ready=6", "messages_unacknowledged=4", "consumers=1",
		"consumer_details.0.prefetch_count=4", "consumer_details.0.channel_details.name="+c.name()+" (1)")
	c.check(c.Cancel(got[0].ConsumerTag, false))
	c.check(got[2].Ack(true))
	c.check(got[3].Nack(false, true))
	_, _, err := c.Get("q", true)
	c.check(err)

	stats := []string{"message_stats.deliver=4", "message_stats.ack=3", "message_stats.get_no_ack=1", "message_stats.deliver_get=5", "message_stats.redeliver=1"}
	a.get("/api/queues/%2F/q").has(stats...).has("messages=6", "messages_unacknowledged=0", "consumers=0")
	stats = append(stats, "message_stats.publish=13", "message_stats.confirm=13", "message_stats.drop_unroutable=3")
	a.get("/api/channels/"+url.PathEscape(c.name()+" (1)")).has(stats...).has("confirm=true", "messages_unconfirmed=0", "prefetch_count=4")
	a.get(c.path()).has("channels=1", "user_provided_name=of guest", "state=running")

	// What a connection did outlasts it.
	c.check(c.conn.Close())
	a.get("/api/vhosts/%2F").has(stats...).has("messages=6")
	overview := a.get("/api/overview").has(stats...).has("object_totals.connections=0", "churn_rates.connection_closed=1", "churn_rates.queue_created=1")
	if overview.number("message_stats.publish_details.rate") <= 0 {
		t.Error("the publishes made no rate")
	}
	if latency := a.get("/api/leveret/latency"); latency.number("interval_ms") <= 0 {
		t.Error(latency.text)
	}
	a.await("/api/overview", "message_stats.publish_details.rate=0", "message_stats.publish=13")
}

func TestATransactionCountsOnItsChannelAndExchanges(t *testing.T) {
	a := startParallel(t)
	ch, err := a.connect().conn.Channel()
	a.check(err)
	for i, exchange := range []string{"amq.direct", "amq.topic", "amq.fanout", "amq.fanout"} {
		a.check(ch.Publish(exchange, "", false, false, transient))
		if i == 0 {
			a.check(ch.Tx())
		}
	}
	a.await("/api/channels", "1.transactional=true", "1.messages_uncommitted=3")
	a.check(ch.TxCommit())
	a.get("/api/exchanges?page=1&use_regex=true&name=direct|fanout|topic").has("items.*.message_stats.publish_in=[1 2 1]")
}

func TestLatencyAndLoadCoverTheLatestInterval(t *testing.T) {
	a := startParallel(t)
	c := a.connect()
	c.declare("q", nil)
	a.eventually(func() string {
		c.publish("", "q", 1, persistent)
		_, _, err := c.Get("q", true)
		c.check(err)
		return a.get("/api/leveret/latency").lacks("time_in_queue.count=1")
	})
	latency := a.get("/api/leveret/latency")
	shards := a.get("/api/leveret/shards").has("*.connections=[1 0]", "*.queues=[1 0]")
	if latency.number("sync_time.max_ms") <= 0 || shards.number("0.busy_seconds") <= 0 || shards.number("0.load") >= 1 {
		t.Error(latency.text, shards.text)
	}
	a.await("/api/leveret/latency", "time_in_queue=map[count:0]")
}

func TestSingleActiveAndExclusiveConsumersShow(t *testing.T) {
	a := startParallel(t)
	c := a.connect()
	c.declare("single", amqp.Table{"x-single-active-consumer": true})
	_, err := c.QueueDeclare("own", false, false, true, false, nil)
	c.check(err)
	for _, consumer := range [][2]string{{"single", "first"}, {"single", "second"}, {"own", "only"}} {
		_, err := c.Consume(consumer[0], consumer[1], false, consumer[0] == "own", false, false, nil)
		c.check(err)
	}
	a.get("/api/consumers").has("*.consumer_tag=[only first second]", "*.activity_status=[up single_active waiting]")
	a.get("/api/queues/%2F/single").has("single_active_consumer_tag=first")
	a.get("/api/queues/%2F/own").has("exclusive=true", "exclusive_consumer_tag=only", "owner_pid_details.name="+c.name())
	a.expect(400, "GET /api/leveret/browse/%2F/own")
	a.expect(400, "DELETE /api/queues/%2F/single?if-unused=true")

	closed := c.conn.NotifyClose(make(chan *amqp.Error, 1))
	a.with("X-Reason", "100% on purpose").expect(204, "DELETE /api/connections/username/guest")
	if err := <-closed; err.Code != 320 || err.Reason != "CONNECTION_FORCED - 100% on purpose" {
		t.Error(err)
	}
}

// metrics parses a page as Prometheus does, and returns the values by name and label values.
func (a api) metrics(path string) map[string]float64 {
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(a.get(path).text))
	a.check(err)
	values := map[string]float64{}
	for name, family := range families {
		for _, m := range family.GetMetric() {
			series := name
			for _, label := range m.GetLabel() {
				series += "|" + label.GetValue()
			}
			if _, twice := values[series]; twice {
				a.Fatalf("%q is there twice", series)
			}
			values[series] = m.GetGauge().GetValue() + m.GetCounter().GetValue() + float64(m.GetHistogram().GetSampleCount())
			for _, bucket := range m.GetHistogram().GetBucket() {
				values[fmt.Sprint(series, "|", bucket.GetUpperBound())] = float64(bucket.GetCumulativeCount())
			}
		}
	}
	return values
}

func TestMetricsParseWhateverTheNames(t *testing.T) {
	a := startParallel(t)
	c := a.connect()
	want := map[string]float64{`rabbitmq_queue_messages|/|"\xff"`: 0, `rabbitmq_queue_messages|/|"\xfe"`: 0}
	c.declare("\xff", nil)
	c.declare("\xfe", nil)
	for _, name := range hostileNames {
		c.declare(name, nil)
		c.publish("", name, 2, persistent)
		want["rabbitmq_queue_messages|/|"+name], want["rabbitmq_queue_messages_published_total|/|"+name] = 2, 2
	}
	a.expect(201, "PUT /api/vhosts/line%0Abreak")
	a.expect(201, "PUT /api/queues/line%0Abreak/q")
	want["rabbitmq_queue_consumers|line\nbreak|q"] = 0
	c.receive("..", 2)
	for path, want := range map[string]map[string]float64{"/metrics/per-object": want, "/metrics": {
		"rabbitmq_queues": 10, "rabbitmq_queue_messages_ready": 12, "rabbitmq_queue_messages_unacked": 2, "rabbitmq_connections": 1,
		"rabbitmq_global_messages_received_total|amqp091": 14, "leveret_shard_messages_delivered_total|0": 2,
		"leveret_time_in_queue_seconds": 2, "leveret_time_in_queue_seconds|60": 2,
	}} {
		got := a.metrics(path)
		for series, value := range want {
			if actual, found := got[series]; !found || actual != value {
				t.Errorf("%s: %q is %v (present: %v), want %v", path, series, actual, found, value)
			}
		}
		if got["leveret_sync_seconds"] < 7 {
			t.Errorf("%v syncs for 7 confirmed batches", got["leveret_sync_seconds"])
		}
	}
}
