package admin

import (
	"cmp"
	"context"
	"strings"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/internal/catalog"
	"leveret.example/leveret/internal/definitions"
)

func init() {
	register("GET /api/exchanges", management, (*server).listExchanges)
	register("GET /api/exchanges/{vhost}", observer, (*server).listExchanges)
	register("GET /api/exchanges/{vhost}/{exchange}", observer, (*server).getExchange)
	register("PUT /api/exchanges/{vhost}/{exchange}", member, (*server).declareExchange)
	register("DELETE /api/exchanges/{vhost}/{exchange}", member, (*server).deleteExchange)
}

// defaultExchange is what a path calls the exchange without a name.
const defaultExchange = "amq.default"

type exchangeRow struct {
	Name       string            `json:"name"`
	VHost      string            `json:"vhost"`
	Type       string            `json:"type"`
	Durable    bool              `json:"durable"`
	AutoDelete bool              `json:"auto_delete"`
	Internal   bool              `json:"internal"`
	Arguments  definitions.Table `json:"arguments"`
	Policy     string            `json:"policy,omitempty"`
	Stats      *exchangeStats    `json:"message_stats,omitempty"`
}

type exchangeStats struct {
	PublishIn        uint64  `json:"publish_in"`
	PublishInDetails details `json:"publish_in_details"`
}

type exchangeKey struct{ VHost, Name string }

var exchangeQuestion = newQuestion("exchanges", func(s *server, ctx context.Context, _ struct{}) (map[exchangeKey]counted, error) {
	traffic, err := s.sampleTraffic(ctx)
	if err != nil {
		return nil, err
	}
	published := make(map[exchangeKey]counted, len(traffic.now.all.ByExchange))
	for id, count := range traffic.now.all.ByExchange {
		key := exchangeKey{VHost: id.VHost.Name}
		if id.Exchange != nil {
			key.Name = id.Exchange.Name
		}
		// A deleted exchange's count lingers, and must not pass to another of its name.
		if s.Catalog.VHost(key.VHost) == id.VHost && id.VHost.Exchange([]byte(key.Name)) == id.Exchange {
			published[key] = counted{count, traffic.rate(count, traffic.before.all.ByExchange[id])}
		}
	}
	return published, nil
})

func (s *server) publishedByExchange(r *request) (map[exchangeKey]counted, error) {
	nodes, err := exchangeQuestion.askAll(s, r, struct{}{})
	if err != nil {
		return nil, err
	}
	for _, more := range nodes[1:] {
		addAll(nodes[0], more, counted.plus)
	}
	return nodes[0], nil
}

func exchangeRowOf(v *catalog.VHost, x *catalog.Exchange, traffic map[exchangeKey]counted) exchangeRow {
	row := exchangeRow{VHost: v.Name, Type: "direct", Durable: true}
	if x != nil {
		row = exchangeRow{
			Name: x.Name, VHost: v.Name, Type: x.Type, Durable: x.Durable, AutoDelete: x.AutoDelete, Internal: x.Internal,
			Arguments: definitions.Table(x.Arguments), Policy: x.Applied().Policy,
		}
	}
	if published := traffic[exchangeKey{v.Name, row.Name}]; published.Count > 0 {
		row.Stats = &exchangeStats{published.Count, published.details}
	}
	return row
}

func exchangesOf(v *catalog.VHost) []*catalog.Exchange {
	return sortedBy(v.Exchanges(), func(x *catalog.Exchange) string { return x.Name })
}

func (s *server) listExchanges(r *request) (any, error) {
	traffic, err := s.publishedByExchange(r)
	if err != nil {
		return nil, err
	}
	var rows []exchangeRow
	for v := range s.visibleVHosts(r) {
		rows = append(rows, exchangeRowOf(v, nil, traffic))
		for _, x := range exchangesOf(v) {
			rows = append(rows, exchangeRowOf(v, x, traffic))
		}
	}
	return listOf(rows), nil
}

// exchangeName returns the exchange that a part of the path names.
func (r *request) exchangeName(part string) string {
	if name := r.PathValue(part); name != defaultExchange {
		return name
	}
	return ""
}

// exchange returns the path's exchange, which is nil for the default one.
func (r *request) exchange() (*catalog.Exchange, error) {
	name := r.exchangeName("exchange")
	x := r.vhost.Exchange([]byte(name))
	if x == nil && name != "" {
		return nil, errNotFound
	}
	return x, nil
}

// newName refuses a name for a queue or an exchange by which AMQP could not reach it.
func (r *request) newName(part string) (string, error) {
	name := r.PathValue(part)
	if name == "" || len(name) > frame.MaxShortString || strings.ContainsAny(name, "\r\n") {
		return "", badRequest("a name has 1 to %d bytes, and no line break", frame.MaxShortString)
	}
	return name, nil
}

func (s *server) getExchange(r *request) (any, error) {
	x, err := r.exchange()
	if err != nil {
		return nil, err
	}
	traffic, err := s.publishedByExchange(r)
	if err != nil {
		return nil, err
	}
	return exchangeRowOf(r.vhost, x, traffic), nil
}

func (s *server) declareExchange(r *request) (any, error) {
	var body declaration
	name, err := r.newName("exchange")
	if err = cmp.Or(err, r.decode(&body)); err != nil {
		return nil, err
	}
	return s.put(r, r.vhost.Exchange([]byte(name)) != nil, &catalog.DeclareExchange{Actor: r.user.Name, ExchangeSpec: catalog.ExchangeSpec{
		VHost: r.vhost.Name, Name: r.exchangeName("exchange"), Type: cmp.Or(body.Type, "direct"), Arguments: frame.Table(body.Arguments),
		Durable: bool(body.Durable), AutoDelete: bool(body.AutoDelete), Internal: bool(body.Internal),
	}})
}

func (s *server) deleteExchange(r *request) (any, error) {
	_, err := r.exchange()
	return s.remove(r, err == nil, &catalog.DeleteExchange{
		VHost: r.vhost.Name, Name: r.exchangeName("exchange"), IfUnused: r.flag("if-unused"), Actor: r.user.Name,
	})
}
