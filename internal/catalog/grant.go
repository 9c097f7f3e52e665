package catalog

import (
	"cmp"
	"strings"

	"github.com/dlclark/regexp2"

	"leveret.example/leveret/matcher"
)

// GrantSpec is a user's permissions in a vhost: for each, a pattern of the names that it covers.
type GrantSpec struct {
	VHost, User            string
	Configure, Write, Read string `cbor:",omitempty"`
}

// Grant is a GrantSpec in force. It is replaced, never changed.
type Grant struct {
	GrantSpec
	patterns [Read + 1]pattern
}

// TopicGrantSpec is a user's topic permissions on an exchange: patterns of routing keys, in which
// {username} and {vhost} stand for those names.
type TopicGrantSpec struct {
	VHost, User, Exchange string
	Write, Read           string `cbor:",omitempty"`
}

// TopicGrant is a TopicGrantSpec in force. It is replaced, never changed.
type TopicGrant struct {
	TopicGrantSpec
	rules [Read + 1]TopicRule
}

// Grant returns a user's permissions, or nil.
func (v *VHost) Grant(user string) *Grant { return v.grants.Get([]byte(user)) }

// TopicGrant returns a user's topic permissions on an exchange, or nil.
func (v *VHost) TopicGrant(user, exchange string) *TopicGrant {
	return v.topicGrants.Get([]byte(pairKey(user, exchange)))
}

// pairKey joins two names, of which the first has passed checkName.
func pairKey(first, second string) string { return string([]byte{byte(len(first))}) + first + second }

func compilePermission(need Permission, source string) (pattern, error) {
	return compilePattern(need.String(), cmp.Or(source, "^$"))
}

// compile returns a grant even with an error. A faulty pattern then allows nothing.
func (s *GrantSpec) compile() (g *Grant, err error) {
	g = &Grant{GrantSpec: *s}
	for need, source := range [...]string{Configure: s.Configure, Write: s.Write, Read: s.Read} {
		compiled, fault := compilePermission(Permission(need), source)
		g.patterns[need], err = compiled, cmp.Or(err, fault)
	}
	return g, err
}

func (s *TopicGrantSpec) compile() (g *TopicGrant, err error) {
	g = &TopicGrant{TopicGrantSpec: *s}
	variables := strings.NewReplacer("{username}", regexp2.Escape(s.User), "{vhost}", regexp2.Escape(s.VHost))
	for need, source := range [...]string{Write: s.Write, Read: s.Read} {
		compiled, fault := compilePermission(Permission(need), variables.Replace(source))
		g.rules[need], err = TopicRule{g, Permission(need), compiled}, cmp.Or(err, fault)
	}
	return g, err
}

// SetGrant gives a user permissions in a vhost, or with Remove set, takes them away.
type SetGrant struct {
	GrantSpec
	Remove bool
}

func (cmd *SetGrant) decide(p *plan) error {
	v, err := p.grantEnds(cmd.VHost, cmd.User)
	if err != nil {
		return err
	}
	if old := v.Grant(cmd.User); isNews(old != nil, old != nil && old.GrantSpec == cmd.GrantSpec, cmd.Remove) {
		_, err = cmd.compile()
		p.add(change{Grant: &cmd.GrantSpec, Remove: cmd.Remove})
	}
	return err
}

// SetTopicGrant gives a user topic permissions on an exchange, or with Remove set, lifts them.
type SetTopicGrant struct {
	TopicGrantSpec
	Remove bool
}

func (cmd *SetTopicGrant) decide(p *plan) error {
	v, err := p.grantEnds(cmd.VHost, cmd.User)
	if err = cmp.Or(err, checkName("exchange", cmd.Exchange)); err != nil {
		return err
	}
	old := v.TopicGrant(cmd.User, cmd.Exchange)
	if isNews(old != nil, old != nil && old.TopicGrantSpec == cmd.TopicGrantSpec, cmd.Remove) {
		_, err = cmd.compile()
		p.add(change{TopicGrant: &cmd.TopicGrantSpec, Remove: cmd.Remove})
	}
	return err
}

func (p *plan) grantEnds(vhost, user string) (*VHost, error) {
	v, noVHost := p.vhost(vhost)
	_, noUser := p.user(user)
	return v, cmp.Or(noVHost, noUser)
}

func (c *Catalog) applyGrant(spec *GrantSpec, remove bool) {
	if c.User(spec.User) != nil {
		grant, _ := spec.compile()
		c.noteAccess(put(&c.ensureVHost(spec.VHost).grants, spec.User, grant, remove))
	}
}

func (c *Catalog) applyTopicGrant(spec *TopicGrantSpec, remove bool) {
	if c.User(spec.User) != nil {
		grant, _ := spec.compile()
		c.noteAccess(put(&c.ensureVHost(spec.VHost).topicGrants, pairKey(spec.User, spec.Exchange), grant, remove))
	}
}

// put sets or removes an entry, and returns whether there was one.
func put[V any](m *matcher.Map[V], key string, value *V, remove bool) (existed bool) {
	existed = m.Get([]byte(key)) != nil
	if remove {
		m.Delete(key)
	} else {
		m.Set(key, value)
	}
	return existed
}
