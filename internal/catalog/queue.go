package catalog

import (
	"cmp"
	"sync/atomic"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/shard/mail"
)

// idsPerReservation is how many queue ids one journal entry sets aside. Transient queues thus get
// ids that are never reused without a sync each.
const idsPerReservation = 1 << 20

// Owner names the connection that an exclusive queue belongs to. The zero value is nobody.
type Owner struct {
	Node       mail.NodeID
	Connection mail.Address
}

// QueueSpec defines a queue.
type QueueSpec struct {
	ID                  mail.QueueID // set by the catalog
	VHost, Name         string
	Durable, AutoDelete bool        `cbor:",omitempty"`
	Arguments           frame.Table `cbor:",omitempty"`
	Owner               Owner       `cbor:",omitzero"`
	// ReplyTo marks the queue behind a direct reply-to consumer. No permission, policy or limit
	// applies to it, it cannot be bound, and listings leave it out.
	ReplyTo bool `cbor:",omitempty"`

	declaredOn int // one more than the declaring connection's shard; zero for none
}

// Queue is a declared queue. Its messages and consumers are on its shard.
type Queue struct {
	Shard       int
	destination Destination
	settings    atomic.Pointer[mail.Settings]
	placement   *mail.Placement // belongs to the catalog's goroutine; others find it in the settings
	QueueSpec
}

// Slot is a small number for tables indexed by queue. A later queue may reuse it.
func (q *Queue) Slot() int { return q.destination.slot.index }

// String names the queue for an error text.
func (s *QueueSpec) String() string { return Describe(KindQueue, s.Name, s.VHost) }

func (s *QueueSpec) change(remove bool) change {
	return change{Queue: s, Remove: remove, transient: !s.Durable}
}

// CheckAccess refuses a connection that the queue is locked against.
func (q *Queue) CheckAccess(connection Owner) error {
	if q.Owner == (Owner{}) || q.Owner == connection {
		return nil
	}
	return q.locked()
}

func (q *Queue) locked() error {
	return frame.Errorf(frame.ResourceLocked, "cannot obtain exclusive access to locked %s. It could be originally "+
		"declared on another connection or the exclusive property value does not match that of the original declaration.", q)
}

// checkEquivalent refuses a declaration, with its type spelled out, that differs from the queue's own.
func (q *Queue) checkEquivalent(spec *QueueSpec) error {
	if q.Owner != spec.Owner {
		return q.locked()
	}
	err := cmp.Or(sameField(q, "durable", spec.Durable, q.Durable), sameField(q, "auto_delete", spec.AutoDelete, q.AutoDelete))
	for _, name := range q.queueType().arguments {
		err = cmp.Or(err, sameArgument(q, name, spec.Arguments, q.Arguments))
	}
	return err
}

// DeclareQueue creates a queue, or checks that the one of that name is equivalent.
type DeclareQueue struct {
	QueueSpec
	ServerNamed bool
	Shard       int // the declaring connection's; negative for none
	Actor       string

	Created bool // result
}

func (cmd *DeclareQueue) decide(p *plan) error {
	cmd.Created = false
	v, err := p.vhost(cmd.VHost)
	if err != nil {
		return err
	}
	spec, existing, err := cmd.examine(v)
	if err != nil || existing != nil {
		return err
	}
	if !cmd.ReplyTo {
		if err := cmd.checkNew(v, spec); err != nil {
			return err
		}
	}
	cmd.ID, cmd.Created = p.takeID(), true
	spec.ID, spec.declaredOn = cmd.ID, cmd.Shard+1
	p.placeQueue(v, spec)
	p.add(spec.change(false))
	return nil
}

// examine makes the checks that a new queue and an existing one have in common.
func (cmd *DeclareQueue) examine(v *VHost) (spec *QueueSpec, existing *Queue, err error) {
	spec = cmd.withType(v.Spec().DefaultQueueType)
	if !cmd.ServerNamed {
		err = checkUnreserved(KindQueue, cmd.Name)
	} else if spec.queueType() == quorum {
		err = invalid("Cannot declare a server-named queue for type %s", quorum.module())
	}
	if !cmd.ReplyTo {
		err = cmp.Or(err, v.permit(cmd.Actor, Configure, KindQueue, cmd.Name))
	}
	if existing = v.Queue([]byte(cmd.Name)); existing != nil {
		err = cmp.Or(err, existing.checkEquivalent(spec))
	}
	return spec, existing, err
}

func (cmd *DeclareQueue) checkNew(v *VHost, spec *QueueSpec) error {
	err := cmp.Or(
		checkName("name", cmd.Name),
		v.permitForwarding(cmd.Actor, KindQueue, cmd.Name, cmd.Arguments, "x-dead-letter-exchange"),
		spec.checkArguments(),
	)
	switch limits := v.Spec().Limits; {
	case err != nil:
	case limits.reached(MaxQueues, v.listedQueues):
		return invalid("cannot declare queue '%s': queue limit in vhost '%s' (%d) is reached", cmd.Name, v.Name, limits[MaxQueues])
	case spec.queueType() == quorum && spec.unfitForQuorum() != "":
		return invalid("invalid property '%s' for %s", spec.unfitForQuorum(), spec)
	}
	return err
}

// Redeclares returns the existing queue that this declaration is allowed to leave as it is, or nil.
// It needs no turn of the catalog.
func (cmd *DeclareQueue) Redeclares(v *VHost) *Queue {
	if v.Queue([]byte(cmd.Name)) != nil {
		if _, existing, err := cmd.examine(v); err == nil {
			return existing
		}
	}
	return nil
}

// DeleteQueue removes a queue and its bindings. The queue itself asks for this, once it has
// checked the conditions of a delete and has stopped taking messages.
type DeleteQueue struct{ ID mail.QueueID }

func (cmd *DeleteQueue) decide(p *plan) error {
	if q := p.queues[cmd.ID]; q != nil && q.Settings().Type != mail.Delay {
		p.remove(&q.destination, q.change(true))
	}
	return nil
}

// ReleaseOwner removes a closing connection's exclusive queues.
type ReleaseOwner struct{ Owner Owner }

func (cmd *ReleaseOwner) decide(p *plan) error {
	for q := range p.owned[cmd.Owner] {
		p.remove(&q.destination, q.change(true))
	}
	return nil
}

func (c *Catalog) applyQueue(spec *QueueSpec, remove bool) {
	v := c.ensureVHost(spec.VHost)
	if old := v.Queue([]byte(spec.Name)); old != nil && (old.ID == spec.ID) == remove {
		c.removeQueue(v, old)
	}
	if remove || c.queues[spec.ID] != nil {
		return
	}
	q := c.newQueue(spec.withType(classic.name))
	q.refresh(v)
	c.observer.QueueAdded(q)
	v.queues.Set(q.Name, q)
	c.noteIfFederated(&q.destination)
	if !q.ReplyTo {
		v.listedQueues++
	}
}

// newQueue returns a queue that has its id and its shard, but no name or settings yet.
func (c *Catalog) newQueue(spec *QueueSpec) *Queue {
	q := &Queue{QueueSpec: *spec, Shard: c.observer.PlaceQueue(spec, spec.declaredOn-1)}
	q.destination = Destination{queue: q, slot: c.slots.take()}
	c.queues[q.ID], q.placement = q, c.placements[q.ID]
	c.nextID = max(c.nextID, q.ID+1)
	c.idsBelow = max(c.idsBelow, c.nextID)
	if q.Owner != (Owner{}) {
		if c.owned[q.Owner] == nil {
			c.owned[q.Owner] = map[*Queue]struct{}{}
		}
		c.owned[q.Owner][q] = struct{}{}
	}
	return q
}

func (c *Catalog) removeQueue(v *VHost, q *Queue) {
	v.queues.Delete(q.Name)
	if !q.ReplyTo {
		v.listedQueues--
	}
	c.forgetQueue(q)
}

func (c *Catalog) forgetQueue(q *Queue) {
	delete(c.queues, q.ID)
	c.setPlacement(q.ID, nil)
	if delete(c.owned[q.Owner], q); len(c.owned[q.Owner]) == 0 {
		delete(c.owned, q.Owner)
	}
	c.retire(&q.destination)
	c.observer.QueueRemoved(q)
}
