package catalog

import (
	"cmp"
	"maps"
	"slices"
	"sync/atomic"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/matcher"
)

// MaxDescriptionSize is the longest description of a vhost, in bytes.
const MaxDescriptionSize = 64 << 10

// VHostSpec defines a vhost. It is replaced, never changed.
type VHostSpec struct {
	Name             string
	Description      string   `cbor:",omitempty"`
	Tags             []string `cbor:",omitempty"`
	DefaultQueueType string   `cbor:",omitempty"` // empty for classic
	Limits           Limits   `cbor:",omitempty"`
}

// VHost is a namespace of exchanges and queues, with the rules for using them.
type VHost struct {
	Name        string
	exchanges   matcher.Map[Exchange]
	queues      matcher.Map[Queue]
	spec        atomic.Pointer[VHostSpec]
	grants      matcher.Map[Grant]
	topicGrants matcher.Map[TopicGrant]
	policies    matcher.Map[Policy]
	parameters  matcher.Map[Parameter]

	listedQueues int // belongs to the catalog's goroutine
}

// Spec returns the vhost's current definition.
func (v *VHost) Spec() *VHostSpec { return v.spec.Load() }

// Exchange returns an exchange, or nil. The default exchange is not among them.
func (v *VHost) Exchange(name []byte) *Exchange { return v.exchanges.Get(name) }

// Queue returns a queue, or nil.
func (v *VHost) Queue(name []byte) *Queue { return v.queues.Get(name) }

func vhostNotFound(code frame.ReplyCode, name string) error {
	return frame.Errorf(code, "vhost %s not found", name)
}

func (p *plan) vhost(name string) (*VHost, error) {
	if v := p.VHost(name); v != nil {
		return v, nil
	}
	return nil, vhostNotFound(frame.NotFound, name)
}

// SetVHost creates a vhost, or replaces its description, tags and default queue type.
type SetVHost struct {
	Name, Description string
	Tags              []string
	DefaultQueueType  string

	Created bool // result
}

func (cmd *SetVHost) decide(p *plan) error {
	old, v := &VHostSpec{}, p.VHost(cmd.Name)
	if cmd.Created = v == nil; !cmd.Created {
		old = v.Spec()
	}
	spec := &VHostSpec{Name: cmd.Name, Description: cmd.Description, Tags: cmd.Tags, Limits: old.Limits}
	if cmd.DefaultQueueType != "" && cmd.DefaultQueueType != unsetQueueType {
		if complaint := knownQueueType(frame.StringValue(cmd.DefaultQueueType)); complaint != "" {
			return invalid("invalid default_queue_type: %s", complaint)
		}
		spec.DefaultQueueType = cmd.DefaultQueueType
	}
	spec.DefaultQueueType = cmp.Or(spec.DefaultQueueType, p.DefaultQueueType)
	p.replaceVHost(old, spec)
	return cmp.Or(
		checkName("name", cmd.Name), checkTags(cmd.Tags), checkSize("description", len(cmd.Description), MaxDescriptionSize),
	)
}

func (p *plan) replaceVHost(old, spec *VHostSpec) {
	if old.Name != spec.Name || old.Description != spec.Description || old.DefaultQueueType != spec.DefaultQueueType ||
		!slices.Equal(old.Tags, spec.Tags) || !maps.Equal(old.Limits, spec.Limits) {
		p.add(change{VHost: spec})
	}
}

// DeleteVHost removes a vhost and everything in it.
type DeleteVHost struct{ Name string }

func (cmd *DeleteVHost) decide(p *plan) error {
	_, err := p.vhost(cmd.Name)
	p.add(change{VHost: &VHostSpec{Name: cmd.Name}, Remove: true})
	return err
}

func (c *Catalog) applyVHost(spec *VHostSpec, remove bool) {
	v := c.VHost(spec.Name)
	switch {
	case !remove:
		c.ensureVHost(spec.Name).spec.Store(spec)
	case v != nil:
		c.removeVHost(v)
	}
	c.noteAccess(v != nil)
}

// removeVHost also empties the vhost, since connections hold on to it until they are closed.
func (c *Catalog) removeVHost(v *VHost) {
	c.vhosts.Delete(v.Name)
	for user := range v.grants.All() {
		v.grants.Delete(user)
	}
	for _, parameter := range v.parameters.All() {
		c.putParameter(&v.parameters, parameter, true)
	}
	for _, x := range v.exchanges.All() {
		c.removeExchange(v, x)
	}
	for _, q := range v.queues.All() {
		c.removeQueue(v, q)
	}
}

var standardExchanges = []ExchangeSpec{
	{Name: "amq.direct", Type: typeDirect},
	{Name: "amq.fanout", Type: typeFanout},
	{Name: "amq.topic", Type: typeTopic},
	{Name: "amq.headers", Type: typeHeaders},
	{Name: "amq.match", Type: typeHeaders},
	{Name: "amq.rabbitmq.trace", Type: typeTopic, Internal: true},
}

// ensureVHost lets a definition imply its vhost, so that one damaged entry does not lose them all.
func (c *Catalog) ensureVHost(name string) *VHost {
	v := c.VHost(name)
	if v == nil {
		v = &VHost{Name: name}
		v.spec.Store(&VHostSpec{Name: name})
		for _, spec := range standardExchanges {
			spec.VHost, spec.Durable = name, true
			c.addExchange(v, &spec)
		}
		c.vhosts.Set(name, v)
	}
	return v
}
