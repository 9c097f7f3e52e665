package catalog

import (
	"cmp"
	"strings"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/matcher"
)

// reservedPrefix starts the names that only the broker may create.
const reservedPrefix = "amq."

// ErrDefaultExchange refuses any change that names the default exchange.
var ErrDefaultExchange = frame.Errorf(frame.AccessRefused, "operation not permitted on the default exchange")

var exchangeTypes = map[string]func() matcher.Matcher[Destination]{
	"direct":  matcher.NewDirect[Destination],
	"fanout":  matcher.NewFanout[Destination],
	"topic":   matcher.NewTopic[Destination],
	"headers": matcher.NewHeaders[Destination],
}

// ExchangeSpec defines an exchange.
type ExchangeSpec struct {
	VHost, Name, Type             string
	Durable, AutoDelete, Internal bool        `cbor:",omitempty"`
	Arguments                     frame.Table `cbor:",omitempty"`
}

// Exchange is a declared exchange.
type Exchange struct {
	ExchangeSpec
	destination Destination
	matcher     matcher.Matcher[Destination]
	bindings    map[bindingKey]*binding // those of which it is the source
}

// String names the exchange for an error text.
func (s *ExchangeSpec) String() string { return Describe(KindExchange, s.Name, s.VHost) }

func (s *ExchangeSpec) change(remove bool) change {
	return change{Exchange: s, Remove: remove, transient: !s.Durable}
}

func checkUnreserved(kind, name string) error {
	if strings.HasPrefix(name, reservedPrefix) {
		return frame.Errorf(frame.AccessRefused, "%s name '%s' contains reserved prefix 'amq.*'", kind, name)
	}
	return nil
}

// DeclareExchange creates an exchange, or checks that the one of that name is equivalent.
type DeclareExchange struct{ ExchangeSpec }

func (cmd *DeclareExchange) decide(p *plan) error {
	v, err := p.vhost(cmd.VHost)
	switch {
	case err != nil:
		return err
	case exchangeTypes[cmd.Type] == nil:
		return frame.Errorf(frame.PreconditionFailed, "unknown exchange type '%s'", cmd.Type)
	case cmd.Name == "":
		return ErrDefaultExchange
	}
	if x := v.Exchange([]byte(cmd.Name)); x != nil {
		return cmp.Or(
			sameField(x, "type", cmd.Type, x.Type),
			sameField(x, "durable", cmd.Durable, x.Durable),
			sameField(x, "auto_delete", cmd.AutoDelete, x.AutoDelete),
			sameField(x, "internal", cmd.Internal, x.Internal),
			sameArgument(x, "alternate-exchange", cmd.Arguments, x.Arguments),
		)
	}
	if err := checkUnreserved(KindExchange, cmd.Name); err != nil {
		return err
	}
	p.add(cmd.change(false))
	return nil
}

// DeleteExchange removes an exchange and its bindings, if it exists.
type DeleteExchange struct {
	VHost, Name string
	IfUnused    bool
}

func (cmd *DeleteExchange) decide(p *plan) error {
	v, err := p.vhost(cmd.VHost)
	switch {
	case err != nil:
		return err
	case cmd.Name == "":
		return ErrDefaultExchange
	case strings.HasPrefix(cmd.Name, reservedPrefix):
		return frame.Errorf(frame.AccessRefused, "deletion of system %s not allowed", Describe(KindExchange, cmd.Name, cmd.VHost))
	}
	x := v.Exchange([]byte(cmd.Name))
	switch {
	case x == nil:
	case cmd.IfUnused && len(x.bindings) > 0:
		return frame.Errorf(frame.PreconditionFailed, "%s in use", x)
	default:
		p.remove(&x.destination, x.change(true))
	}
	return nil
}

func (c *Catalog) applyExchange(spec *ExchangeSpec, remove bool) {
	v := c.ensureVHost(spec.VHost)
	x := v.Exchange([]byte(spec.Name))
	switch {
	case x == nil && !remove:
		c.addExchange(v, spec)
	case x != nil && remove:
		v.exchanges.Delete(x.Name)
		for _, b := range x.bindings {
			b.detach()
		}
		c.retire(&x.destination)
	}
}

func (c *Catalog) addExchange(v *VHost, spec *ExchangeSpec) {
	x := &Exchange{ExchangeSpec: *spec, matcher: exchangeTypes[spec.Type]()}
	x.destination = Destination{exchange: x, slot: c.slots.take()}
	v.exchanges.Set(x.Name, x)
}
