package catalog

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/matcher"
)

// BindingSpec defines a binding.
type BindingSpec struct {
	VHost, Source, Destination string
	ToExchange                 bool        `cbor:",omitempty"`
	Key                        string      `cbor:",omitempty"`
	Arguments                  frame.Table `cbor:",omitempty"`
}

// Binding is a binding that exists.
type Binding struct {
	entry    matcher.Binding[Destination]
	source   *Exchange
	identity string
}

// identity is the same for two bindings that differ only in the order of their arguments.
func (s *BindingSpec) identity(source *Exchange, destination *Destination) []byte {
	var entries []string
	for name, value := range s.Arguments.All() {
		entries = append(entries, string(frame.Table(nil).With(string(name), value)))
	}
	slices.Sort(entries)
	identity := binary.AppendUvarint(nil, source.destination.slot.serial)
	identity = binary.AppendUvarint(identity, destination.slot.serial)
	identity = binary.AppendUvarint(identity, uint64(len(s.Key)))
	return append(append(identity, s.Key...), strings.Join(entries, "")...)
}

// Spec returns the binding's definition.
func (b *Binding) Spec() BindingSpec {
	return BindingSpec{
		VHost: b.source.VHost, Source: b.source.Name, Destination: b.entry.Target.name(),
		ToExchange: b.entry.Target.exchange != nil, Key: b.entry.Key, Arguments: b.entry.Arguments,
	}
}

func (b *Binding) change(remove bool) change {
	return change{Binding: new(b.Spec()), Remove: remove, transient: !b.source.Durable || !b.entry.Target.durable()}
}

// DestinationKind returns KindQueue or KindExchange.
func (s *BindingSpec) DestinationKind() string {
	if s.ToExchange {
		return KindExchange
	}
	return KindQueue
}

// ends looks up what a binding joins. Either may be nil.
func (s *BindingSpec) ends(v *VHost) (source *Exchange, destination *Destination) {
	if !s.ToExchange {
		if q := v.Queue([]byte(s.Destination)); q != nil && !q.ReplyTo {
			destination = &q.destination
		}
	} else if x := v.Exchange([]byte(s.Destination)); x != nil {
		destination = &x.destination
	}
	return v.Exchange([]byte(s.Source)), destination
}

// Bind adds a binding unless it exists, or with Remove set, removes it if it does.
type Bind struct {
	BindingSpec
	Remove     bool
	Connection Owner
	Actor      string
}

func (cmd *Bind) decide(p *plan) error {
	v, err := p.vhost(cmd.VHost)
	if err != nil {
		return err
	}
	if err := cmd.permit(p, v); err != nil {
		return err
	}
	source, destination := cmd.ends(v)
	switch {
	case cmd.Remove && (source == nil || destination == nil):
		return nil
	case source == nil:
		return Missing(KindExchange, cmd.Source, cmd.VHost)
	case destination == nil:
		return Missing(cmd.DestinationKind(), cmd.Destination, cmd.VHost)
	}
	if destination.queue != nil {
		err = destination.queue.CheckAccess(cmd.Connection)
	}
	existing := source.bindings.Get(cmd.identity(source, destination))
	switch {
	case err != nil:
	case cmd.Remove && existing != nil:
		p.add(existing.change(true))
		p.loseBinding(source)
	case !cmd.Remove && existing == nil:
		p.add(newBinding(&cmd.BindingSpec, source, destination).change(false))
		err = source.checkBinding(&cmd.BindingSpec)
	}
	return err
}

func (cmd *Bind) permit(p *plan, v *VHost) error {
	err := v.permit(cmd.Actor, Write, cmd.DestinationKind(), cmd.Destination)
	if cmd.Source == "" || cmd.ToExchange && cmd.Destination == "" {
		return cmp.Or[error](err, ErrDefaultExchange)
	}
	return cmp.Or(
		err,
		v.permit(cmd.Actor, Read, KindExchange, cmd.Source),
		p.TopicRule(cmd.Actor, cmd.VHost, cmd.Source, Read).Check([]byte(cmd.Key)),
		checkSize("routing_key", len(cmd.Key), frame.MaxShortString),
	)
}

func newBinding(spec *BindingSpec, source *Exchange, destination *Destination) *Binding {
	b := &Binding{source: source, identity: string(spec.identity(source, destination))}
	b.entry.Key, b.entry.Arguments, b.entry.Target = spec.Key, spec.Arguments, destination
	return b
}

// remove plans the end of a queue or exchange, and of the auto-delete exchanges that go with it.
// The journal needs those spelled out: a replay lacks the transient bindings that decided them.
func (p *plan) remove(d *Destination, removal change) {
	if p.removed[d] {
		return
	}
	if p.removed == nil {
		p.removed = map[*Destination]bool{}
	}
	p.removed[d] = true
	p.add(removal)
	for b := range values(&d.incoming) {
		p.loseBinding(b.source)
	}
}

func (p *plan) loseBinding(source *Exchange) {
	if !source.AutoDelete {
		return
	}
	if p.unbound == nil {
		p.unbound = map[*Exchange]int{}
	}
	if p.unbound[source]++; p.unbound[source] == source.bindings.Len() {
		p.remove(&source.destination, source.change(true))
	}
}

func (c *Catalog) applyBinding(spec *BindingSpec, remove bool) {
	source, destination := spec.ends(c.ensureVHost(spec.VHost))
	if source == nil || destination == nil {
		return
	}
	b := newBinding(spec, source, destination)
	switch existing := source.bindings.Get([]byte(b.identity)); {
	case existing != nil && remove:
		existing.detach()
	case existing == nil && !remove:
		b.attach()
	}
}

func (b *Binding) attach() {
	b.source.bindings.Set(b.identity, b)
	b.entry.Target.incoming.Set(b.identity, b)
	b.source.matcher.Bind(&b.entry)
	b.tellWatchers(false)
}

func (b *Binding) detach() {
	b.tellWatchers(true)
	b.source.matcher.Unbind(&b.entry)
	b.source.bindings.Delete(b.identity)
	b.entry.Target.incoming.Delete(b.identity)
}
