package admin

import (
	"encoding/json"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/internal/amqpclient"
	"leveret.example/leveret/internal/catalog"
	"leveret.example/leveret/internal/definitions"
	"leveret.example/leveret/shard/tally"
)

func init() {
	register("GET /api/queues", management, (*server).listQueues)
	register("GET /api/queues/detailed", management, (*server).listQueues)
	register("GET /api/queues/{vhost}", observer, (*server).listQueues)
	register("GET /api/queues/{vhost}/{queue}", observer, (*server).getQueue)
	register("PUT /api/queues/{vhost}/{queue}", member, (*server).declareQueue)
	register("DELETE /api/queues/{vhost}/{queue}", member, (*server).deleteQueue)
	register("DELETE /api/queues/{vhost}/{queue}/contents", member, (*server).purgeQueue)
}

type queueRow struct {
	Name           string          `json:"name"`
	VHost          string          `json:"vhost"`
	Type           string          `json:"type"`
	Durable        bool            `json:"durable"`
	AutoDelete     bool            `json:"auto_delete"`
	Exclusive      bool            `json:"exclusive"`
	Arguments      json.RawMessage `json:"arguments"`
	Policy         string          `json:"policy,omitempty"`
	OperatorPolicy string          `json:"operator_policy,omitempty"`
	Definition     json.RawMessage `json:"effective_policy_definition"`
	Node           string          `json:"node"`
	Shard          int             `json:"shard"`
	State          string          `json:"state"`
	Consumers      int             `json:"consumers"`
	lengths
	Stats *queueStats `json:"message_stats,omitempty"`
}

type queueDetail struct {
	queueRow
	ConsumerDetails []consumerRow `json:"consumer_details"`
	ActiveTag       *string       `json:"single_active_consumer_tag"`
	ExclusiveTag    *string       `json:"exclusive_consumer_tag"`
	Owner           *peerDetails  `json:"owner_pid_details,omitempty"`
}

// queueDescriber makes rows. Most queues have the same arguments and policy, so it encodes each table once.
type queueDescriber struct {
	sample[queueReading]
	node        string
	withSamples bool
	tables      map[string]json.RawMessage
}

func (s *server) queueDescriber(r *request) (*queueDescriber, error) {
	queues, err := s.sampleQueues(r)
	return &queueDescriber{queues, s.Name, r.wantsSamples(), map[string]json.RawMessage{}}, err
}

func (d *queueDescriber) encode(table frame.Table) json.RawMessage {
	text, found := d.tables[string(table)]
	if !found {
		text, _ = json.Marshal(definitions.Table(table)) // every table has a form in JSON
		d.tables[string(table)] = text
	}
	return text
}

func (d *queueDescriber) row(q *catalog.Queue) queueRow {
	now, before, applied := d.now.of(q.ID), d.before.of(q.ID), q.Applied()
	var length, earlier backlog
	length.add(now)
	earlier.add(before)
	row := queueRow{
		Name: q.Name, VHost: q.VHost, Type: q.Type(), Durable: q.Durable, AutoDelete: q.AutoDelete, Exclusive: q.Owner != catalog.Owner{},
		Arguments: d.encode(q.Arguments), Policy: applied.Policy, OperatorPolicy: applied.OperatorPolicy, Definition: d.encode(applied.Definition),
		Node: d.node, Shard: q.Shard, State: "running", Consumers: now.Consumers, lengths: d.lengths(length, earlier, d.withSamples),
	}
	if now.Counts != (tally.Counts{}) {
		row.Stats = new(d.messageStats(now.Counts, before.Counts).queueStats)
	}
	return row
}

func queueName(q *catalog.Queue) string { return q.Name }

func (s *server) listQueues(r *request) (any, error) {
	var queues []*catalog.Queue
	for v := range s.visibleVHosts(r) {
		queues = append(queues, sortedBy(v.Queues(), queueName)...)
	}
	describer, err := s.queueDescriber(r)
	if err != nil {
		return nil, err
	}
	rows := make([]queueRow, len(queues))
	for i, q := range queues {
		rows[i] = describer.row(q)
	}
	return listOf(rows), nil
}

// queue returns the path's queue.
func (r *request) queue() (*catalog.Queue, error) {
	q := r.vhost.Queue([]byte(r.PathValue("queue")))
	if q == nil || q.ReplyTo {
		return nil, errNotFound
	}
	return q, nil
}

func (s *server) getQueue(r *request) (any, error) {
	q, err := r.queue()
	if err != nil {
		return nil, err
	}
	describer, err := s.queueDescriber(r)
	if err != nil {
		return nil, err
	}
	detail := queueDetail{queueRow: describer.row(q), ConsumerDetails: []consumerRow{}}
	if detail.Consumers == 0 && !detail.Exclusive {
		return detail, nil
	}
	clients, err := s.sampleClients(r)
	if err != nil {
		return nil, err
	}
	if owner := clients.now.byID[q.Owner.Connection]; owner != nil {
		detail.Owner = new(s.peerDetails(owner.Identity))
	}
	detail.ConsumerDetails = s.consumerRows(clients.now.connections, describer.now, func(c place) bool { return c.consumer.Queue == q })
	for _, c := range detail.ConsumerDetails {
		if c.Exclusive {
			detail.ExclusiveTag = &c.Tag
		}
		if c.Status == singleActive {
			detail.ActiveTag = &c.Tag
		}
	}
	return detail, nil
}

// declaration is the body that declares a queue or an exchange.
type declaration struct {
	Type       string            `json:"type"`
	Durable    lenientBool       `json:"durable"`
	AutoDelete lenientBool       `json:"auto_delete"`
	Internal   lenientBool       `json:"internal"`
	Arguments  definitions.Table `json:"arguments"`
}

func (s *server) declareQueue(r *request) (any, error) {
	var body declaration
	if err := r.decode(&body); err != nil {
		return nil, err
	}
	name, err := r.newName("queue")
	if err != nil {
		return nil, err
	}
	return s.put(r, r.vhost.Queue([]byte(name)) != nil, &catalog.DeclareQueue{Shard: -1, Actor: r.user.Name, QueueSpec: catalog.QueueSpec{
		VHost: r.vhost.Name, Name: name, Durable: bool(body.Durable), AutoDelete: bool(body.AutoDelete), Arguments: frame.Table(body.Arguments),
	}})
}

func (s *server) deleteQueue(r *request) (any, error) {
	return s.askQueue(r, frame.IDQueueDeleteOK, frame.QueueDelete{
		Queue: r.PathValue("queue"), IfUnused: r.flag("if-unused"), IfEmpty: r.flag("if-empty"),
	})
}

func (s *server) purgeQueue(r *request) (any, error) {
	return s.askQueue(r, frame.IDQueuePurgeOK, frame.QueuePurge{Queue: r.PathValue("queue")})
}

func (s *server) askQueue(r *request, answer frame.MethodID, method frame.Method) (any, error) {
	if _, err := r.queue(); err != nil {
		return nil, err
	}
	return nil, s.overAMQP(r, func(c *amqpclient.Conn) error { return c.Call(channel, method, answer, nil) })
}
