// Package replica puts a cluster between channels and queues. It has no I/O, no clock and no goroutine.
//
// A queue runs on one node, its leader. What it would tell the store goes into a Raft log instead,
// and what it tells channels waits until that log has committed. Followers keep the messages but run
// no queue: a new leader starts one from them, as a single node does after a restart. On every node
// a proxy stands in for the queue, and carries the node's channels over from one leader to the next.
//
// docs/cluster.md gives the rules.
package replica

import (
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"

	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/message"
	"leveret.example/leveret/shard/queue"
	"leveret.example/leveret/shard/store"
)

// tickInterval is how often groups with unfinished business are looked at, in milliseconds.
// The others are never looked at, and nodes watch each other, so an idle group costs nothing.
const tickInterval = 100

// Outside is all that replicas can reach. No call waits.
type Outside interface {
	mail.Sender
	Store(*mail.Letter)
	// RemoveFromCatalog leads to a Destroy letter with the Sync flag.
	RemoveFromCatalog(mail.QueueID)
	// Transmit copies a packet to a node. Packets arrive in order, unless SetReachable tells of a break.
	Transmit(to mail.NodeID, packet []byte)
	// Congested reports whether much of what was transmitted to a node has yet to leave.
	Congested(mail.NodeID) bool
	// CatalogEntry hands over a committed entry. Those that a summary has replaced may be skipped.
	CatalogEntry(version uint64, entry []byte)
	// LeadingChanged says that this node has begun or ceased to lead a federated queue or the catalog.
	LeadingChanged(id mail.QueueID, leading bool)
}

// Identity is who the node is.
type Identity struct {
	mail.Seat
	Incarnation uint64 // random for each start
	Salvaged    bool   // the replicas of its earlier lives go on as their groups' only members
}

// Host is one shard's part in a cluster.
type Host struct {
	Identity
	shard   int
	outside Outside
	logger  *slog.Logger
	random  *rand.Rand
	limits  limits
	pool    *message.Pool
	writer  message.Writer
	queues  *queue.Host

	groups    map[mail.QueueID]*group
	recovered map[mail.QueueID][]store.Recovered // until their group claims them
	reachable []mail.NodeID                      // sorted, and including this node
	informed  bool
	unwilling bool // to lead

	now, tickAt int64
	touched     []*group // for the end of the batch
	restless    []*group // for the next tick
	lastID      uint64   // sessions, tenures, transfers and store requests draw from one series
	fromStore   map[uint64]func(*mail.Letter)
	entry       encoder
	packet      encoder
	logMemory
	uncommitted, relayed window
	unsynced             int         // bytes
	transfers            []*transfer // the first few are running
}

// NewHost returns a host without groups, for which no other node is reachable.
func NewHost(self Identity, shard, shards int, outside Outside, pool *message.Pool, logger *slog.Logger) *Host {
	h := &Host{
		Identity: self, shard: shard, outside: outside, logger: logger, limits: limitsFor(shards),
		random: rand.New(rand.NewPCG(self.Incarnation, uint64(shard))), pool: pool, writer: message.Writer{Pool: pool},
		groups: map[mail.QueueID]*group{}, recovered: map[mail.QueueID][]store.Recovered{},
		reachable: []mail.NodeID{self.Node}, fromStore: map[uint64]func(*mail.Letter){},
	}
	h.queues = queue.NewHost(shard, queueSide{h}, pool)
	return h
}

// Queues returns the queues that run on this shard. Their letters must go through Handle.
func (h *Host) Queues() *queue.Host { return h.queues }

// ShardOf returns the shard of a queue, or of one of its lanes in the store.
func ShardOf(id mail.QueueID, shards int) int {
	const golden = 0x9E3779B97F4A7C15 // so that the ids that one node leads do not share a shard
	id, _ = id.Split()
	return int((uint64(id) * golden >> 32) * uint64(shards) >> 32)
}

func (h *Host) newID() uint64 {
	h.lastID++
	return h.lastID
}

func (h *Host) groupOf(l *mail.Letter) *group {
	id, _ := l.Queue.Split()
	return h.groups[id]
}

func (h *Host) allGroups() (all []*group) {
	for _, id := range slices.Sorted(maps.Keys(h.groups)) {
		all = append(all, h.groups[id])
	}
	return all
}

// Handle takes a letter. EndBatch must follow before the shard goes idle.
func (h *Host) Handle(l *mail.Letter) {
	switch g := h.groupOf(l); {
	case (l.Kind == mail.Stored || l.Kind == mail.Fetched) && l.Ticket != 0:
		then := h.fromStore[l.Ticket]
		delete(h.fromStore, l.Ticket)
		then(l)
	case l.Kind == mail.Create:
		h.create(l.Queue, l.Settings)
		l.Free()
	case !l.Kind.ToQueue():
		queueSide{h}.Send(h.shard, l)
	case g == nil:
		h.queues.Handle(l) // which knows how to answer for a deleted queue
	default:
		g.handle(l)
	}
}

// expect has then called with a letter when it comes back as kind.
func (h *Host) expect(l *mail.Letter, kind mail.Kind, then func(*mail.Letter)) {
	l.Then, l.Channel, l.Ticket = kind, mail.Address{Shard: h.shard}, h.newID()
	h.fromStore[l.Ticket] = then
}

// EndBatch finishes all that the letters and packets since the last call have begun.
func (h *Host) EndBatch() {
	for {
		h.queues.EndBatch()
		h.uncommitted.serve(h.limits.uncommitted, (*group).endBatch)
		h.relayed.serve(h.limits.relayed, func(g *group) { g.proxy.flush() })
		batch := h.touched
		if h.touched = nil; len(batch) == 0 {
			break
		}
		for _, g := range batch {
			g.touched = false
			g.endBatch()
		}
	}
	h.checkpointIfDue()
}

func (h *Host) reaches(node mail.NodeID) bool { return slices.Contains(h.reachable, node) }

// SetReachable says that the link to a node has come up or gone down. Both ends learn of both.
func (h *Host) SetReachable(node mail.NodeID, up bool) {
	h.reachable = slices.DeleteFunc(h.reachable, func(other mail.NodeID) bool { return other == node })
	if up {
		h.reachable = append(h.reachable, node)
		slices.Sort(h.reachable)
	}
	for _, g := range h.allGroups() {
		if up {
			g.linkUp(node)
		} else {
			g.linkDown(node)
		}
	}
}

// SetWilling says whether the node should lead queues that another node could.
func (h *Host) SetWilling(willing bool) {
	h.unwilling = !willing
	for _, g := range h.allGroups() {
		g.touch()
	}
}

// SetInformed says whether the node's catalog is known to be up to date. Until then it starts no
// replicated queue, which might drop messages by an old policy, or dead-letter them to nowhere.
func (h *Host) SetInformed(informed bool) {
	h.informed = informed
	for _, g := range h.allGroups() {
		if g.touch(); g.member != nil {
			g.member.takeOffice()
			g.member.standAfter(0)
		}
	}
}

// SetTime gives the time, in Unix milliseconds.
func (h *Host) SetTime(now int64) {
	h.queues.SetTime(now)
	if h.now = now; h.tickAt == 0 || now < h.tickAt {
		return
	}
	batch := h.restless
	h.restless, h.tickAt = nil, 0
	for _, g := range batch {
		if g.restless = false; g.tick() {
			g.keepTicking()
		}
	}
}

// NextWakeup returns when SetTime is next needed, or zero for never.
func (h *Host) NextWakeup() int64 {
	if at := h.queues.NextWakeup(); at != 0 && (h.tickAt == 0 || at < h.tickAt) {
		return at
	}
	return h.tickAt
}
