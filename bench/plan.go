package bench

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"

	"leveret.example/leveret/frame"
)

const (
	// maxStreams leaves most stream numbers free, so that two runs rarely share any.
	maxStreams = 1 << 16
	// maxPairings bounds the pairs of a producer or consumer and a queue, each of which has state.
	maxPairings = 1 << 20

	directReplyTo = "amq.rabbitmq.reply-to"
)

// plan is a run's wiring: what to declare, what each producer sends and each consumer reads.
type plan struct {
	config       *Config
	prefix       string // starts every name that the run makes up
	exchange     string
	exchangeType string
	durable      bool
	properties   frame.Properties
	queues       []*queue
	fronts       []*queue // where messages expire
	bindings     []binding
	lanes        [][]lane   // by producer
	reads        [][]*queue // by consumer
	replies      []*queue   // by producer, for RPC
}

type queue struct {
	name      string
	fresh     bool           // the run made up its name
	front     *queue         // dead-letters into this one
	arguments map[string]any // besides those of every queue
	ledger
	readers []*consumer

	declared  bool
	existed   bool   // before the run
	backlog   uint32 // the messages that it held then
	contested bool   // it has consumers besides the run's
	emptied   bool   // the broker said that it was empty, after the last publish
}

type binding struct {
	queue     *queue
	key       string
	arguments frame.Table
	fresh     bool // the run made up its key, so it cannot have existed
}

// lane is messages that all reach the same queues. A producer takes its lanes in turn.
type lane struct {
	routes  []route
	targets []*queue
}

// route is what precedes a message's body.
type route struct {
	publish    []byte // the method's frame
	properties frame.Properties
}

func newPlan(config *Config) (*plan, error) {
	p := &plan{
		config: config, prefix: fmt.Sprintf("leveret-bench-%08x", rand.Uint32()),
		exchangeType: config.ExchangeType,
	}
	p.properties, _ = encodeProperties(config.Properties) // Validate has tried it
	if config.Persistent {
		p.properties = p.properties.With(frame.DeliveryMode, []byte{frame.Persistent})
	}
	p.nameExchange()
	p.nameQueues()
	if err := p.checkSize(); err != nil {
		return nil, err
	}
	switch config.Workload {
	case Topic:
		p.wireMatcher(config.Keys, topicBinding, p.topicRoute)
	case Headers:
		p.wireMatcher(config.Bindings, headersBinding, p.headersRoute)
	default:
		p.wireKeys()
	}
	for consumer := range config.Consumers {
		p.reads = append(p.reads, p.queuesOf(consumer))
	}
	if config.Workload == RPC {
		p.wireReplies()
	}
	if config.DeadLetterAfter > 0 {
		p.wireExpiry()
	}
	return p, nil
}

func (p *plan) nameExchange() {
	p.exchange = cmp.Or(p.config.Exchange, p.prefix)
	builtIn := map[string]string{
		"amq.direct": "direct", "amq.fanout": "fanout", "amq.topic": "topic", "amq.headers": "headers", "amq.match": "headers",
	}
	switch {
	case p.config.Workload.ownsExchangeType():
		p.exchangeType = string(p.config.Workload)
	case p.exchange == DefaultExchange:
		p.exchange, p.exchangeType = "", "direct"
	default:
		p.exchangeType = cmp.Or(builtIn[p.exchange], p.exchangeType)
	}
}

func (p *plan) nameQueues() {
	c := p.config
	for _, name := range c.Queues {
		p.queues = append(p.queues, &queue{name: name})
	}
	if len(c.Queues) > 0 {
		return
	}
	byDefault := map[Workload]int{Queue: c.Consumers, Fanout: c.Consumers, Lanes: cmp.Or(c.Producers, c.Consumers)}
	count := cmp.Or(c.QueueCount, byDefault[c.Workload], 1)
	if c.Workload == Queue && c.QueueCount+c.Consumers == 0 {
		count = 0 // as in PerfTest, publishers alone use the bindings that exist
	}
	for i := range count {
		p.queues = append(p.queues, &queue{name: fmt.Sprintf("%s-%d", p.prefix, i), fresh: true})
	}
}

func (p *plan) checkSize() error {
	c, queues := p.config, len(p.queues)
	if c.Priorities > 0 {
		if err := within("producers times priorities times queues", c.Producers*c.Priorities*max(queues, 1), 0, maxPairings); err != nil {
			return err
		}
	}
	switch {
	case c.Workload == Lanes && p.keyPerQueue():
		return nil
	case c.Workload == Topic || c.Workload == Headers:
		return within("producers times queues", c.Producers*queues, 0, maxStreams)
	case c.Workload == Queue && !p.queuePerConsumer():
		return within("clients times queues", (c.Producers+c.Consumers)*queues, 0, maxPairings)
	}
	return within("producers times queues", c.Producers*queues, 0, maxPairings)
}

func (p *plan) queuePerConsumer() bool { return len(p.config.Queues)+p.config.QueueCount == 0 }

// keyPerQueue reports whether a queue's name, as routing key, reaches that queue alone.
func (p *plan) keyPerQueue() bool {
	selective := p.exchangeType == "direct" || p.exchangeType == "topic"
	return selective && p.config.RoutingKey == "" && (p.config.Workload == Lanes || p.exchange == "")
}

// wireKeys covers the workloads in which a producer has one routing key.
func (p *plan) wireKeys() {
	c := p.config
	sharedKey := cmp.Or(c.RoutingKey, p.prefix)
	keyOf := func(index int) string {
		if len(p.queues) > 0 && c.RoutingKey == "" && (c.Workload == Lanes || p.exchange == "") {
			return p.queues[index%len(p.queues)].name
		}
		return sharedKey
	}
	for i, q := range p.queues {
		if p.exchange != "" {
			p.bindings = append(p.bindings, binding{queue: q, key: keyOf(i), fresh: keyOf(i) == p.prefix})
		}
	}
	for producer := range c.Producers {
		targets := p.queues
		if p.keyPerQueue() && len(targets) > 0 {
			targets = targets[producer%len(targets):][:1]
		} else if p.exchange == "" {
			targets = slices.DeleteFunc(slices.Clone(targets), func(q *queue) bool { return q.name != sharedKey })
		}
		p.lanes = append(p.lanes, p.priorityLanes(keyOf(producer), targets))
	}
}

// priorityLanes has a lane for each priority, since one may overtake another.
func (p *plan) priorityLanes(key string, targets []*queue) []lane {
	lanes := make([]lane, max(p.config.Priorities, 1))
	for priority := range lanes {
		properties := p.properties
		if p.config.Priorities > 0 {
			properties = properties.With(frame.Priority, []byte{byte(priority)})
		}
		lanes[priority] = lane{routes: []route{p.route(key, properties)}, targets: targets}
	}
	return lanes
}

// wireMatcher deals bindings out among the queues. Route i matches binding i alone, wrapping around.
func (p *plan) wireMatcher(routes int, bindingAt func(int) binding, routeAt func(index, binding int) route) {
	lanes := make([]lane, min(len(p.queues), p.config.Bindings, routes))
	for i := range p.config.Bindings {
		b := bindingAt(i)
		b.queue = p.queues[i%len(p.queues)]
		p.bindings = append(p.bindings, b)
	}
	// A fixed shuffle denies the broker's caches any help from the order.
	for _, i := range rand.New(rand.NewPCG(1, 1)).Perm(routes) {
		matched := i % p.config.Bindings
		index := matched % len(p.queues)
		lanes[index].routes = append(lanes[index].routes, routeAt(i, matched))
		lanes[index].targets = p.queues[index : index+1]
	}
	p.lanes = slices.Repeat([][]lane{lanes}, p.config.Producers)
}

const (
	regions  = 17
	services = 251
)

func topicBinding(i int) binding {
	forms := [...]string{"r%[1]d.s%[2]d.e%[3]d.*", "r%[1]d.*.e%[3]d.#", "*.s%[2]d.e%[3]d.*", "r%[1]d.#.e%[3]d.*"}
	return binding{key: fmt.Sprintf(forms[i%len(forms)], i%regions, i%services, i)}
}

func (p *plan) topicRoute(index, binding int) route {
	return p.route(fmt.Sprintf("r%d.s%d.e%d.id%d", binding%regions, binding%services, binding, index), p.properties)
}

// withHeaderPair adds a pair that is distinct, although each of its values is in many pairs.
func withHeaderPair(table frame.Table, i int) frame.Table {
	return slices.Clone(table).
		With("region", frame.StringValue(fmt.Sprint("r", i%regions))).
		With("kind", frame.StringValue(fmt.Sprint("k", i/regions)))
}

func headersBinding(i int) binding {
	return binding{arguments: withHeaderPair(nil, i).With("x-match", frame.StringValue("all"))}
}

func (p *plan) headersRoute(_, binding int) route {
	return p.route("", p.properties.With(frame.Headers, withHeaderPair(p.properties.Headers(), binding)))
}

func (p *plan) route(key string, properties frame.Properties) route {
	publish := frame.BasicPublish{Exchange: []byte(p.exchange), RoutingKey: []byte(key), Mandatory: p.config.Mandatory}
	return route{publish: publish.Append(nil, channel), properties: properties}
}

func (p *plan) queuesOf(consumer int) []*queue {
	c := p.config
	switch {
	case c.Workload == Queue && !p.queuePerConsumer():
		return p.queues
	case c.Workload == Lanes || c.Consumers >= len(p.queues):
		return p.queues[consumer%len(p.queues):][:1]
	}
	var dealt []*queue
	for i := consumer; i < len(p.queues); i += c.Consumers {
		dealt = append(dealt, p.queues[i])
	}
	return dealt
}

// wireReplies moves the checks from the request queue to the queues that the replies come to.
func (p *plan) wireReplies() {
	for producer, lanes := range p.lanes {
		replies := &queue{name: fmt.Sprintf("%s-reply-%d", p.prefix, producer), fresh: true}
		if p.config.DirectReplyTo {
			replies.name = directReplyTo
		}
		for i := range lanes {
			request := &lanes[i].routes[0]
			request.properties = request.properties.With(frame.ReplyTo, []byte(replies.name))
			lanes[i].targets = []*queue{replies}
		}
		p.replies = append(p.replies, replies)
	}
}

// checked returns the queues whose deliveries are checked and counted.
func (p *plan) checked() []*queue {
	if p.config.Workload == RPC {
		return p.replies
	}
	return p.queues
}
