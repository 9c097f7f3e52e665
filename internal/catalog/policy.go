package catalog

import (
	"bytes"
	"cmp"
	"slices"

	"leveret.example/leveret/frame"
)

// What a policy may apply to, besides one type of queue.
const (
	applyToAll       = "all"
	applyToExchanges = "exchanges"
	applyToQueues    = "queues"
)

var policyTargets = []string{applyToQueues, "classic_queues", "quorum_queues", "streams", applyToExchanges, applyToAll}

// PolicySpec defines a policy or an operator policy.
type PolicySpec struct {
	VHost, Name      string
	Operator         bool        `cbor:",omitempty"`
	Pattern, ApplyTo string      `cbor:",omitempty"`
	Priority         int64       `cbor:",omitempty"`
	Definition       frame.Table `cbor:",omitempty"`
}

// Policy is a PolicySpec in force. It is replaced, never changed.
type Policy struct {
	PolicySpec
	pattern pattern
}

func policyKey(name string, operator bool) string {
	if operator {
		return "o" + name
	}
	return "p" + name
}

// Policy returns a policy or an operator policy, or nil.
func (v *VHost) Policy(name string, operator bool) *Policy {
	return v.policies.Get([]byte(policyKey(name, operator)))
}

// SetPolicy sets a policy or an operator policy, or with Remove set, removes it.
// An empty ApplyTo means "all".
type SetPolicy struct {
	PolicySpec
	Remove bool
}

func (cmd *SetPolicy) decide(p *plan) error {
	v, err := p.vhost(cmd.VHost)
	if err != nil {
		return err
	}
	if cmd.ApplyTo = cmp.Or(cmd.ApplyTo, applyToAll); !cmd.Remove {
		err = cmd.check()
	}
	old := v.Policy(cmd.Name, cmd.Operator)
	same := old != nil && old.Pattern == cmd.Pattern && old.ApplyTo == cmd.ApplyTo && old.Priority == cmd.Priority &&
		bytes.Equal(old.Definition, cmd.Definition)
	if isNews(old != nil, same, cmd.Remove) {
		p.add(change{Policy: &cmd.PolicySpec, Remove: cmd.Remove})
	}
	return err
}

func (s *PolicySpec) check() error {
	if !slices.Contains(policyTargets, s.ApplyTo) {
		return invalid("apply-to '%s' unrecognised; should be one of %v", s.ApplyTo, policyTargets)
	}
	_, badPattern := compilePattern("pattern", s.Pattern)
	return cmp.Or(checkName("name", s.Name), badPattern, s.checkDefinition(), checkFederation(s.Definition))
}

func (c *Catalog) applyPolicy(spec *PolicySpec, remove bool) {
	v, policy := c.ensureVHost(spec.VHost), &Policy{PolicySpec: *spec}
	policy.pattern, _ = compilePattern("pattern", spec.Pattern)
	put(&v.policies, policyKey(spec.Name, spec.Operator), policy, remove)
	if c.pending.policies == nil {
		c.pending.policies = map[*VHost]struct{}{}
	}
	c.pending.policies[v] = struct{}{}
}

func (c *Catalog) reapplyPolicies(v *VHost) {
	for x := range v.Exchanges() {
		x.refresh(v)
	}
	for q := range v.Queues() {
		if q.refresh(v) {
			c.observer.QueueChanged(q)
		}
	}
}

// Applied is what the policies make of one queue or exchange.
type Applied struct {
	Policy, OperatorPolicy string      // empty for none
	Definition             frame.Table // the two merged
}

var nothingApplied Applied

// Applied returns the queue's current policies.
func (q *Queue) Applied() *Applied { return cmp.Or(q.destination.applied.Load(), &nothingApplied) }

// Applied returns the exchange's current policies.
func (x *Exchange) Applied() *Applied { return cmp.Or(x.destination.applied.Load(), &nothingApplied) }

// choosePolicies finds the one policy and the one operator policy that apply, and merges them.
func (d *Destination) choosePolicies(v *VHost) (definition frame.Table) {
	none := &Policy{}
	policy, operator := none, none
	for candidate := range v.Policies() {
		best := &policy
		if candidate.Operator {
			best = &operator
		}
		if (*best == none || candidate.outranks(*best)) && candidate.appliesTo(d) {
			*best = candidate
		}
	}
	applied := &nothingApplied
	if policy != none || operator != none {
		applied = &Applied{policy.Name, operator.Name, mergeDefinitions(policy.Definition, operator.Definition)}
	}
	d.applied.Store(applied)
	return applied.Definition
}

// outranks breaks a tie by name, so that the choice survives a restart.
func (p *Policy) outranks(other *Policy) bool {
	return p.Priority > other.Priority || p.Priority == other.Priority && p.Name < other.Name
}

func (p *Policy) appliesTo(d *Destination) bool {
	fits := p.ApplyTo == applyToAll || p.ApplyTo == applyToExchanges
	if d.queue != nil {
		t := d.queue.queueType()
		fits = p.ApplyTo == applyToAll || p.ApplyTo == applyToQueues || p.ApplyTo == t.name+"_queues"
		for key := range p.Definition.All() {
			fits = fits && !slices.Contains(t.foreignKeys, string(key))
		}
	}
	return fits && p.pattern.matches([]byte(d.name()))
}
