package catalog

import (
	"cmp"

	"leveret.example/leveret/frame"
)

// Permission is one of the three ways to use a resource.
type Permission uint8

// The permissions.
const (
	Configure Permission = iota
	Write
	Read
)

var permissionNames = [...]string{"configure", "write", "read"}

func (p Permission) String() string { return permissionNames[p] }

// CheckVHost refuses a user who may not open a vhost.
func (c *Catalog) CheckVHost(user, vhost string) error {
	switch v := c.VHost(vhost); {
	case v == nil:
		return vhostNotFound(frame.NotAllowed, vhost)
	case v.Grant(user) == nil:
		return frame.Errorf(frame.NotAllowed, "access to vhost '%s' refused for user '%s'", vhost, user)
	}
	return nil
}

// CheckResource refuses a user who lacks a permission on a queue or an exchange.
func (c *Catalog) CheckResource(user, vhost string, need Permission, kind, name string) error {
	var grant *Grant
	if v := c.VHost(vhost); v != nil {
		grant = v.Grant(user)
	}
	return grant.check(user, vhost, need, kind, name)
}

// check takes a nil grant for one that allows nothing.
func (g *Grant) check(user, vhost string, need Permission, kind, name string) error {
	if kind == KindExchange && name == "" {
		name = "amq.default"
	}
	if g != nil && g.patterns[need].matches([]byte(name)) {
		return nil
	}
	return frame.Errorf(frame.AccessRefused, "%s access to %s refused for user '%s'", need, Describe(kind, name, vhost), user)
}

// permit checks a command's actor. The broker itself has no name, and may do anything.
func (v *VHost) permit(actor string, need Permission, kind, name string) error {
	if actor == "" {
		return nil
	}
	return v.Grant(actor).check(actor, v.Name, need, kind, name)
}

// permitForwarding checks an argument that names an exchange to which a resource passes messages on.
func (v *VHost) permitForwarding(actor, kind, name string, arguments frame.Table, argument string) error {
	switch target, found := arguments.Get(argument); {
	case !found:
		return nil
	case target.Kind != frame.KindString:
		return invalid("invalid type '%s' for arg '%s' in %s", target.Kind, argument, Describe(kind, name, v.Name))
	default:
		return cmp.Or(v.permit(actor, Read, kind, name), v.permit(actor, Write, KindExchange, string(target.Data)))
	}
}

// TopicRule limits the routing keys with which one user may publish to or bind from one exchange.
type TopicRule struct {
	grant   *TopicGrant
	need    Permission
	pattern pattern
}

// TopicRule returns the rule for Write or Read on an exchange, or nil when every key is allowed.
func (c *Catalog) TopicRule(user, vhost, exchange string, need Permission) *TopicRule {
	v := c.VHost(vhost)
	if v == nil || need == Configure {
		return nil
	}
	x, grant := v.Exchange([]byte(exchange)), v.TopicGrant(user, exchange)
	if x == nil || x.Type != typeTopic || grant == nil || grant.rules[need].pattern.matchesAll {
		return nil
	}
	return &grant.rules[need]
}

// Check refuses a key that the rule does not allow. A nil rule allows all.
func (r *TopicRule) Check(key []byte) error {
	if r == nil || r.pattern.matches(key) {
		return nil
	}
	return frame.Errorf(frame.AccessRefused, "%s access to topic '%s' in %s refused for user '%s'",
		r.need, string(key), Describe(KindExchange, r.grant.Exchange, r.grant.VHost), r.grant.User)
}
