package catalog

import (
	"cmp"
	"slices"
	"strings"
	"sync/atomic"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/matcher"
	"leveret.example/leveret/shard/mail"
)

// IsReserved reports whether only the broker may create this name.
func IsReserved(name string) bool { return strings.HasPrefix(name, "amq.") }

// ErrDefaultExchange refuses any change that names the default exchange.
var ErrDefaultExchange = frame.Errorf(frame.AccessRefused, "operation not permitted on the default exchange")

const alternateArgument = "alternate-exchange"

// ExchangeSpec defines an exchange.
type ExchangeSpec struct {
	VHost, Name, Type             string
	Durable, AutoDelete, Internal bool         `cbor:",omitempty"`
	Arguments                     frame.Table  `cbor:",omitempty"`
	DelayQueueID                  mail.QueueID `cbor:",omitempty"` // set by the catalog, for x-delayed-message
}

// Exchange is a declared exchange.
type Exchange struct {
	ExchangeSpec
	destination Destination
	matcher     matcher.Matcher[Destination]
	delayQueue  *Queue // nil unless the type is x-delayed-message
	matchesKeys bool   // so CC and BCC can reach more than the routing key does
	alternate   atomic.Pointer[[]byte]
	bindings    matcher.Map[Binding] // those of which it is the source
	watchers    []BindingWatcher     // belongs to the catalog's goroutine
}

// DelayQueue returns the hidden queue in which an x-delayed-message exchange holds messages, or nil.
func (x *Exchange) DelayQueue() *Queue { return x.delayQueue }

// String names the exchange for an error text.
func (s *ExchangeSpec) String() string { return Describe(KindExchange, s.Name, s.VHost) }

func (s *ExchangeSpec) change(remove bool) change {
	return change{Exchange: s, Remove: remove, transient: !s.Durable}
}

func checkUnreserved(kind, name string) error {
	if IsReserved(name) {
		return frame.Errorf(frame.AccessRefused, "%s name '%s' contains reserved prefix 'amq.*'", kind, name)
	}
	return nil
}

// DeclareExchange creates an exchange, or checks that the one of that name is equivalent.
type DeclareExchange struct {
	ExchangeSpec
	Actor string
}

func (cmd *DeclareExchange) decide(p *plan) error {
	v, err := p.vhost(cmd.VHost)
	switch {
	case err != nil:
		return err
	case !slices.Contains(ExchangeTypes, cmd.Type):
		return frame.Errorf(frame.PreconditionFailed, "unknown exchange type '%s'", cmd.Type)
	case cmd.Name == "":
		return ErrDefaultExchange
	}
	if err := v.permit(cmd.Actor, Configure, KindExchange, cmd.Name); err != nil {
		return err
	}
	if x := v.Exchange([]byte(cmd.Name)); x != nil {
		return x.checkEquivalent(&cmd.ExchangeSpec)
	}
	_, badArguments := cmd.newMatcher()
	if cmd.Type == typeDelayed {
		cmd.DelayQueueID = p.takeID()
		p.place(cmd.DelayQueueID, defaultReplicas, false)
	}
	p.add(cmd.change(false))
	return cmp.Or(
		checkName("name", cmd.Name),
		checkUnreserved(KindExchange, cmd.Name),
		v.permitForwarding(cmd.Actor, KindExchange, cmd.Name, cmd.Arguments, alternateArgument),
		badArguments,
	)
}

func (x *Exchange) checkEquivalent(spec *ExchangeSpec) error {
	return cmp.Or(
		sameField(x, "type", spec.Type, x.Type),
		sameField(x, "durable", spec.Durable, x.Durable),
		sameField(x, "auto_delete", spec.AutoDelete, x.AutoDelete),
		sameField(x, "internal", spec.Internal, x.Internal),
		sameArgument(x, alternateArgument, spec.Arguments, x.Arguments),
	)
}

// DeleteExchange removes an exchange and its bindings, if it exists.
type DeleteExchange struct {
	VHost, Name string
	IfUnused    bool
	Actor       string
}

func (cmd *DeleteExchange) decide(p *plan) error {
	v, err := p.vhost(cmd.VHost)
	switch {
	case err != nil:
		return err
	case cmd.Name == "":
		return ErrDefaultExchange
	case IsReserved(cmd.Name):
		return frame.Errorf(frame.AccessRefused, "deletion of system %s not allowed", Describe(KindExchange, cmd.Name, cmd.VHost))
	}
	if err := v.permit(cmd.Actor, Configure, KindExchange, cmd.Name); err != nil {
		return err
	}
	x := v.Exchange([]byte(cmd.Name))
	switch {
	case x == nil:
	case cmd.IfUnused && x.bindings.Len() > 0:
		return frame.Errorf(frame.PreconditionFailed, "%s in use", x)
	default:
		p.remove(&x.destination, x.change(true))
	}
	return nil
}

func (c *Catalog) applyExchange(spec *ExchangeSpec, remove bool) {
	v := c.ensureVHost(spec.VHost)
	x := v.Exchange([]byte(spec.Name))
	// Another exchange of the same name is one whose removal the journal has lost.
	if x != nil && (remove || x.Type != spec.Type || x.DelayQueueID != spec.DelayQueueID) {
		c.removeExchange(v, x)
		x = nil
	}
	if x == nil && !remove {
		c.addExchange(v, spec)
	}
}

func (c *Catalog) addExchange(v *VHost, spec *ExchangeSpec) {
	x := &Exchange{ExchangeSpec: *spec, matchesKeys: spec.routesAs() == typeDirect || spec.routesAs() == typeTopic}
	x.matcher, _ = spec.newMatcher() // the declaration checked it
	x.destination = Destination{exchange: x, slot: c.slots.take()}
	if x.Type == typeDelayed {
		settings := mail.PlainSettings(x.VHost, x.Name)
		x.delayQueue = c.newQueue(&QueueSpec{ID: x.DelayQueueID, VHost: x.VHost, Name: x.Name, Durable: x.Durable})
		settings.Placement = x.delayQueue.placement
		settings.Type, settings.Durable = mail.Delay, x.Durable || settings.Replicated()
		x.delayQueue.settings.Store(settings)
		c.observer.QueueAdded(x.delayQueue)
	}
	x.refresh(v)
	v.exchanges.Set(x.Name, x)
	c.noteIfFederated(&x.destination)
}

func (c *Catalog) removeExchange(v *VHost, x *Exchange) {
	v.exchanges.Delete(x.Name)
	c.generation.Add(1)
	for b := range x.BindingsFrom() {
		b.detach()
	}
	c.retire(&x.destination)
	if x.delayQueue != nil {
		c.forgetQueue(x.delayQueue)
	}
}

// refresh applies the vhost's policies. The exchange's own argument overrides them.
func (x *Exchange) refresh(v *VHost) {
	definition := x.destination.choosePolicies(v)
	var alternate *[]byte
	for _, source := range []frame.Table{definition, x.Arguments} {
		if name, found := source.Get(alternateArgument); found {
			alternate = &name.Data
		}
	}
	x.alternate.Store(alternate)
}
