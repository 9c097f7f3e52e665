package catalog

// Batch runs many commands as one: all of them take effect, in one journal entry, or none does.
// Its cost is linear in the catalog's size plus its own.
type Batch struct {
	// Steps runs the commands on a draft. An error from it abandons the batch.
	Steps func(*Draft) error
}

// Draft is a private copy of the catalog, so that each command of a batch is decided on the
// effects of those before it.
type Draft struct {
	copy    *Catalog
	changes []change
}

// VHost returns a vhost as the commands so far have left it, or nil.
func (d *Draft) VHost(name string) *VHost { return d.copy.VHost(name) }

// User returns a user as the commands so far have left it, or nil.
func (d *Draft) User(name string) *User { return d.copy.User(name) }

// Do runs a command on the draft. One that is refused changes nothing.
func (d *Draft) Do(command Command) error {
	p := plan{Catalog: d.copy}
	if err := command.decide(&p); err != nil {
		return err
	}
	d.copy.applyAll(p.changes)
	d.changes = append(d.changes, p.changes...)
	return nil
}

func (cmd *Batch) decide(p *plan) error {
	draft := &Draft{copy: New(nil, p.logger)}
	draft.copy.applyAll(p.everything())
	draft.copy.nextID, draft.copy.used, draft.copy.components = p.nextID, p.used, p.components
	draft.copy.node, draft.copy.reaches, draft.copy.DefaultQueueType = p.node, p.reaches, p.DefaultQueueType
	if err := cmd.Steps(draft); err != nil {
		return err
	}
	if len(draft.changes) > 0 || !p.used {
		// A durable first change makes a failed write refuse all of it, and tells Seed of an empty batch.
		p.add(change{IDsBelow: p.idsBelow})
		p.changes = append(p.changes, draft.changes...)
	}
	return nil
}

type unobserved struct{}

func (unobserved) PlaceQueue(*QueueSpec, int) int { return 0 }
func (unobserved) QueueAdded(*Queue)              {}
func (unobserved) QueueRemoved(*Queue)            {}
func (unobserved) QueueChanged(*Queue)            {}
func (unobserved) AccessChanged()                 {}
