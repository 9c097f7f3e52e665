package admin

import (
	"cmp"
	"context"
	"slices"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/internal/definitions"
	"leveret.example/leveret/shard/client"
)

func init() {
	register("POST /api/leveret/explain/{vhost}/{exchange}", observer, explain)
	register("GET /api/leveret/unroutable", management, (*server).listUnroutable)
	register("GET /api/leveret/unroutable/{vhost}", observer, (*server).listUnroutable)
}

type hopRow struct {
	Exchange  string       `json:"exchange"`
	Type      string       `json:"type"`
	Bindings  []bindingRow `json:"bindings"`
	Alternate string       `json:"alternate_exchange,omitempty"`
	DelayMS   int64        `json:"delay_ms,omitempty"`
}

func explain(_ *server, r *request) (any, error) {
	var body struct {
		RoutingKey string            `json:"routing_key"`
		Headers    definitions.Table `json:"headers"`
	}
	x, err := r.exchange()
	if err = cmp.Or(err, r.decode(&body)); err != nil {
		return nil, err
	}
	keys, properties, err := client.AddressOf([]byte(body.RoutingKey), frame.Table(body.Headers))
	if err = cmp.Or(err, checkShort("routing_key", body.RoutingKey)); err != nil {
		return nil, err
	}
	explanation := r.vhost.Explain(x, keys, properties)
	hops, queues := []hopRow{}, []string{}
	for _, hop := range explanation.Hops {
		row := hopRow{Exchange: hop.Exchange.Name, Type: hop.Exchange.Type, Bindings: []bindingRow{}, DelayMS: hop.DelayMS}
		for _, followed := range hop.Followed {
			row.Bindings = append(row.Bindings, bindingRowOf(followed))
		}
		if hop.Alternate != nil {
			row.Alternate = hop.Alternate.Name
		}
		hops = append(hops, row)
	}
	for _, q := range explanation.Queues {
		queues = append(queues, q.Name)
	}
	slices.Sort(queues)
	return object{"hops": hops, "queues": queues}, nil
}

type unroutableRow struct {
	VHost      string `json:"vhost"`
	Exchange   string `json:"exchange"`
	RoutingKey string `json:"routing_key"`
	Mandatory  bool   `json:"mandatory"`
	Count      uint64 `json:"count"`
	LastSeen   int64  `json:"last_seen"`
	User       string `json:"user"`
	Connection string `json:"connection"`
	GivenName  string `json:"connection_name"`
	Channel    uint16 `json:"channel"`
}

var unroutableQuestion = newQuestion("unroutable", func(s *server, ctx context.Context, choice connectionChoice) (rows []unroutableRow, err error) {
	shards, err := s.Shards.Unroutable(ctx)
	for _, u := range slices.Concat(shards...) {
		if by := u.Publisher; s.isChosen(by, choice) {
			rows = append(rows, unroutableRow{
				by.VHost.Name, string(u.Exchange), string(u.Key), u.Mandatory, u.Count, u.LastSeen,
				by.User, s.connectionName(by), by.GivenName(), u.Channel,
			})
		}
	}
	return rows, err
})

func (s *server) listUnroutable(r *request) (any, error) {
	nodes, err := unroutableQuestion.askAll(s, r, r.narrowToSight(connectionChoice{}))
	rows := slices.Concat(nodes...)
	slices.SortStableFunc(rows, func(a, b unroutableRow) int { return cmp.Compare(b.LastSeen, a.LastSeen) })
	return listOf(rows), err
}
