package replica

import (
	"maps"
	"slices"

	"leveret.example/leveret/shard/ids"
	"leveret.example/leveret/shard/mail"
)

// Times are in milliseconds.
const (
	// attachPatience is how long a new leader waits to hear which messages other nodes hold.
	attachPatience = 250
	// returnPatience is how long an auto-delete queue waits for consumers that were cut off.
	returnPatience = 10_000
)

// tenure is one unbroken time for which a queue runs on this node.
type tenure struct {
	*group
	term, epoch uint64
	sessions    []*session
	senders     map[mail.NodeID]*publisher

	running     bool  // a queue has been started
	opensAt     int64 // zero once sessions are served
	abandonedAt int64 // zero unless consumers have been cut off
	strays      ids.Set
	proposer
	gate
}

// publisher is a sender as the leader knows it, ahead of the log.
type publisher struct {
	sender
	arrived uint64 // the last ticket that has gone to the queue, which may not have taken it yet
}

func (g *group) beginTenure(term uint64, from *state) {
	h := g.host
	t := &tenure{group: g, term: term, epoch: h.newID(), senders: map[mail.NodeID]*publisher{}}
	t.next, t.offered = maps.Clone(from.next), maps.Clone(from.offered)
	for node, s := range from.senders {
		t.senders[node] = &publisher{s, s.ticket}
	}
	g.tenure = t
	g.touch()
	if g.watched() {
		h.outside.LeadingChanged(g.id, true)
	}
	switch {
	case g.id == CatalogID:
	case from.deleted:
		g.removeFromCatalog()
	default:
		t.startQueue(from)
	}
	for _, node := range h.reachable {
		if node != h.Node {
			t.invite(node)
		}
	}
	if g.replicated() {
		t.invite(h.Node) // last, since it attaches at once
	}
}

func (t *tenure) startQueue(from *state) {
	queues := t.host.queues
	l := mail.New(mail.Create, t.id)
	l.Settings = t.settings
	queues.Handle(l)
	for _, lane := range from.next.lanes() {
		var live ids.Set
		addWithin(&live, &from.live, mail.LaneIDs(lane))
		queues.Restore(t.id.Lane(lane), live, from.next[lane], from.offered[lane])
	}
	if t.running = true; from.live.Len() > 0 {
		t.opensAt = t.host.now + attachPatience
	}
}

func (g *group) removeFromCatalog() {
	if !g.deleting {
		g.deleting = true
		g.host.outside.RemoveFromCatalog(g.id)
	}
}

// openIfDue serves the sessions once all have attached. Every claim comes before any consumer, and
// the node that was last sent messages comes first, so a single active consumer stays active.
func (t *tenure) openIfDue() {
	waiting := slices.ContainsFunc(t.sessions, func(s *session) bool { return !s.attached })
	if t.opensAt == 0 || waiting && t.host.now < t.opensAt {
		return
	}
	t.opensAt = 0
	for _, active := range []bool{true, false} {
		for _, s := range t.sessions {
			if s.attached && s.wasActive == active {
				s.open()
			}
		}
	}
	t.touch()
}

func (t *tenure) endBatch() {
	if t.strays.Len() > 0 {
		t.takeBack(mail.Requeue, &t.strays)
		t.touch()
		return // the queue has yet to end its batch
	}
	if t.replicated() {
		t.closeGate()
		t.propose()
	}
	t.release()
}

// takeBack tells the queue of unacked messages that no consumer answers for, and empties the set.
func (t *tenure) takeBack(kind mail.Kind, set *ids.Set) {
	if set.Len() > 0 {
		l := mail.New(kind, t.id)
		l.IDs, *set = slices.AppendSeq(l.IDs, set.Ranges(ids.Everything)), ids.Set{}
		t.host.queues.Handle(l)
	}
}

// tick reports whether the tenure wants another.
func (t *tenure) tick() (again bool) {
	h := t.host
	t.openIfDue()
	// A node that reaches nobody cannot tell that it is not the one who was cut off.
	if t.abandonedAt != 0 && h.now >= t.abandonedAt+returnPatience && len(h.reachable) > 1 {
		t.abandonedAt = 0
		h.queues.DeleteIfAbandoned(t.id)
		t.touch()
	}
	if t.gathering() || len(t.held) > 0 {
		t.touch() // what has held them up may have passed
	}
	return t.opensAt != 0 || t.abandonedAt != 0
}

// end is for a leader that has been deposed. What the queue has not committed dies with it.
func (t *tenure) end() {
	for _, s := range t.sessions {
		s.end()
	}
	t.sessions, t.tenure = nil, nil
	t.discardHeld()
	t.discardProposals()
	t.host.queues.Handle(mail.New(mail.Destroy, t.id))
	if t.watched() {
		t.host.outside.LeadingChanged(t.id, false)
	}
}

// endWithQueue lets the last letters of a deleted queue go, since nothing is left to commit.
func (t *tenure) endWithQueue() {
	t.host.queues.Handle(mail.New(mail.Destroy, t.id))
	for _, held := range t.held {
		t.deliver(held.letter)
	}
	t.held = nil
	t.end()
}

// queueSide is the outside as queues see it.
type queueSide struct{ *Host }

func (h queueSide) Send(shard int, l *mail.Letter) {
	switch g := h.groupOf(l); {
	case g != nil && g.tenure != nil && (g.replicated() || l.Channel.Session != 0):
		g.tenure.emit(l)
	case l.Channel.Session == 0 || l.Kind == mail.Forward:
		h.outside.Send(shard, l)
	default:
		l.Free()
	}
}

func (h queueSide) Store(l *mail.Letter) {
	switch g := h.groupOf(l); {
	case g == nil || !g.replicated():
		h.outside.Store(l)
	case g.tenure != nil:
		g.tenure.store(l)
	default:
		l.Free()
	}
}

// RemoveFromCatalog goes through the log, or a leader that is cut off could delete a queue in use.
func (h queueSide) RemoveFromCatalog(id mail.QueueID) {
	if g := h.groups[id]; g.replicated() {
		g.tenure.add(deleteOp)
	} else {
		g.removeFromCatalog()
	}
}

func (h queueSide) Taken(l *mail.Letter) {
	t, node := h.groupOf(l).tenure, mail.NodeID(l.Channel.Channel)
	p := t.senders[node]
	if l.Flags&mail.Repeat != 0 || p.incarnation != l.Epoch {
		return
	}
	if p.ticket = l.Ticket; len(l.IDs) > 0 {
		p.refused = l.Ticket
	}
	if t.replicated() && !slices.Contains(t.sendersDue, node) {
		t.sendersDue = append(t.sendersDue, node)
		t.touch()
	}
}
