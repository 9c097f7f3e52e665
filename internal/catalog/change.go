package catalog

import (
	"slices"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/shard/mail"
)

// change adds or removes one definition, whichever field is set. It is the unit of the journal,
// so the field names here and in the specs are a stored format.
type change struct {
	Remove   bool          `cbor:",omitempty"`
	VHost    *VHostSpec    `cbor:",omitempty"`
	User     *User         `cbor:",omitempty"`
	Exchange *ExchangeSpec `cbor:",omitempty"`
	Queue    *QueueSpec    `cbor:",omitempty"`
	Binding  *BindingSpec  `cbor:",omitempty"`
	IDsBelow mail.QueueID  `cbor:",omitempty"`

	transient bool
}

// plan is what one command is about to do.
type plan struct {
	*Catalog
	changes []change
	// unbound counts, for each auto-delete exchange, the bindings that it is about to lose.
	unbound map[*Exchange]int
	removed map[*Destination]bool
}

func (p *plan) add(ch change) { p.changes = append(p.changes, ch) }

func (p *plan) vhost(name string) (*VHost, error) {
	if v := p.VHost(name); v != nil {
		return v, nil
	}
	return nil, frame.Errorf(frame.NotFound, "vhost %s not found", name)
}

func (c *Catalog) execute(command Command) error {
	p := plan{Catalog: c}
	if err := command.decide(&p); err != nil {
		return err
	}
	if err := c.history.record(p.changes); err != nil {
		c.logger.Error("cannot write the catalog", "error", err)
		if !p.changes[0].transient || !p.changes[0].Remove {
			return frame.Errorf(frame.ResourceError, "cannot write the definition to disk")
		}
		// Something transient must go even so. Only the auto-delete exchanges behind it stay.
		p.changes = slices.DeleteFunc(p.changes, func(ch change) bool { return !ch.transient })
	}
	for i := range p.changes {
		c.apply(&p.changes[i])
	}
	c.compactIfDue()
	return nil
}

// apply cannot fail. A change whose subject is missing, as after damage to the journal, does nothing.
func (c *Catalog) apply(ch *change) {
	switch {
	case ch.VHost != nil:
		c.ensureVHost(ch.VHost.Name)
	case ch.User != nil:
		c.users.Set(ch.User.Name, ch.User)
	case ch.Exchange != nil:
		c.applyExchange(ch.Exchange, ch.Remove)
	case ch.Queue != nil:
		c.applyQueue(ch.Queue, ch.Remove)
	case ch.Binding != nil:
		c.applyBinding(ch.Binding, ch.Remove)
	default:
		c.nextID = max(c.nextID, ch.IDsBelow-min(ch.IDsBelow, idsPerReservation))
		c.idsBelow = max(c.idsBelow, ch.IDsBelow)
	}
}

// snapshot returns the changes that rebuild all that is durable.
func (c *Catalog) snapshot() []change {
	all := []change{{IDsBelow: c.idsBelow}}
	for _, user := range c.users.All() {
		all = append(all, change{User: user})
	}
	for _, v := range c.vhosts.All() {
		all = append(all, change{VHost: &v.VHostSpec})
		for _, q := range v.queues.All() {
			all = append(all, q.change(false))
		}
		for _, x := range v.exchanges.All() {
			all = append(all, x.change(false))
		}
		for _, x := range v.exchanges.All() {
			for _, b := range x.bindings {
				all = append(all, b.change(false))
			}
		}
	}
	return slices.DeleteFunc(all, func(ch change) bool { return ch.transient })
}
