package catalog

import (
	"fmt"

	"leveret.example/leveret/shard/mail"
)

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
