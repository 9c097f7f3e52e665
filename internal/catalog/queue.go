package catalog

import (
	"cmp"
	"fmt"
	"strings"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/shard/mail"
)

// idsPerReservation is how many queue ids one journal entry sets aside. Transient queues thus get
// ids that are never reused without a sync each.
const idsPerReservation = 1 << 20

// Owner names the connection that an exclusive queue belongs to. The zero value is nobody.
type Owner = mail.Address

// QueueSpec defines a queue.
type QueueSpec struct {
	ID                  mail.QueueID // set by the catalog
	VHost, Name         string
	Durable, AutoDelete bool        `cbor:",omitempty"`
	Arguments           frame.Table `cbor:",omitempty"`
	Owner               Owner       `cbor:"-"`

	declaredOn int // one more than the declaring connection's shard; zero for none
}

// Queue is a declared queue. Its messages and consumers are on its shard.
type Queue struct {
	Shard       int
	destination Destination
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

// CheckEquivalent refuses a declaration that differs from the queue's own.
func (q *Queue) CheckEquivalent(spec *QueueSpec) error {
	if q.Owner != spec.Owner {
		return q.locked()
	}
	err := cmp.Or(
		sameField(q, "durable", spec.Durable, q.Durable),
		sameField(q, "auto_delete", spec.AutoDelete, q.AutoDelete),
		sameField(q, "x-queue-type", spec.queueType(), q.queueType()),
	)
	for _, name := range comparedQueueArguments {
		err = cmp.Or(err, sameArgument(q, name, spec.Arguments, q.Arguments))
	}
	return err
}

var comparedQueueArguments = []string{
	"x-expires", "x-message-ttl", "x-dead-letter-exchange", "x-dead-letter-routing-key", "x-max-length",
	"x-max-length-bytes", "x-max-priority", "x-overflow", "x-single-active-consumer",
}

func (s *QueueSpec) queueType() string {
	value, _ := s.Arguments.Get("x-queue-type")
	return cmp.Or(string(value.Data), "classic")
}

// DeclareQueue creates a queue, or checks that the one of that name is equivalent.
type DeclareQueue struct {
	QueueSpec
	ServerNamed bool
	Shard       int // the declaring connection's; negative for none

	Created bool // result
}

func (cmd *DeclareQueue) decide(p *plan) error {
	v, err := p.vhost(cmd.VHost)
	if err == nil && !cmd.ServerNamed {
		err = checkUnreserved(KindQueue, cmd.Name)
	}
	if err != nil {
		return err
	}
	if q := v.Queue([]byte(cmd.Name)); q != nil {
		return q.CheckEquivalent(&cmd.QueueSpec)
	}
	cmd.ID, cmd.declaredOn, cmd.Created = p.nextID, cmd.Shard+1, true
	if cmd.ID >= p.idsBelow {
		p.add(change{IDsBelow: cmd.ID + idsPerReservation})
	}
	p.add(cmd.change(false))
	return nil
}

// Redeclares returns the existing queue that this declaration would leave as it is, or nil.
// It needs no turn of the catalog.
func (cmd *DeclareQueue) Redeclares(v *VHost) *Queue {
	q := v.Queue([]byte(cmd.Name))
	if q == nil || strings.HasPrefix(cmd.Name, reservedPrefix) || q.CheckEquivalent(&cmd.QueueSpec) != nil {
		return nil
	}
	return q
}

// DeleteQueue removes a queue and its bindings. The queue itself asks for this, once it has
// checked the conditions of a delete and has stopped taking messages.
type DeleteQueue struct{ ID mail.QueueID }

func (cmd *DeleteQueue) decide(p *plan) error {
	if q := p.queues[cmd.ID]; q != nil {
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

// Reclaim finds the queue that messages recovered from disk belong to.
// Without one, the messages are stale only if an intact catalog has known their id. Otherwise
// they get a queue of their own, so that damage to the catalog loses no message.
type Reclaim struct {
	ID      mail.QueueID
	Empty   bool   // no message is left
	Damaged bool   // the journal lost entries
	VHost   string // where to put a queue that has lost its definition
}

func (cmd *Reclaim) decide(p *plan) error {
	if cmd.ID >= p.nextID {
		p.add(change{IDsBelow: cmd.ID + 1 + idsPerReservation})
	}
	if p.queues[cmd.ID] != nil || cmd.Empty || cmd.ID < p.loadedIDsBelow && !cmd.Damaged {
		return nil
	}
	spec := QueueSpec{ID: cmd.ID, VHost: cmd.VHost, Name: fmt.Sprintf("leveret.recovered.%d", cmd.ID), Durable: true}
	p.logger.Error("messages on disk belong to a queue whose definition is lost; serving them under a new name",
		"vhost", spec.VHost, "queue", spec.Name)
	p.add(spec.change(false))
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
	q := &Queue{QueueSpec: *spec, Shard: c.observer.PlaceQueue(spec, spec.declaredOn-1)}
	q.destination = Destination{queue: q, slot: c.slots.take()}
	c.queues[q.ID] = q
	c.nextID = max(c.nextID, q.ID+1)
	c.idsBelow = max(c.idsBelow, c.nextID)
	if q.Owner != (Owner{}) {
		if c.owned[q.Owner] == nil {
			c.owned[q.Owner] = map[*Queue]struct{}{}
		}
		c.owned[q.Owner][q] = struct{}{}
	}
	c.observer.QueueAdded(q)
	v.queues.Set(q.Name, q)
}

func (c *Catalog) removeQueue(v *VHost, q *Queue) {
	v.queues.Delete(q.Name)
	delete(c.queues, q.ID)
	if delete(c.owned[q.Owner], q); len(c.owned[q.Owner]) == 0 {
		delete(c.owned, q.Owner)
	}
	c.retire(&q.destination)
	c.observer.QueueRemoved(q)
}
