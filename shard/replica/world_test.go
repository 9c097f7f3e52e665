package replica

import (
	"bytes"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"

	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/message"
)

// smallLimits make checkpoints, trimming and transfers frequent.
var smallLimits = limits{
	uncommitted: 300, smallEntry: 80, relayed: 200, unsynced: 2000,
	unsavedLog: 6 << 10, retainedLog: 12 << 10, readSize: 200, transferWindow: 400, transfers: 1, proposals: 3, offerAhead: 4,
}

// fault is what a simulation panics with when a promise is broken.
type fault string

func failf(format string, args ...any) { panic(fault(fmt.Sprintf(format, args...))) }

// world is some nodes with their disks, the links between them and a clock, all moved one step at a time.
type world struct {
	random *rand.Rand
	pool   *message.Pool
	now    int64
	nodes  []*node
	links  []*link
	queues []*modelQueue
	// catalog is every entry that any node has been handed, by version.
	catalog map[uint64]string
	founder mail.Seat
}

// node is the outside of one host.
type node struct {
	*world
	seat       mail.Seat
	disk       *modelStore
	host       *Host // nil while it is down
	box        []*mail.Letter
	known      map[mail.QueueID]*mail.Settings // what its catalog has told it
	salvaged   bool
	version    uint64
	uninformed bool // it is never told that its catalog is up to date
	channels
}

// link is a connection. Each end learns of its start and its end in its own time.
type link struct {
	ends    [2]*node
	open    bool
	told    [2]bool // that it is up
	packets [2][][]byte
	stalled [2]bool // the direction towards that end
	cut     bool    // it cannot be opened
}

func newWorld(seed uint64, pool *message.Pool, size int) *world {
	w := &world{random: rand.New(rand.NewPCG(seed, 8)), pool: pool, now: 1e12, catalog: map[uint64]string{}}
	for i := range size {
		n := &node{world: w, seat: mail.Seat{Node: mail.NodeID(i + 1), Life: 1}, disk: newModelStore()}
		for _, other := range w.nodes {
			w.links = append(w.links, &link{ends: [2]*node{other, n}})
		}
		w.nodes = append(w.nodes, n)
	}
	w.founder = w.nodes[0].seat
	for _, n := range w.nodes {
		n.start()
	}
	return w
}

func pick[T any](w *world, from []T) T { return from[w.random.IntN(len(from))] }

func (w *world) chance(percent int) bool { return w.random.IntN(100) < percent }

func (w *world) nodeIDs() (all []mail.NodeID) {
	for _, n := range w.nodes {
		all = append(all, n.seat.Node)
	}
	return all
}

func (n *node) start() {
	n.host = NewHost(Identity{n.seat, n.random.Uint64(), n.salvaged}, 0, 1, n, n.pool, slog.New(slog.DiscardHandler))
	n.host.limits = smallLimits
	n.known, n.version, n.box, n.channels = map[mail.QueueID]*mail.Settings{}, 0, nil, channels{}
	for _, r := range n.disk.recovered() {
		n.host.Restore(r)
	}
	n.batch(func() {
		n.host.OpenCatalog(n.founder)
		n.host.SetCatalogReplicas(n.nodeIDs())
	})
}

func (n *node) crash() {
	n.host = nil
	n.disk.crash(n.random)
	for _, l := range n.links {
		if end := slices.Index(l.ends[:], n); end >= 0 {
			l.told[end] = false
			l.close()
		}
	}
}

// batch is a shard's: the letters that have come, then an errand.
func (n *node) batch(errand func()) {
	n.host.SetTime(n.now)
	letters := n.box
	n.box = nil
	for _, l := range letters {
		if l.ForQueue() {
			n.host.Handle(l)
		} else {
			n.receive(l)
		}
	}
	errand()
	n.host.EndBatch()
}

func (n *node) Send(_ int, l *mail.Letter) {
	n.noteAutoAcked(l)
	n.box = append(n.box, l)
}

func (n *node) Store(l *mail.Letter) { n.disk.submit(l) }

func (n *node) RemoveFromCatalog(id mail.QueueID) { n.queue(id).deleted = true }

func (n *node) LeadingChanged(mail.QueueID, bool) {}

func (n *node) Transmit(to mail.NodeID, packet []byte) {
	l, end := n.linkTo(n.nodes[to-1])
	if l.open && l.told[end] {
		l.packets[1-end] = append(l.packets[1-end], bytes.Clone(packet))
	}
}

func (n *node) Congested(to mail.NodeID) bool {
	if to == n.seat.Node {
		return false
	}
	l, end := n.linkTo(n.nodes[to-1])
	return len(l.packets[1-end]) > 20
}

func (n *node) CatalogEntry(version uint64, entry []byte) {
	if agreed, seen := n.catalog[version]; seen && agreed != string(entry) {
		failf("catalog entry %d is both %q and %q", version, agreed, entry)
	}
	if version < n.version || version > n.version && entry[0] != 'S' {
		failf("node %d got catalog entry %d at version %d", n.seat.Node, version, n.version)
	}
	n.catalog[version], n.version = string(entry), version+1
}

func (n *node) proposeToCatalog() {
	summary := n.chance(20)
	entry := fmt.Sprintf("%c%d", "ES"[bit(summary)], n.random.Uint64())
	n.batch(func() { n.host.ProposeToCatalog(n.version, summary, []byte(entry)) })
}

func (n *node) linkTo(other *node) (l *link, ownEnd int) {
	for _, l := range n.links {
		if end := slices.Index(l.ends[:], n); end >= 0 && l.ends[1-end] == other {
			return l, end
		}
	}
	panic("a node has no link to itself")
}

// close loses what is on its way, but for some that the other end has already read.
func (l *link) close() {
	for end, packets := range l.packets {
		l.packets[end] = packets[:l.ends[0].random.IntN(1+len(packets)*int(bit(l.told[end])))]
	}
	l.open, l.stalled = false, [2]bool{}
}

// step moves one end of the link on, and reports whether there was anything to do.
func (l *link) step(end int) bool {
	n, other := l.ends[end], l.ends[1-end]
	switch {
	case n.host == nil:
		return false
	case l.told[end] && len(l.packets[end]) > 0 && !l.stalled[end]:
		count := 1 + n.random.IntN(len(l.packets[end]))
		arrived := l.packets[end][:count]
		l.packets[end] = l.packets[end][count:]
		n.batch(func() {
			for _, packet := range arrived {
				n.host.Receive(other.seat.Node, packet)
			}
		})
	case l.told[end] != l.open:
		l.told[end] = l.open
		n.batch(func() { n.host.SetReachable(other.seat.Node, l.open) })
	case !l.open && !l.told[1-end] && !l.cut && other.host != nil:
		l.open, l.packets = true, [2][][]byte{}
	default:
		return false
	}
	return true
}

// step does one thing that the node has waiting, and reports whether there was any.
func (n *node) step() bool {
	switch {
	case n.host == nil:
		return false
	case n.disk.busy() && (len(n.box) == 0 || n.chance(30)):
		n.box = append(n.box, n.disk.finish(n.random)...)
	case len(n.box) > 0 || n.host.NextWakeup() != 0 && n.host.NextWakeup() <= n.now:
		n.batch(func() {})
	default:
		return n.learn()
	}
	return true
}

// learn brings the node's catalog up to date about one queue.
func (n *node) learn() bool {
	for _, q := range n.queues {
		l := mail.New(mail.Configure, q.id)
		switch known, has := n.known[q.id]; {
		case q.deleted && known != nil:
			l.Kind, l.Flags, n.known[q.id] = mail.Destroy, mail.Sync, nil
		case q.deleted || known == q.settings:
			continue
		case !has:
			l.Kind = mail.Create
			fallthrough
		default:
			l.Settings, n.known[q.id] = q.settings, q.settings
		}
		n.box = append(n.box, l)
		return true
	}
	if !n.host.informed && !n.uninformed {
		n.batch(func() { n.host.SetInformed(true) })
		return true
	}
	return false
}

// step moves one part of the world, chosen at random.
func (w *world) step() {
	if w.chance(50) {
		pick(w, w.nodes).step()
	} else {
		pick(w, w.links).step(w.random.IntN(2))
	}
}

// settle runs until nothing is left to do without the clock moving.
func (w *world) settle() {
	for rounds, moved := 0, true; moved; rounds++ {
		if moved = false; rounds > 100_000 {
			failf("the nodes never come to rest")
		}
		for _, n := range w.nodes {
			moved = n.step() || moved
		}
		for _, l := range w.links {
			moved = l.step(0) || moved
			moved = l.step(1) || moved
		}
	}
}

func (w *world) pass(milliseconds int64) {
	for end := w.now + milliseconds; w.now < end; w.now += tickInterval / 2 {
		w.settle()
	}
	w.settle()
}

// until lets up to two minutes pass.
func (w *world) until(what string, holds func() bool) {
	for deadline := w.now + 120_000; !holds(); w.pass(tickInterval) {
		if w.now > deadline {
			failf("waited in vain for %s\n%s", what, w.describe())
		}
	}
}

func (w *world) heal() {
	for _, l := range w.links {
		l.cut, l.stalled = false, [2]bool{}
	}
	for _, n := range w.nodes {
		if n.host == nil {
			n.start()
		}
		n.batch(func() { n.host.SetWilling(true) })
	}
}

func (w *world) isolate(n *node) {
	for _, l := range w.links {
		if slices.Contains(l.ends[:], n) {
			l.cut = true
			l.close()
		}
	}
}

func (w *world) leaderOf(id mail.QueueID) *node {
	for _, n := range w.nodes {
		if n.host != nil && n.host.groups[id] != nil && n.host.groups[id].tenure != nil {
			return n
		}
	}
	return nil
}

func (w *world) describe() (text string) {
	for _, n := range w.nodes {
		for i := 0; n.host != nil && i < len(n.host.groups); i++ {
			g := n.host.allGroups()[i]
			text += fmt.Sprintf("node %d queue %d %v: waiting %d, proxy of %d", n.seat.Node, g.id, g.settings.Placement, len(g.proxy.waiting), g.proxy.leader)
			if m := g.member; m != nil {
				text += fmt.Sprintf(", live %d, last %d, %v %v", m.state.live.Len(), m.lastIndex(), m.state.members, m.raft.Status())
			}
			text += "\n"
		}
	}
	return text
}
