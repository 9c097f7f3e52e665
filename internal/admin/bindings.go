package admin

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"iter"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/internal/catalog"
	"leveret.example/leveret/internal/definitions"
)

func init() {
	register("GET /api/bindings", management, (*server).listBindings)
	register("GET /api/bindings/{vhost}", observer, (*server).listBindings)
	register("GET /api/queues/{vhost}/{queue}/bindings", observer, bindingList((*request).bindingsToQueue))
	register("GET /api/exchanges/{vhost}/{exchange}/bindings/source", observer, bindingList((*request).bindingsFromExchange))
	register("GET /api/exchanges/{vhost}/{exchange}/bindings/destination", observer, bindingList((*request).bindingsToExchange))
	for _, between := range []string{"/api/bindings/{vhost}/e/{source}/q/{queue}", "/api/bindings/{vhost}/e/{source}/e/{exchange}"} {
		register("GET "+between, observer, bindingList((*request).bindingsBetween))
		register("POST "+between, member, (*server).bind)
		register("GET "+between+"/{properties}", observer, func(_ *server, r *request) (any, error) { return r.binding() })
		register("DELETE "+between+"/{properties}", member, (*server).unbind)
	}
}

type bindingRow struct {
	Source          string            `json:"source"`
	VHost           string            `json:"vhost"`
	Destination     string            `json:"destination"`
	DestinationType string            `json:"destination_type"`
	RoutingKey      string            `json:"routing_key"`
	Arguments       definitions.Table `json:"arguments"`
	PropertiesKey   string            `json:"properties_key"`

	spec catalog.BindingSpec
}

func bindingRowOf(s catalog.BindingSpec) bindingRow {
	return bindingRow{s.Source, s.VHost, s.Destination, s.DestinationKind(), s.Key, definitions.Table(s.Arguments), propertiesKey(s), s}
}

// propertiesKey tells the bindings between two ends apart: the key, and a hash of any arguments.
func propertiesKey(s catalog.BindingSpec) string {
	key := strings.ReplaceAll(url.QueryEscape(s.Key), "~", "%7E")
	if len(s.Arguments) == 0 {
		return cmp.Or(key, "~")
	}
	arguments, _ := json.Marshal(definitions.Table(s.Arguments)) // sorted, so their order does not count
	hash := sha256.Sum256(arguments)
	return key + "~" + base64.RawURLEncoding.EncodeToString(hash[:9])
}

func defaultBinding(q *catalog.Queue) bindingRow {
	return bindingRowOf(catalog.BindingSpec{VHost: q.VHost, Destination: q.Name, Key: q.Name})
}

func defaultBindings(v *catalog.VHost) (rows []bindingRow) {
	for _, q := range sortedBy(v.Queues(), queueName) {
		rows = append(rows, defaultBinding(q))
	}
	return rows
}

func bindingRows(bindings iter.Seq[*catalog.Binding]) (rows []bindingRow) {
	for b := range bindings {
		rows = append(rows, bindingRowOf(b.Spec()))
	}
	slices.SortFunc(rows, func(a, b bindingRow) int {
		return cmp.Or(cmp.Compare(a.Source, b.Source), cmp.Compare(a.Destination, b.Destination), cmp.Compare(a.PropertiesKey, b.PropertiesKey))
	})
	return rows
}

func (s *server) listBindings(r *request) (any, error) {
	var rows []bindingRow
	for v := range s.visibleVHosts(r) {
		rows = append(rows, defaultBindings(v)...)
		for _, x := range exchangesOf(v) {
			rows = append(rows, bindingRows(x.BindingsFrom())...)
		}
	}
	return listOf(rows), nil
}

// bindingList makes a handler. As in RabbitMQ, what does not exist has no bindings.
func bindingList(find func(*request) []bindingRow) handler {
	return func(_ *server, r *request) (any, error) { return listOf(find(r)), nil }
}

func (r *request) bindingsToQueue() []bindingRow {
	q, err := r.queue()
	if err != nil {
		return nil
	}
	return append([]bindingRow{defaultBinding(q)}, bindingRows(q.BindingsTo())...)
}

func (r *request) bindingsToExchange() []bindingRow {
	if x, _ := r.exchange(); x != nil {
		return bindingRows(x.BindingsTo())
	}
	return nil
}

func (r *request) bindingsFromExchange() []bindingRow {
	switch x, err := r.exchange(); {
	case err != nil:
		return nil
	case x == nil:
		return defaultBindings(r.vhost)
	default:
		return bindingRows(x.BindingsFrom())
	}
}

// bindingsBetween relies on the path naming either a queue or an exchange.
func (r *request) bindingsBetween() []bindingRow {
	source := r.exchangeName("source")
	return slices.DeleteFunc(append(r.bindingsToQueue(), r.bindingsToExchange()...), func(b bindingRow) bool { return b.Source != source })
}

func (r *request) binding() (bindingRow, error) {
	for _, b := range r.bindingsBetween() {
		if b.PropertiesKey == r.PathValue("properties") {
			return b, nil
		}
	}
	return bindingRow{}, errNotFound
}

func (s *server) bind(r *request) (any, error) {
	var body struct {
		RoutingKey string            `json:"routing_key"`
		Arguments  definitions.Table `json:"arguments"`
	}
	if err := cmp.Or(r.decode(&body), checkShort("routing_key", body.RoutingKey)); err != nil {
		return nil, err
	}
	spec := catalog.BindingSpec{
		VHost: r.vhost.Name, Source: r.exchangeName("source"), Destination: cmp.Or(r.PathValue("queue"), r.exchangeName("exchange")),
		ToExchange: r.PathValue("queue") == "", Key: body.RoutingKey, Arguments: frame.Table(body.Arguments),
	}
	// The location is relative, so a colon in a name must not look like a scheme's.
	location := strings.ReplaceAll(url.QueryEscape(spec.Destination), "+", "%20") + "/" + url.QueryEscape(propertiesKey(spec))
	return reply{status: http.StatusCreated, location: location}, s.do(r, &catalog.Bind{BindingSpec: spec, Actor: r.user.Name})
}

func (s *server) unbind(r *request) (any, error) {
	b, err := r.binding()
	return s.remove(r, err == nil, &catalog.Bind{BindingSpec: b.spec, Remove: true, Actor: r.user.Name})
}
