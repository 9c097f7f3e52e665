package bench

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/internal/amqpclient"
)

// The limits of a [Config].
const (
	// MinSize is the room that a message's stamp takes. Smaller sizes are raised to it.
	MinSize = 12
	// MaxQueues is the most queues that a run may use.
	MaxQueues = 100_000

	maxSize     = 512 << 20
	maxSizes    = 64
	maxWeight   = 10_000
	maxClients  = 20_000
	maxRoutes   = 1_000_000
	maxWindow   = 1_000_000
	maxRate     = 1e9
	minRate     = 1e-4
	maxDuration = Duration(365 * 24 * time.Hour)
	minInterval = Duration(10 * time.Millisecond)
)

// FieldError says what is wrong with one field of a [Config].
type FieldError struct {
	// Field is its key in a scenario file.
	Field string
	Err   error
}

func (e *FieldError) Error() string { return e.Field + ": " + e.Err.Error() }
func (e *FieldError) Unwrap() error { return e.Err }

// Validate returns a [FieldError] for the first bad field.
func (c *Config) Validate() error {
	return cmp.Or(c.validateRanges(), c.validateText(), c.validateCombinations())
}

func within[N int | int64 | float64 | Duration](field string, value, low, high N) error {
	if value >= low && value <= high {
		return nil
	}
	return inField(field, fmt.Errorf("%v is not between %v and %v", value, low, high))
}

func zeroOrWithin[N int | float64 | Duration](field string, value, low, high N) error {
	if value == 0 {
		return nil
	}
	return within(field, value, low, high)
}

func oneOf[S ~string](field string, value S, allowed ...S) error {
	if slices.Contains(allowed, value) {
		return nil
	}
	return inField(field, fmt.Errorf("%q is not one of %q", value, allowed))
}

func inField(field string, err error) error {
	if err == nil {
		return nil
	}
	return &FieldError{Field: field, Err: err}
}

func (c *Config) validateRanges() error {
	errs := []error{
		within("heartbeat", c.Heartbeat, 0, Duration(math.MaxUint16*time.Second)),
		zeroOrWithin("frame-max", c.FrameMax, amqpclient.MinFrameMax, amqpclient.MaxFrameMax),
		within("timeout", c.Timeout, minInterval, maxDuration),
		within("producers", c.Producers, 0, maxClients),
		within("consumers", c.Consumers, 0, maxClients),
		inField("queues", within("count", len(c.Queues), 0, MaxQueues)),
		within("queue-count", c.QueueCount, 0, MaxQueues),
		within("bindings", c.Bindings, 1, maxRoutes),
		within("keys", c.Keys, 1, maxRoutes),
		inField("size", within("count", len(c.Size), 1, maxSizes)),
		zeroOrWithin("rate", c.Rate, minRate, maxRate),
		within("confirm", c.Confirm, 0, maxWindow),
		within("producer-tx", c.ProducerTx, 0, maxWindow),
		within("consumer-tx", c.ConsumerTx, 0, maxWindow),
		zeroOrWithin("priorities", c.Priorities, 2, math.MaxUint8+1),
		zeroOrWithin("dead-letter-after", c.DeadLetterAfter, Duration(time.Millisecond), maxDuration),
		within("in-flight", c.InFlight, 0, maxWindow),
		within("ack-every", c.AckEvery, 0, maxWindow),
		within("prefetch", c.Prefetch, 0, math.MaxUint16),
		within("global-prefetch", c.GlobalPrefetch, 0, math.MaxUint16),
		within("poll-interval", c.PollInterval, 0, maxDuration),
		zeroOrWithin("consumer-rate", c.ConsumerRate, minRate, maxRate),
		within("consumer-latency", c.ConsumerLatency, 0, maxDuration),
		within("slow-consumers", c.SlowConsumers, 0, c.Consumers),
		within("churners", c.Churners, 1, maxClients),
		zeroOrWithin("churn-rate", c.ChurnRate, minRate, maxRate),
		within("warmup", c.Warmup, 0, maxDuration),
		within("duration", c.Duration, 0, maxDuration),
		within("messages", c.Messages, 0, math.MaxInt64),
		within("consumer-messages", c.ConsumerMessages, 0, math.MaxInt64),
		within("drain", c.Drain, minInterval, maxDuration),
		within("interval", c.Interval, minInterval, maxDuration),
	}
	for _, size := range c.Size {
		errs = append(errs, within("size", size.Bytes, 0, maxSize), inField("size", within("weight", size.Weight, 1, maxWeight)))
	}
	return cmp.Or(errs...)
}

func (c *Config) validateText() error {
	_, uriErr := c.parseURIs()
	_, queueArgsErr := frame.TableOf(c.QueueArgs)
	_, consumerArgsErr := frame.TableOf(c.ConsumerArgs)
	_, propertiesErr := encodeProperties(c.Properties)
	errs := []error{
		inField("uris", uriErr),
		inField("queue-args", queueArgsErr),
		inField("consumer-args", consumerArgsErr),
		inField("properties", propertiesErr),
		oneOf("workload", c.Workload, Queue, Lanes, Fanout, Topic, Headers, RPC),
		oneOf("exchange-type", c.ExchangeType, "direct", "fanout", "topic", "headers"),
		oneOf("churn", cmp.Or(c.Churn, ChurnQueues), ChurnConnections, ChurnChannels, ChurnQueues, ChurnBindings),
		inField("exchange", within("length", len(c.Exchange), 0, frame.MaxShortString)),
		inField("routing-key", within("length", len(c.RoutingKey), 0, frame.MaxShortString)),
	}
	named := map[string]bool{}
	for _, name := range c.Queues {
		if named[name] {
			return inField("queues", fmt.Errorf("%q is named twice", name))
		}
		named[name] = true
		errs = append(errs, inField("queues", within("length of a name", len(name), 1, frame.MaxShortString)))
	}
	return cmp.Or(errs...)
}

func (c *Config) parseURIs() ([]amqpclient.URI, error) {
	if len(c.URIs) == 0 {
		return nil, errors.New("at least one is needed")
	}
	uris := make([]amqpclient.URI, len(c.URIs))
	for i, text := range c.URIs {
		var err error
		if uris[i], err = amqpclient.ParseURI(text); err != nil {
			return nil, err
		}
		for name := range uris[i].Query {
			return nil, fmt.Errorf("the parameter %.40q is not supported", name)
		}
	}
	return uris, nil
}

func (c *Config) validateCombinations() error {
	bothEnds := c.Producers > 0 && c.Consumers > 0
	starves := func(held int) bool {
		return !c.AutoAck && (exceeds(held, c.Prefetch) || exceeds(held, c.GlobalPrefetch))
	}
	for _, rule := range []struct {
		broken         bool
		field, message string
	}{
		{c.Producers+c.Consumers == 0 && c.Churn == "", "producers", "a run needs producers, consumers or churn"},
		{len(c.Queues) > 0 && c.QueueCount > 0, "queue-count", "give either a count or names"},
		{starves(c.AckEvery), "ack-every", "more than the prefetch, so no ack would ever be sent"},
		{starves(c.ConsumerTx), "consumer-tx", "more than the prefetch, so no commit would ever be sent"},
		{exceeds(c.ProducerTx, c.InFlight), "producer-tx", "more than in-flight, so no commit would ever be sent"},
		{c.ProducerTx > 0 && c.Confirm > 0, "producer-tx", "a channel has either transactions or confirms"},
		{c.ProducerTx+c.ConsumerTx > 0 && c.Workload == RPC, "workload", "rpc does not go with transactions"},
		{c.RequeueOnce && (c.AutoAck || c.ConsumerTx > 0 || c.Workload == RPC), "requeue-once", "does not go with auto-ack, consumer transactions or rpc"},
		{c.Priorities > 0 && (c.Workload == Topic || c.Workload == Headers), "priorities", "does not go with topic or headers"},
		{c.Priorities > 0 && c.Properties["priority"] != nil, "priorities", "give either a count or the priority property"},
		{c.DeadLetterAfter > 0 && (!bothEnds || c.Backlog), "dead-letter-after", "needs producers and consumers, and no backlog"},
		{c.DeadLetterAfter > 0 && (c.Exchange == DefaultExchange || c.SkipBinding), "dead-letter-after", "needs an exchange that the run may bind to"},
		{c.Backlog && (c.Messages == 0 || !bothEnds), "backlog", "needs producers, consumers and a count of messages"},
		{c.Backlog && (c.Warmup > 0 || c.InFlight > 0 || c.Workload == RPC), "backlog", "does not go with warmup, in-flight or rpc"},
		{c.InFlight > 0 && !bothEnds, "in-flight", "needs producers and consumers"},
		{c.Workload == RPC && !bothEnds, "workload", "rpc needs producers and consumers"},
		{c.Workload == RPC && max(len(c.Queues), c.QueueCount) > 1, "queues", "rpc uses one queue"},
		{c.Workload == RPC && c.ConsumerMessages > 0, "consumer-messages", "rpc ends by messages or duration"},
		{c.DirectReplyTo && c.Workload != RPC, "direct-reply-to", "needs the rpc workload"},
		{c.Exchange == DefaultExchange && c.Workload.ownsExchangeType(), "exchange", "this workload cannot use the default exchange"},
	} {
		if rule.broken {
			return inField(rule.field, errors.New(rule.message))
		}
	}
	return nil
}

// exceeds takes a limit of zero for none.
func exceeds(count, limit int) bool { return limit > 0 && count > limit }

// ownsExchangeType reports whether the workload is named for the type of its exchange.
func (w Workload) ownsExchangeType() bool { return w == Fanout || w == Topic || w == Headers }
