package catalog

import (
	"slices"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/shard/mail"
)

// change adds or removes one definition, whichever field is set. It is the unit of the journal,
// so the field names here and in the specs are a stored format.
type change struct {
	Remove     bool            `cbor:",omitempty"`
	VHost      *VHostSpec      `cbor:",omitempty"`
	User       *User           `cbor:",omitempty"`
	Exchange   *ExchangeSpec   `cbor:",omitempty"`
	Queue      *QueueSpec      `cbor:",omitempty"`
	Binding    *BindingSpec    `cbor:",omitempty"`
	Grant      *GrantSpec      `cbor:",omitempty"`
	TopicGrant *TopicGrantSpec `cbor:",omitempty"`
	Policy     *PolicySpec     `cbor:",omitempty"`
	Parameter  *Parameter      `cbor:",omitempty"`
	Member     *Member         `cbor:",omitempty"`
	Placement  *placed         `cbor:",omitempty"`
	IDsBelow   mail.QueueID    `cbor:",omitempty"`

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

// isNews reports whether a command to set or remove something has anything to do.
func isNews(exists, same, remove bool) bool { return remove && exists || !remove && !same }

// takeID returns an id that no queue has had. A plan takes at most one.
func (p *plan) takeID() mail.QueueID {
	if p.nextID >= p.idsBelow {
		p.add(change{IDsBelow: p.nextID + idsPerReservation})
	}
	return p.nextID
}

func (c *Catalog) execute(command Command) error {
	p := plan{Catalog: c}
	if err := command.decide(&p); err != nil || len(p.changes) == 0 {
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
	c.applyAll(p.changes)
	c.announce()
	// A new journal shows no damage, so none may be written before every Reclaim is done.
	if _, reclaiming := command.(*Reclaim); !reclaiming {
		c.compactIfDue()
	}
	return nil
}

func (c *Catalog) applyAll(changes []change) {
	for i := range changes {
		c.apply(&changes[i])
	}
}

// apply cannot fail. A change whose subject is missing, as after damage to the journal, does nothing.
func (c *Catalog) apply(ch *change) {
	c.used = true
	switch {
	case ch.VHost != nil:
		c.applyVHost(ch.VHost, ch.Remove)
	case ch.User != nil:
		c.applyUser(*ch.User, ch.Remove)
	case ch.Grant != nil:
		c.applyGrant(ch.Grant, ch.Remove)
	case ch.TopicGrant != nil:
		c.applyTopicGrant(ch.TopicGrant, ch.Remove)
	case ch.Policy != nil:
		c.applyPolicy(ch.Policy, ch.Remove)
	case ch.Parameter != nil:
		c.applyParameter(ch.Parameter, ch.Remove)
	case ch.Exchange != nil:
		c.applyExchange(ch.Exchange, ch.Remove)
	case ch.Queue != nil:
		c.applyQueue(ch.Queue, ch.Remove)
	case ch.Binding != nil:
		c.applyBinding(ch.Binding, ch.Remove)
	case ch.Member != nil:
		c.applyMember(ch.Member, ch.Remove)
	case ch.Placement != nil:
		c.applyPlacement(ch.Placement)
	default:
		c.nextID = max(c.nextID, ch.IDsBelow-min(ch.IDsBelow, idsPerReservation))
		c.idsBelow = max(c.idsBelow, ch.IDsBelow)
	}
}

// pending is what applied changes leave to do once, however many of them call for it.
type pending struct {
	policies      map[*VHost]struct{}
	parameters    []change
	accessChanged bool
	federation    bool
	members       bool
}

// noteAccess must follow the change, or a reader could cache the old state under the new generation.
func (c *Catalog) noteAccess(replaced bool) {
	c.generation.Add(1)
	c.pending.accessChanged = c.pending.accessChanged || replaced
}

func (c *Catalog) announce() {
	due := c.pending
	c.pending = pending{}
	for v := range due.policies {
		c.reapplyPolicies(v)
	}
	for _, ch := range due.parameters {
		c.components[ch.Parameter.Component].ParameterChanged(ch.Parameter, ch.Remove)
	}
	if c.federationChanged != nil && (due.federation || len(due.policies) > 0) {
		c.federationChanged()
	}
	if c.log != nil && (due.members || len(due.policies) > 0) {
		c.log.Rearranged()
	}
	if due.accessChanged {
		c.observer.AccessChanged()
	}
}
