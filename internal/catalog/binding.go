package catalog

import (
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

// bindingKey tells one source's bindings apart.
type bindingKey struct {
	destination    *Destination
	key, arguments string
}

type binding struct {
	matcher.Binding[Destination]
	source *Exchange
	key    bindingKey
}

func (s *BindingSpec) keyFor(destination *Destination) bindingKey {
	var entries []string
	for name, value := range s.Arguments.All() {
		entries = append(entries, string(frame.Table(nil).With(string(name), value)))
	}
	slices.Sort(entries)
	return bindingKey{destination, s.Key, strings.Join(entries, "")}
}

func (b *binding) change(remove bool) change {
	spec := &BindingSpec{
		VHost: b.source.VHost, Source: b.source.Name, Destination: b.Target.name(),
		ToExchange: b.Target.exchange != nil, Key: b.Key, Arguments: b.Arguments,
	}
	return change{Binding: spec, Remove: remove, transient: !b.source.Durable || !b.Target.durable()}
}

// ends looks up what a binding joins. Either may be nil.
func (s *BindingSpec) ends(v *VHost) (source *Exchange, destination *Destination) {
	if !s.ToExchange {
		if q := v.Queue([]byte(s.Destination)); q != nil {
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
}

func (cmd *Bind) decide(p *plan) error {
	v, err := p.vhost(cmd.VHost)
	if err != nil {
		return err
	}
	if cmd.Source == "" || cmd.ToExchange && cmd.Destination == "" {
		return ErrDefaultExchange
	}
	source, destination := cmd.ends(v)
	switch {
	case cmd.Remove && (source == nil || destination == nil):
		return nil
	case source == nil:
		return Missing(KindExchange, cmd.Source, cmd.VHost)
	case destination == nil && cmd.ToExchange:
		return Missing(KindExchange, cmd.Destination, cmd.VHost)
	case destination == nil:
		return Missing(KindQueue, cmd.Destination, cmd.VHost)
	}
	if destination.queue != nil {
		err = destination.queue.CheckAccess(cmd.Connection)
	}
	existing := source.bindings[cmd.keyFor(destination)]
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

func (x *Exchange) checkBinding(spec *BindingSpec) error {
	if x.Type != "headers" {
		return nil
	}
	if err := matcher.CheckHeadersBinding(spec.Arguments); err != nil {
		return frame.Errorf(frame.PreconditionFailed, "%v", err)
	}
	return nil
}

func newBinding(spec *BindingSpec, source *Exchange, destination *Destination) *binding {
	b := &binding{source: source, key: spec.keyFor(destination)}
	b.Key, b.Arguments, b.Target = spec.Key, spec.Arguments, destination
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
	for b := range d.incoming {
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
	if p.unbound[source]++; p.unbound[source] == len(source.bindings) {
		p.remove(&source.destination, source.change(true))
	}
}

func (c *Catalog) applyBinding(spec *BindingSpec, remove bool) {
	source, destination := spec.ends(c.ensureVHost(spec.VHost))
	if source == nil || destination == nil {
		return
	}
	b := newBinding(spec, source, destination)
	switch existing := source.bindings[b.key]; {
	case existing != nil && remove:
		existing.detach()
	case existing == nil && !remove:
		b.attach()
	}
}

func (b *binding) attach() {
	if b.source.bindings == nil {
		b.source.bindings = map[bindingKey]*binding{}
	}
	if b.Target.incoming == nil {
		b.Target.incoming = map[*binding]struct{}{}
	}
	b.source.bindings[b.key] = b
	b.Target.incoming[b] = struct{}{}
	b.source.matcher.Bind(&b.Binding)
}

func (b *binding) detach() {
	b.source.matcher.Unbind(&b.Binding)
	delete(b.source.bindings, b.key)
	delete(b.Target.incoming, b)
}
