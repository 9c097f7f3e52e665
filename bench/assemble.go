package bench

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"time"

	"leveret.example/leveret/internal/amqpclient"
)

// withImplications spells out what some settings imply for others.
func (c Config) withImplications() *Config {
	if c.Quorum {
		c.QueueArgs = merged(c.QueueArgs, map[string]any{"x-queue-type": "quorum"})
		c.Persistent, c.AutoDelete = true, false
	} else if c.Priorities > 0 { // a quorum queue has its own priorities, and refuses the argument
		c.QueueArgs = merged(map[string]any{"x-max-priority": int64(c.Priorities - 1)}, c.QueueArgs)
	}
	if c.Workload == RPC && c.InFlight == 0 {
		c.InFlight = 1
	}
	return &c
}

// merged prefers the second's values.
func merged(first, second map[string]any) map[string]any {
	both := map[string]any{}
	maps.Copy(both, first)
	maps.Copy(both, second)
	return both
}

// consumerPause is the longest that a consumer may take between two messages of its own accord.
func (c *Config) consumerPause() micros {
	pause := c.ConsumerLatency.micros() + c.PollInterval.micros()
	return pause + micros(newSchedule(0, c.ConsumerRate, 0).gap)
}

func newRun(config *Config) (*run, error) {
	plan, err := newPlan(config)
	if err != nil {
		return nil, err
	}
	r := &run{
		config: config, recorder: newRecorder(config), topology: &topology{plan: plan},
		started: make(event), draining: make(event), stopping: make(event), closing: make(event),
		crowded: config.Producers >= runtime.GOMAXPROCS(0),
	}
	r.uris, _ = config.parseURIs() // Validate has tried it
	r.failure, r.fail = context.WithCancelCause(context.Background())
	r.lifetime, r.abort = context.WithCancel(context.Background())
	r.controlLifetime, r.abortControl = context.WithCancel(context.Background())
	r.topology.control.dialer = r.newDialer("control")
	r.topology.control.lifetime = r.controlLifetime
	return r, nil
}

func (r *run) newDialer(name string) dialer {
	r.dialers++
	return dialer{
		lifetime: r.lifetime, uris: r.uris, next: r.dialers - 1,
		options: amqpclient.Options{
			Name: "bench " + name, TLS: r.config.TLS, FrameMax: r.config.FrameMax,
			Heartbeat: time.Duration(r.config.Heartbeat), Timeout: time.Duration(r.config.Timeout),
			Blocked: func(reason string) { r.blocked.Store(&reason) },
		},
	}
}

func (r *run) nextMeter() *meter { return r.recorder.meters[r.dialers%len(r.recorder.meters)] }

func (r *run) newClient(role string, index int) *client {
	return &client{
		dialer: r.newDialer(fmt.Sprint(role, " ", index)), run: r, meter: r.nextMeter(),
		message: inspection{noise: sharedNoise()},
	}
}

// newAlarm opens the precise timer only for those that need it, since it takes a descriptor.
func (r *run) newAlarm(precise bool) *alarm {
	a := new(alarm)
	if !precise {
		return a
	}
	if err := a.precise.open(); err != nil {
		r.fail(err)
	} else {
		r.alarms = append(r.alarms, a)
	}
	return a
}

// assemble makes the clients, once the survey has shown which queues are the run's own.
func (r *run) assemble() {
	plan, config := r.topology.plan, r.config
	sources := sourceRange{first: rand.Uint32() & sourceMask}
	for _, lanes := range plan.lanes {
		sources.count += uint32(len(lanes))
	}
	for _, q := range plan.checked() {
		q.sources, q.tallies, q.open = sources, map[uint32]*tally{}, q.existed || config.Producers == 0
	}
	for i, queues := range plan.reads {
		c := r.newClient("consumer", i)
		c.consumer = r.newConsumer(c, queues, true)
		c.consumer.autoAck, c.consumer.poll = config.AutoAck, config.Poll
		c.consumer.slow = config.ConsumerRate+float64(config.ConsumerLatency) > 0 && (config.SlowConsumers == 0 || i < config.SlowConsumers)
		c.consumer.alarm = r.newAlarm(c.consumer.slow || config.PollInterval > 0)
		if config.Workload == RPC {
			c.consumer.echo = new(echo)
		}
		r.receiving = append(r.receiving, c)
	}
	sizes, source := sizeCycle(config.Size), sources.first
	for i, lanes := range plan.lanes {
		c := r.newClient("producer", i)
		if config.Workload == RPC {
			c.consumer = r.newConsumer(c, plan.replies[i:i+1], config.Consumers == 1)
			c.consumer.autoAck, c.consumer.replies = true, true
		}
		c.producer = r.newProducer(c, i, lanes, source)
		c.producer.sizes = sizes
		source += uint32(len(lanes))
		r.sending = append(r.sending, c)
	}
}

func (r *run) newConsumer(owner *client, queues []*queue, ordered bool) *consumer {
	c := &consumer{run: r, meter: owner.meter}
	for _, q := range queues {
		s := subscription{queue: q}
		if ordered {
			s.reached = map[uint32]uint64{}
		}
		c.subscriptions, q.readers = append(c.subscriptions, s), append(q.readers, c)
	}
	r.consumers = append(r.consumers, c)
	return c
}

func (r *run) newProducer(owner *client, index int, lanes []lane, firstSource uint32) *producer {
	p := &producer{
		run: r, meter: owner.meter, index: index, wake: make(chan struct{}, 1),
		batch: batch{noise: sharedNoise()}, alarm: r.newAlarm(r.config.Rate > 0 || r.crowded),
	}
	p.confirms.init(p, max(r.config.Confirm, r.config.ProducerTx))
	for i, lane := range lanes {
		s := &stream{source: (firstSource + uint32(i)) & sourceMask, producer: p, lane: uint64(i)}
		p.lanes = append(p.lanes, laneCursor{routes: lane.routes, stream: s, nextID: makeID(s.source, 0)})
		for _, q := range lane.targets {
			q.expect(s)
		}
	}
	for _, q := range lanes[0].targets {
		p.copies += uint64(min(len(q.readers), 1))
	}
	return p
}

func (r *run) newChurner(index int) *churner {
	return &churner{
		caller: caller{dialer: r.newDialer(fmt.Sprint("churner ", index))},
		run:    r, meter: r.nextMeter(), index: index, alarm: r.newAlarm(r.config.ChurnRate > 0),
	}
}
