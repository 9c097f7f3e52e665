package bench

import (
	"crypto/tls"
	"time"
)

// Workload is how producers, queues and consumers are wired together.
type Workload string

// The workloads.
const (
	// Queue is PerfTest's wiring: every queue is bound with the one routing key. Every consumer
	// reads every queue, or has one of its own when neither Queues nor QueueCount is set.
	Queue Workload = "queue"
	// Lanes gives producer i and consumer i the queue i, wrapping around. By default there is a
	// queue for each producer.
	Lanes Workload = "lanes"
	// Fanout copies each message to every queue. By default there is a queue for each consumer.
	Fanout Workload = "fanout"
	// Topic publishes with Keys distinct keys, each of which matches one of Bindings patterns.
	Topic Workload = "topic"
	// Headers publishes with two headers that match one of Bindings bindings.
	Headers Workload = "headers"
	// RPC makes consumers echo each request to its producer. Latency is the round trip.
	RPC Workload = "rpc"
)

// Churn is a thing to create and remove over and over, beside the messages.
type Churn string

// The kinds of churn.
const (
	ChurnConnections Churn = "connections"
	ChurnChannels    Churn = "channels"
	ChurnQueues      Churn = "queues"
	ChurnBindings    Churn = "bindings"
)

// DefaultExchange is the name by which a Config asks for the nameless exchange.
const DefaultExchange = "amq.default"

// Config describes a run. Start from [DefaultConfig]. A zero count, rate or duration means
// "no limit" or "off", unless its field says otherwise.
type Config struct {
	// Name labels the run in results and reports.
	Name string `toml:"name"`
	// URIs are the broker's nodes. Connections take them in turn, and move on when one fails.
	URIs []string `toml:"uris"`
	// TLS is used for amqps. Nil trusts the system's roots.
	TLS *tls.Config `toml:"-"`
	// Heartbeat and FrameMax are asked of the broker. Zero takes its offer.
	Heartbeat Duration `toml:"heartbeat"`
	FrameMax  int      `toml:"frame-max"`
	// Reconnect keeps the run going, and counting, when a connection breaks.
	Reconnect bool `toml:"reconnect"`
	// Timeout bounds each wait for the broker: an answer, a confirm, or its return after a break.
	Timeout Duration `toml:"timeout"`

	Workload Workload `toml:"workload"`
	// Producers and Consumers each have a connection with one channel. Either may be zero.
	Producers int `toml:"producers"`
	Consumers int `toml:"consumers"`
	// Exchange is a fresh one when empty. ExchangeType applies to Queue, Lanes and RPC.
	Exchange     string `toml:"exchange"`
	ExchangeType string `toml:"exchange-type"`
	// RoutingKey is a fresh one when empty, or with Lanes the queue's name.
	RoutingKey string `toml:"routing-key"`
	// Queues names the queues; or QueueCount asks for that many with fresh names. Fanout, Topic
	// and Headers deal the queues out among the consumers.
	Queues     []string `toml:"queues"`
	QueueCount int      `toml:"queue-count"`
	// Bindings is for Topic and Headers, Keys for Topic.
	Bindings int `toml:"bindings"`
	Keys     int `toml:"keys"`
	// DirectReplyTo makes RPC use amq.rabbitmq.reply-to instead of a reply queue.
	DirectReplyTo bool `toml:"direct-reply-to"`

	// Quorum declares quorum queues. It implies Persistent and turns AutoDelete off.
	Quorum     bool           `toml:"quorum"`
	AutoDelete bool           `toml:"auto-delete"`
	QueueArgs  map[string]any `toml:"queue-args"`
	// DeadLetterAfter makes each message wait this long in a queue that nobody reads, and expire
	// from there into the one that is read.
	DeadLetterAfter Duration `toml:"dead-letter-after"`
	// Predeclared uses queues and exchanges that exist as they are, whatever their arguments.
	Predeclared bool `toml:"predeclared"`
	// SkipBinding trusts that the exchange already routes to the queues.
	SkipBinding bool `toml:"skip-binding"`
	// Keep leaves what the run declared on the broker.
	Keep bool `toml:"keep"`

	Size SizeMix `toml:"size"`
	// Persistent also makes the queues durable.
	Persistent bool `toml:"persistent"`
	Mandatory  bool `toml:"mandatory"`
	// Properties has PerfTest's names, such as priority and expiration. Any other is a header.
	Properties map[string]any `toml:"properties"`
	// Priorities gives messages that many priorities in turn, from zero, and queues the
	// x-max-priority for them. Order is then checked within each priority.
	Priorities int `toml:"priorities"`
	// Rate is each producer's messages a second. Latency then counts from the scheduled time.
	Rate float64 `toml:"rate"`
	// Confirm is how many unconfirmed messages each producer may have.
	Confirm int `toml:"confirm"`
	// ProducerTx makes producers commit after that many messages, and wait for the answer, which
	// counts as their confirm.
	ProducerTx int `toml:"producer-tx"`
	// InFlight is how many undelivered messages each producer may have. RPC defaults to one.
	InFlight int `toml:"in-flight"`
	// WriteEach spends a system call on every publish and ack, as ordinary clients do.
	WriteEach bool `toml:"write-each"`

	AutoAck bool `toml:"auto-ack"`
	// AckEvery acknowledges that many deliveries at once. Zero acknowledges each.
	AckEvery       int            `toml:"ack-every"`
	Prefetch       int            `toml:"prefetch"`
	GlobalPrefetch int            `toml:"global-prefetch"`
	ConsumerArgs   map[string]any `toml:"consumer-args"`
	// RequeueOnce sends each message back the first time that it comes. Order is then not checked.
	RequeueOnce bool `toml:"requeue-once"`
	// ConsumerTx makes consumers commit their acks after that many messages.
	ConsumerTx int `toml:"consumer-tx"`
	// Poll reads with basic.get, and waits PollInterval before each.
	Poll         bool     `toml:"poll"`
	PollInterval Duration `toml:"poll-interval"`
	// ConsumerRate and ConsumerLatency slow the first SlowConsumers consumers, or all of them.
	ConsumerRate    float64  `toml:"consumer-rate"`
	ConsumerLatency Duration `toml:"consumer-latency"`
	SlowConsumers   int      `toml:"slow-consumers"`

	// Churn is done by Churners connections, each at most ChurnRate times a second.
	Churn     Churn   `toml:"churn"`
	Churners  int     `toml:"churners"`
	ChurnRate float64 `toml:"churn-rate"`

	// Warmup comes before the measured window, which lasts at most Duration.
	Warmup   Duration `toml:"warmup"`
	Duration Duration `toml:"duration"`
	// Messages is how many each producer sends, ConsumerMessages how many each consumer takes.
	Messages         int64 `toml:"messages"`
	ConsumerMessages int64 `toml:"consumer-messages"`
	// Backlog holds the consumers back until the producers have sent their Messages.
	Backlog bool `toml:"backlog"`
	// Drain bounds the wait for messages still on their way when Duration is up.
	Drain Duration `toml:"drain"`
	// Interval is how often progress is sampled.
	Interval Duration `toml:"interval"`
	// IntervalHistograms keeps each sample's whole histograms, which [Result.WriteIntervalLog] needs.
	IntervalHistograms bool `toml:"interval-histograms"`

	Hooks Hooks `toml:"-"`
}

// Hooks are called one at a time, on the goroutine that called [Run]. Any may be nil.
type Hooks struct {
	// WindowStarted and WindowEnded bracket the measured window. Load goes on while they run.
	WindowStarted func()
	WindowEnded   func()
	// BacklogFilled comes when the broker holds the whole backlog. Its time is not measured.
	BacklogFilled func()
	// Progress comes every Interval.
	Progress func(Sample)
}

// DefaultConfig returns PerfTest's defaults: one producer and one acknowledging consumer pass
// 12-byte messages through a broker on localhost until they are stopped.
func DefaultConfig() Config {
	return Config{
		URIs:         []string{"amqp://localhost"},
		Reconnect:    true,
		Timeout:      Duration(30 * time.Second),
		Workload:     Queue,
		Producers:    1,
		Consumers:    1,
		ExchangeType: "direct",
		Bindings:     1000,
		Keys:         10000,
		AutoDelete:   true,
		Size:         Bytes(MinSize),
		Churners:     1,
		Drain:        Duration(10 * time.Second),
		Interval:     Duration(time.Second),
	}
}
