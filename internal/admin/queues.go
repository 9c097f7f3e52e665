package admin

import (
	"encoding/json"
	"iter"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/internal/amqpclient"
	"leveret.example/leveret/internal/catalog"
	"leveret.example/leveret/internal/definitions"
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
	State          string          `json:"state"`
	*queueFigures                  // nil while no node in reach runs it
	*replication                   // nil unless it has replicas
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
	*server
	tables map[string]json.RawMessage
}

func (d *queueDescriber) encode(table frame.Table) json.RawMessage {
	text, found := d.tables[string(table)]
	if !found {
		text, _ = json.Marshal(definitions.Table(table)) // every table has a form in JSON
		d.tables[string(table)] = text
	}
	return text
}

func (d *queueDescriber) row(q *catalog.Queue, report *queueReport) queueRow {
	applied, settings := q.Applied(), q.Settings()
	row := queueRow{
		Name: q.Name, VHost: q.VHost, Type: q.Type(), Durable: q.Durable, AutoDelete: q.AutoDelete, Exclusive: q.Owner != catalog.Owner{},
		Arguments: d.encode(q.Arguments), Policy: applied.Policy, OperatorPolicy: applied.OperatorPolicy, Definition: d.encode(applied.Definition),
		Node: d.Name, State: "running",
	}
	switch {
	case report != nil:
		if row.Node, row.queueFigures = d.nodeName(report.Node), &report.Figures; settings.Replicated() {
			row.replication = d.replication(&report.Group, true)
		}
	case d.Cluster == nil: // it has just been deleted
		row.queueFigures = new(queueFigures)
	default:
		if row.Node, row.State = d.nodeName(settings.Placement.Home), "down"; settings.Replicated() {
			row.replication = d.leaderless(settings.Placement.Replicas)
		}
	}
	if row.replication != nil && row.spare() < 0 {
		row.State = "minority"
	}
	return row
}

func queueName(q *catalog.Queue) string { return q.Name }

func (s *server) queueRows(r *request, vhosts iter.Seq[*catalog.VHost]) ([]queueRow, error) {
	var queues []*catalog.Queue
	for v := range vhosts {
		queues = append(queues, sortedBy(v.Queues(), queueName)...)
	}
	return s.describeQueues(r, queues, queueChoice{VHosts: namesOf(vhosts)})
}

func (s *server) describeQueues(r *request, queues []*catalog.Queue, choice queueChoice) ([]queueRow, error) {
	choice.Samples = r.wantsSamples()
	reports, err := s.queueReports(r, choice)
	rows, describer := make([]queueRow, len(queues)), queueDescriber{s, map[string]json.RawMessage{}}
	for i, q := range queues {
		rows[i] = describer.row(q, reports[q.ID])
	}
	return rows, err
}

func (s *server) listQueues(r *request) (any, error) {
	rows, err := s.queueRows(r, s.visibleVHosts(r))
	return listOf(rows), err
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
	rows, err := s.describeQueues(r, []*catalog.Queue{q}, queueChoice{VHosts: []string{q.VHost}, Names: []string{q.Name}})
	if err != nil {
		return nil, err
	}
	detail := queueDetail{queueRow: rows[0], ConsumerDetails: []consumerRow{}}
	if detail.Exclusive {
		owners, err := s.connections(r, connectionChoice{ID: q.Owner})
		if err != nil {
			return nil, err
		} else if len(owners) > 0 {
			detail.Owner = &owners[0].peerDetails
		}
	}
	if detail.queueFigures == nil || detail.Consumers > 0 {
		detail.ConsumerDetails, err = s.consumerRows(r, consumerChoice{VHosts: []string{q.VHost}, Queue: q.ID})
	}
	for _, c := range detail.ConsumerDetails {
		if c.Exclusive {
			detail.ExclusiveTag = &c.Tag
		}
		if c.Status == singleActive {
			detail.ActiveTag = &c.Tag
		}
	}
	return detail, err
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
