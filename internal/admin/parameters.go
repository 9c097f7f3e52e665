package admin

import (
	"cmp"
	"encoding/json"
	"iter"

	"leveret.example/leveret/internal/catalog"
)

func init() {
	for _, path := range []string{"/api/parameters", "/api/parameters/{component}", "/api/parameters/{component}/{vhost}"} {
		register("GET "+path, policymaker, (*server).listParameters)
	}
	register("GET /api/global-parameters", policymaker, func(s *server, r *request) (any, error) {
		return listOf(r.parameterRows(s.Catalog.GlobalParameters())), nil
	})
	for _, path := range []string{"/api/parameters/{component}/{vhost}/{name}", "/api/global-parameters/{name}"} {
		register("GET "+path, policymaker, func(s *server, r *request) (any, error) { return show(s.namedParameter(r), parameterRowOf) })
		register("PUT "+path, policymaker, (*server).putParameter)
		register("DELETE "+path, policymaker, func(s *server, r *request) (any, error) {
			return s.remove(r, s.namedParameter(r) != nil, &catalog.SetParameter{Parameter: r.parameter(nil), Remove: true, Actor: r.user.Name})
		})
	}
}

// ownRoutes are for what RabbitMQ also keeps as parameters. As one of ours, it would have no effect.
var ownRoutes = map[string]string{"policy": "/api/policies", "operator_policy": "/api/operator-policies", "vhost-limits": "/api/vhost-limits"}

type parameterRow struct {
	VHost     string          `json:"vhost,omitempty"`
	Component string          `json:"component,omitempty"`
	Name      string          `json:"name"`
	Value     json.RawMessage `json:"value"`
}

func parameterRowOf(p *catalog.Parameter) parameterRow {
	return parameterRow{p.VHost, p.Component, p.Name, p.Value}
}

func (r *request) parameter(value json.RawMessage) catalog.Parameter {
	return catalog.Parameter{VHost: r.PathValue("vhost"), Component: r.PathValue("component"), Name: r.PathValue("name"), Value: value}
}

func (s *server) namedParameter(r *request) *catalog.Parameter {
	if r.vhost == nil {
		return s.Catalog.GlobalParameter(r.PathValue("name"))
	}
	return r.vhost.Parameter(r.PathValue("component"), r.PathValue("name"))
}

func (r *request) parameterRows(all iter.Seq[*catalog.Parameter]) (rows []parameterRow) {
	for _, p := range sortedBy(all, func(p *catalog.Parameter) string { return p.Component + "\x00" + p.Name }) {
		if r.covers("component", p.Component) {
			rows = append(rows, parameterRowOf(p))
		}
	}
	return rows
}

func (s *server) listParameters(r *request) (any, error) {
	var rows []parameterRow
	for v := range s.ownVHosts(r) {
		rows = append(rows, r.parameterRows(v.Parameters())...)
	}
	return listOf(rows), nil
}

func (s *server) putParameter(r *request) (any, error) {
	if route, found := ownRoutes[r.PathValue("component")]; found {
		return nil, badRequest("this is set through %s", route)
	}
	var body struct {
		Value *json.RawMessage `json:"value"`
	}
	err := r.decode(&body)
	if err = cmp.Or(err, required("value", body.Value)); err != nil {
		return nil, err
	}
	result, err := s.put(r, s.namedParameter(r) != nil, &catalog.SetParameter{Parameter: r.parameter(*body.Value), Actor: r.user.Name})
	return result, validationFailed(err)
}
