package main

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"leveret.example/leveret/bench"
)

// benchFlags has PerfTest's names, meanings and defaults wherever a flag has a perftest tag,
// which holds its short spelling.
type benchFlags struct {
	Help bool `perftest:"?" help:"Show this help."`

	Connection connectionFlags `embed:"" group:"Connection"`
	Wiring     wiringFlags     `embed:"" group:"Workload"`
	Producer   producerFlags   `embed:"" group:"Producers"`
	Consumer   consumerFlags   `embed:"" group:"Consumers"`
	Run        lengthFlags     `embed:"" group:"Length"`
	Output     outputFlags     `embed:"" group:"Output"`
}

type connectionFlags struct {
	URI                       string         `perftest:"h" default:"amqp://localhost" help:"The broker, as amqp[s]://user:password@host:port/vhost."`
	URIs                      []string       `perftest:"H" name:"uris" placeholder:"URI" help:"Several nodes. Connections take them in turn, and move on when one fails."`
	Heartbeat                 bench.Duration `perftest:"b" placeholder:"SECONDS" help:"Heartbeat to ask for. The default is the broker's."`
	Framemax                  int            `perftest:"M" placeholder:"BYTES" help:"Largest frame to ask for. The default is the broker's."`
	DisableConnectionRecovery bool           `perftest:"dcr" help:"End the run when a connection breaks."`
	ConfirmTimeout            bench.Duration `perftest:"ct" aliases:"timeout" default:"30" help:"Seconds to wait for a confirm, an answer, or the broker's return."`
	TLSCA                     string         `name:"tls-ca" placeholder:"FILE" help:"Trust these PEM certificates instead of the system's."`
	TLSCert                   string         `name:"tls-cert" and:"identity" placeholder:"FILE" help:"Client certificate."`
	TLSKey                    string         `name:"tls-key" and:"identity" placeholder:"FILE" help:"Its private key."`
	TLSInsecure               bool           `name:"tls-insecure" help:"Accept any certificate from the broker."`
}

type wiringFlags struct {
	Workload          string         `placeholder:"NAME" help:"queue (the default), lanes, fanout, topic, headers or rpc."`
	Producers         int            `perftest:"x" default:"1" help:"Number of producers."`
	Consumers         int            `perftest:"y" default:"1" help:"Number of consumers."`
	Exchange          *string        `perftest:"e" placeholder:"NAME" help:"The default is the name of its type. amq.default is the nameless one."`
	Type              string         `perftest:"t" default:"direct" help:"Exchange type: direct, fanout, topic or headers."`
	RoutingKey        string         `perftest:"k" placeholder:"KEY" help:"The default is a fresh one."`
	Queue             []string       `perftest:"u" xor:"queues" placeholder:"NAME" help:"Queues that all consumers share. The default is a fresh one for each."`
	QueueCount        int            `xor:"queues" placeholder:"N" help:"That many queues with fresh names."`
	QueuePattern      string         `perftest:"qp" xor:"queues" and:"pattern" placeholder:"NAME-%d" help:"Numbered queues. Producers and consumers take one each, in turn."`
	QueuePatternFrom  int            `perftest:"qpf" and:"pattern" placeholder:"N" help:"The first number."`
	QueuePatternTo    int            `perftest:"qpt" and:"pattern" placeholder:"N" help:"The last number."`
	QueueArgs         []string       `perftest:"qa" many:"" placeholder:"KEY=VALUE" help:"Queue arguments."`
	QuorumQueue       bool           `perftest:"qq" help:"Quorum queues: persistent, and not auto-delete."`
	AutoDelete        string         `perftest:"ad" enum:"true,false" default:"true" help:"Whether a queue goes with its last consumer."`
	Predeclared       bool           `perftest:"p" help:"Use queues and exchanges that exist as they are."`
	SkipBindingQueues bool           `perftest:"sb" help:"Trust that the exchange already routes to the queues."`
	Keep              bool           `help:"Leave what the run declared on the broker."`
	Bindings          int            `default:"1000" help:"Bindings of the topic and headers workloads."`
	Keys              int            `default:"10000" help:"Distinct routing keys of the topic workload."`
	DirectReplyTo     bool           `help:"Make the rpc workload use amq.rabbitmq.reply-to."`
	DeadLetterAfter   bench.Duration `placeholder:"DURATION" help:"Messages wait this long in another queue, and expire from there into the one that is read."`
	Backlog           bool           `help:"Publish all of --pmessages before the consumers start."`
	Churn             string         `placeholder:"KIND" help:"Also create and remove connections, channels, queues or bindings."`
	Churners          int            `default:"1" help:"Connections that churn."`
	ChurnRate         float64        `placeholder:"N" help:"Cycles a second for each of them."`
}

type producerFlags struct {
	Size              bench.SizeMix `perftest:"s" default:"12" help:"Body size, at least 12; or a weighted mix such as 100:90,4KiB:9,1MiB:1."`
	Rate              *float64      `perftest:"r" placeholder:"N" help:"Messages a second from each. Latency then counts from the scheduled time."`
	Confirm           int           `perftest:"c" placeholder:"N" help:"Use confirms, with at most N unconfirmed."`
	Ptxsize           int           `perftest:"m" placeholder:"N" help:"Use transactions, of N messages each."`
	Priorities        int           `placeholder:"N" help:"Send priorities 0 to N-1 in turn, to queues with x-max-priority."`
	Flag              []string      `perftest:"f" many:"" enum:"persistent,mandatory" help:"persistent (with durable queues) or mandatory."`
	MessageProperties []string      `perftest:"mp" placeholder:"KEY=VALUE" help:"Properties, such as priority=5. Other keys are headers."`
	InFlight          int           `placeholder:"N" help:"At most N undelivered messages from each. 1 is ping-pong."`
	WriteEach         bool          `help:"A system call for each publish and ack, as in ordinary clients."`
}

type consumerFlags struct {
	Autoack         bool     `perftest:"a" help:"Consume without acknowledging."`
	MultiAckEvery   int      `perftest:"A" placeholder:"N" help:"Acknowledge N deliveries at once."`
	Ctxsize         int      `perftest:"n" placeholder:"N" help:"Use transactions, and commit the acks of N messages at once."`
	Qos             int      `perftest:"q" placeholder:"N" help:"Prefetch for each consumer. The default is no limit."`
	GlobalQos       int      `perftest:"Q" placeholder:"N" help:"Prefetch for each channel."`
	ConsumerArgs    []string `perftest:"ca" placeholder:"KEY=VALUE" help:"Consumer arguments."`
	ConsumerRate    float64  `perftest:"R" placeholder:"N" help:"At most N messages a second for each."`
	ConsumerLatency int32    `perftest:"L" placeholder:"MICROSECONDS" help:"Time spent on each message."`
	SlowConsumers   int      `placeholder:"N" help:"Apply those two limits to only N of the consumers."`
	RequeueOnce     bool     `help:"Send each message back the first time that it comes."`
	Polling         bool     `perftest:"po" help:"Read with basic.get."`
	PollingInterval int32    `perftest:"pi" placeholder:"MILLISECONDS" help:"Wait before each basic.get."`
}

type lengthFlags struct {
	Time      bench.Duration `perftest:"z" placeholder:"SECONDS" help:"Length of the measured window. The default is until Ctrl-C."`
	Warmup    bench.Duration `placeholder:"SECONDS" help:"Run this long before measuring."`
	Pmessages int64          `perftest:"C" placeholder:"N" help:"Messages from each producer."`
	Cmessages int64          `perftest:"D" placeholder:"N" help:"Messages for each consumer."`
	Drain     bench.Duration `default:"10" help:"Seconds to wait for messages on their way when time is up."`
	SweepP99  bench.Duration `name:"sweep-p99" placeholder:"DURATION" help:"Find the highest rate that holds this p99, such as 5ms."`
}

func (f *benchFlags) config() (bench.Config, error) {
	c := bench.DefaultConfig()
	c.Name, c.Interval, c.IntervalHistograms = f.Output.ID, f.Output.Interval, f.Output.HdrLog != ""
	c.Duration, c.Warmup, c.Drain = f.Run.Time, f.Run.Warmup, f.Run.Drain
	c.Messages, c.ConsumerMessages = f.Run.Pmessages, f.Run.Cmessages
	f.Consumer.apply(&c)
	err := cmp.Or(f.Connection.apply(&c), f.Wiring.apply(&c), f.Producer.apply(&c))
	return c, cmp.Or(err, nameFlag(c.Validate()))
}

// nameFlag rewrites an error about a field of the configuration as one about its flag.
func nameFlag(err error) error {
	invalid, ok := errors.AsType[*bench.FieldError](err)
	if !ok {
		return err
	}
	renamed := map[string]string{
		"uris": "uri", "frame-max": "framemax", "exchange-type": "type", "queues": "queue",
		"properties": "message-properties", "ack-every": "multi-ack-every", "prefetch": "qos",
		"global-prefetch": "global-qos", "poll-interval": "polling-interval", "duration": "time",
		"messages": "pmessages", "consumer-messages": "cmessages", "producer-tx": "ptxsize", "consumer-tx": "ctxsize",
	}
	return fmt.Errorf("--%s: %w", cmp.Or(renamed[invalid.Field], invalid.Field), invalid.Err)
}

func (f *connectionFlags) apply(c *bench.Config) (err error) {
	c.URIs = []string{f.URI}
	if len(f.URIs) > 0 {
		c.URIs = nil
		for _, uri := range f.URIs {
			c.URIs = append(c.URIs, strings.TrimSpace(uri))
		}
	}
	c.Heartbeat, c.FrameMax, c.Timeout, c.Reconnect = f.Heartbeat, f.Framemax, f.ConfirmTimeout, !f.DisableConnectionRecovery
	if c.TLS, err = bench.Trusting(f.TLSCA); err != nil {
		return fmt.Errorf("--tls-ca: %w", err)
	}
	c.TLS.InsecureSkipVerify = f.TLSInsecure
	if f.TLSCert != "" {
		identity, err := tls.LoadX509KeyPair(f.TLSCert, f.TLSKey)
		if err != nil {
			return fmt.Errorf("--tls-cert: %w", err)
		}
		c.TLS.Certificates = []tls.Certificate{identity}
	}
	return nil
}

func (f *wiringFlags) apply(c *bench.Config) (err error) {
	c.Producers, c.Consumers, c.ExchangeType, c.RoutingKey = f.Producers, f.Consumers, f.Type, f.RoutingKey
	c.Queues, c.QueueCount, c.QueueArgs = f.Queue, f.QueueCount, parsePairs(f.QueueArgs)
	c.Quorum, c.AutoDelete, c.Keep = f.QuorumQueue, f.AutoDelete == "true", f.Keep
	c.Predeclared, c.SkipBinding = f.Predeclared, f.SkipBindingQueues
	c.Bindings, c.Keys, c.DirectReplyTo, c.Backlog = f.Bindings, f.Keys, f.DirectReplyTo, f.Backlog
	c.DeadLetterAfter = f.DeadLetterAfter
	c.Churn, c.Churners, c.ChurnRate = bench.Churn(f.Churn), f.Churners, f.ChurnRate
	if f.QueuePattern != "" {
		c.Workload = bench.Lanes
		c.Queues, err = expandPattern(f.QueuePattern, f.QueuePatternFrom, f.QueuePatternTo)
	}
	c.Workload = cmp.Or(bench.Workload(f.Workload), c.Workload)
	if f.Exchange != nil {
		c.Exchange = cmp.Or(*f.Exchange, bench.DefaultExchange)
	} else if f.Workload == "" {
		c.Exchange = f.Type
	}
	return err
}

func expandPattern(pattern string, from, to int) (names []string, err error) {
	if from < 0 || to < from || to-from >= bench.MaxQueues {
		return nil, fmt.Errorf("--queue-pattern-to: the range %d to %d must hold 1 to %d numbers, none negative", from, to, bench.MaxQueues)
	}
	pattern = strings.ReplaceAll(pattern, "%s", "%d") // Java formats a number with either
	if strings.Contains(fmt.Sprintf(pattern, from), "%!") {
		return nil, fmt.Errorf("--queue-pattern: %q needs exactly one %%d", pattern)
	}
	for i := range to - from + 1 {
		names = append(names, fmt.Sprintf(pattern, from+i))
	}
	return names, nil
}

// PerfTest writes "no limit" as a negative number, here and for the consumers.
func (f *producerFlags) apply(c *bench.Config) error {
	c.Size, c.Confirm, c.InFlight, c.WriteEach = f.Size, max(f.Confirm, 0), f.InFlight, f.WriteEach
	c.Persistent, c.Mandatory = slices.Contains(f.Flag, "persistent"), slices.Contains(f.Flag, "mandatory")
	c.Properties, c.Priorities, c.ProducerTx = parsePairs(f.MessageProperties), f.Priorities, f.Ptxsize
	if f.Rate == nil {
		return nil
	}
	if *f.Rate == 0 {
		return errors.New("--rate: 0 would publish nothing; use --producers 0, or leave it out for no limit")
	}
	c.Rate = max(*f.Rate, 0)
	return nil
}

func (f *consumerFlags) apply(c *bench.Config) {
	c.AutoAck, c.AckEvery, c.Prefetch, c.GlobalPrefetch = f.Autoack, f.MultiAckEvery, f.Qos, f.GlobalQos
	c.ConsumerArgs, c.ConsumerRate, c.SlowConsumers = parsePairs(f.ConsumerArgs), max(f.ConsumerRate, 0), f.SlowConsumers
	c.ConsumerTx, c.RequeueOnce = f.Ctxsize, f.RequeueOnce
	c.ConsumerLatency = bench.Duration(f.ConsumerLatency) * bench.Duration(time.Microsecond)
	c.Poll, c.PollInterval = f.Polling, bench.Duration(max(f.PollingInterval, 0))*bench.Duration(time.Millisecond)
}

// parsePairs gives values the types that PerfTest does: boolean, integer, or else string.
func parsePairs(pairs []string) map[string]any {
	values := map[string]any{}
	for _, pair := range pairs {
		key, text, _ := strings.Cut(pair, "=")
		number, notNumber := strconv.ParseInt(text, 10, 64)
		switch {
		case text == "true" || text == "false":
			values[key] = text == "true"
		case notNumber == nil:
			values[key] = number
		case key == "x-dead-letter-exchange" && text == bench.DefaultExchange:
			values[key] = ""
		default:
			values[key] = text
		}
	}
	return values
}
