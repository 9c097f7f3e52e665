package admin

import (
	"cmp"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/internal/catalog"
	"leveret.example/leveret/internal/definitions"
)

func init() {
	policies{operator: false}.register("/api/policies", policymaker)
	policies{operator: true}.register("/api/operator-policies", administrator)
}

// policies is the routes of one of the two kinds.
type policies struct{ operator bool }

func (p policies) register(root string, editors level) {
	register("GET "+root, management, p.list)
	register("GET "+root+"/{vhost}", member, p.list)
	register("GET "+root+"/{vhost}/{name}", editors, func(_ *server, r *request) (any, error) { return show(p.named(r), policyRowOf) })
	register("PUT "+root+"/{vhost}/{name}", editors, p.put)
	register("DELETE "+root+"/{vhost}/{name}", editors, func(s *server, r *request) (any, error) {
		return s.remove(r, p.named(r) != nil, &catalog.SetPolicy{PolicySpec: p.spec(r), Remove: true})
	})
}

type policyBody struct {
	Pattern    *string            `json:"pattern"`
	ApplyTo    string             `json:"apply-to"`
	Definition *definitions.Table `json:"definition"`
	Priority   int64              `json:"priority"`
}

type policyRow struct {
	VHost string `json:"vhost"`
	Name  string `json:"name"`
	policyBody
}

func policyRowOf(p *catalog.Policy) policyRow {
	return policyRow{p.VHost, p.Name, policyBody{&p.Pattern, p.ApplyTo, new(definitions.Table(p.Definition)), p.Priority}}
}

func (p policies) named(r *request) *catalog.Policy {
	return r.vhost.Policy(r.PathValue("name"), p.operator)
}

func (p policies) spec(r *request) catalog.PolicySpec {
	return catalog.PolicySpec{VHost: r.vhost.Name, Name: r.PathValue("name"), Operator: p.operator}
}

func (p policies) list(s *server, r *request) (any, error) {
	var rows []policyRow
	for v := range s.ownVHosts(r) {
		for _, policy := range sortedBy(v.Policies(), func(p *catalog.Policy) string { return p.Name }) {
			if policy.Operator == p.operator {
				rows = append(rows, policyRowOf(policy))
			}
		}
	}
	return listOf(rows), nil
}

func (p policies) put(s *server, r *request) (any, error) {
	var body policyBody
	err := r.decode(&body)
	if err = cmp.Or(err, required("pattern", body.Pattern), required("definition", body.Definition)); err != nil {
		return nil, err
	}
	spec := p.spec(r)
	spec.Pattern, spec.ApplyTo, spec.Priority, spec.Definition = *body.Pattern, body.ApplyTo, body.Priority, frame.Table(*body.Definition)
	result, err := s.put(r, p.named(r) != nil, &catalog.SetPolicy{PolicySpec: spec})
	return result, validationFailed(err)
}
