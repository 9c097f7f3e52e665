package replica

import (
	"leveret.example/leveret/shard/mail"
)

// group is all that one node has of one queue.
type group struct {
	host     *Host
	id       mail.QueueID
	settings *mail.Settings

	proxy    proxy
	journal  journal
	member   *member   // nil while the node has no replica, or none that it may trust
	tenure   *tenure   // nil unless the queue runs here
	incoming *incoming // nil unless a leader is sending its messages

	loading           bool // its journal is being read
	stale             bool // its journal holds a replica from an earlier life
	deleting          bool // this node has asked the catalog to forget the queue
	destroyed         bool
	touched, restless bool
	catalogReader
}

func (h *Host) create(id mail.QueueID, settings *mail.Settings) {
	g := &group{host: h, id: id, settings: settings}
	g.proxy.group, g.proxy.aloneSince = g, h.now
	h.groups[id] = g
	switch {
	case g.replicated():
		g.load()
	case settings.Placement.Home == h.Node:
		g.beginTenure(0, new(state))
	default:
		g.seek()
	}
}

func (g *group) replicated() bool { return g.id == CatalogID || g.settings.Replicated() }

// handle takes a letter from this node.
func (g *group) handle(l *mail.Letter) {
	g.touch()
	switch queues := g.host.queues; {
	case l.Kind == mail.Destroy:
		// A delete is answered only once no node would route to the queue.
		if !g.deleting || l.Flags&mail.Sync != 0 {
			g.destroy()
		}
		l.Free()
	case l.Kind == mail.Configure:
		g.configure(l)
	case g.tenure != nil && !g.replicated(), l.Kind > mail.Destroy:
		queues.Handle(l)
	case l.Kind != mail.Forwarded && l.Kind != mail.Postpone:
		g.proxy.send(l)
	case g.tenure != nil && g.tenure.epoch == l.Epoch:
		queues.Handle(l)
	default:
		l.Free()
	}
}

func (g *group) configure(l *mail.Letter) {
	wasWatched := g.watched()
	if g.settings = l.Settings; g.tenure != nil && wasWatched != g.watched() {
		g.host.outside.LeadingChanged(g.id, g.watched())
	}
	g.host.queues.Handle(l) // which frees it unless the queue runs here
}

// watched reports whether links follow the group's leader.
func (g *group) watched() bool { return g.id == CatalogID || g.settings.Demand != nil }

// destroy leaves the proxy to wait for its leader's last letters.
func (g *group) destroy() {
	if g.destroyed {
		return
	}
	g.destroyed = true
	if g.tenure != nil {
		g.tenure.endWithQueue()
	}
	if g.replicated() {
		g.leave()
		g.dropLanes()
		g.host.outside.Store(mail.New(mail.Drop, journalOf(g.id)))
	}
	if !g.proxy.attached() {
		g.proxy.detach()
	}
}

// seek asks whoever leads the queue for what it sent while this node was not ready.
func (g *group) seek() { g.begin(seekPacket).broadcast() }

func (g *group) sought(by mail.NodeID) {
	if g.tenure != nil {
		g.tenure.invite(by)
	}
	if g.member != nil {
		g.member.sought()
	}
}

func (g *group) linkUp(node mail.NodeID) {
	g.touch()
	if g.tenure != nil {
		g.tenure.invite(node)
	}
	if g.member != nil {
		g.member.linkUp()
	}
}

func (g *group) linkDown(node mail.NodeID) {
	g.touch()
	if g.tenure != nil {
		g.tenure.dropSession(node)
	}
	if g.member != nil {
		g.member.linkDown(node)
	}
	if g.incoming != nil && g.incoming.from == node {
		g.incoming = nil
	}
	if g.proxy.leader == node {
		g.proxy.detach()
	}
}

func (g *group) touch() {
	if !g.touched {
		g.touched = true
		g.host.touched = append(g.host.touched, g)
	}
}

func (g *group) keepTicking() {
	if h := g.host; !g.restless {
		if g.restless, h.restless = true, append(h.restless, g); h.tickAt == 0 {
			h.tickAt = h.now + tickInterval
		}
	}
}

func (g *group) endBatch() {
	if g.tenure != nil {
		g.tenure.endBatch()
	}
	if g.member != nil {
		g.member.advance()
	}
	g.keepTicking()
}

// tick reports whether the group wants another.
func (g *group) tick() (again bool) {
	again = g.proxy.tick()
	if g.tenure != nil {
		again = g.tenure.tick() || again
	}
	if g.member != nil {
		again = g.member.tick() || again
	}
	return again
}
