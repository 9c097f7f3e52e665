package replica

import (
	"flag"
	"fmt"
	"slices"
	"testing"

	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/message"
)

var (
	seeds     = flag.Uint64("seeds", 60, "how many simulations to run")
	firstSeed = flag.Uint64("first-seed", 0, "the seed of the first")
)

const simulationSteps = 6000

// simulation is a world with clients at work and faults at random.
type simulation struct {
	*world
	mayLoseData bool // one node's, once: a group survives no more
	tally       map[string]int
}

func (s *simulation) someNodes(count int) []*node {
	nodes := slices.Clone(s.nodes)
	s.random.Shuffle(len(nodes), func(i, j int) { nodes[i], nodes[j] = nodes[j], nodes[i] })
	return nodes[:count]
}

func (s *simulation) declareSome() {
	s.declare(s.someNodes(3), func(settings *mail.Settings) {
		switch s.random.IntN(5) {
		case 0:
			settings.Type = mail.Quorum
		case 1:
			settings.MaxPriority = 2
		case 2:
			settings.MaxLength, settings.Overflow = 15, mail.RejectPublish
		case 3:
			settings.SingleActiveConsumer = true
		}
	})
}

func (s *simulation) act() {
	n, q := pick(s.world, s.nodes), pick(s.world, s.queues)
	if n.host == nil || n.known[q.id] == nil {
		return
	}
	switch roll := s.random.IntN(100); {
	case roll < 40 && len(n.asked) < 20:
		n.publish(q, 1+s.random.IntN(6))
	case roll < 44:
		n.proposeToCatalog()
	case roll < 47:
		n.get(q)
	case roll < 50 && s.chance(30):
		if noAck := s.chance(30); noAck {
			n.consume(q, 0, true)
		} else {
			n.consume(q, s.random.IntN(8), false)
		}
	case len(n.consumers) == 0:
	case roll < 53:
		if c := pick(s.world, n.consumers); !c.cancelled && !c.halted {
			n.close(c)
		}
	default:
		c := pick(s.world, n.consumers)
		n.takeBack(c, pick(s.world, []mail.Kind{mail.Settle, mail.Settle, mail.Reject, mail.Requeue}), s.random.IntN(1+len(c.unacked)))
	}
}

func (s *simulation) harm() (what string) {
	n, l, q := pick(s.world, s.nodes), pick(s.world, s.links), pick(s.world, s.queues)
	if leader := s.leaderOf(q.id); leader != nil && s.chance(60) {
		n = leader
	}
	switch roll := s.random.IntN(20); {
	case n.host == nil || roll < 6:
		s.heal()
		return "heals"
	case roll < 9:
		if n.crash(); s.chance(50) {
			n.start()
		}
		return "crashes"
	case roll < 10:
		for _, n := range s.nodes {
			n.crash()
		}
		s.heal()
		return "power cuts"
	case roll < 12:
		s.isolate(n)
		return "partitions"
	case roll < 13:
		l.stalled[s.random.IntN(2)] = l.open
		return "one-way partitions"
	case roll < 15:
		l.cut = s.chance(30)
		l.close()
		return "broken links"
	case roll < 17:
		q.moveTo(s.someNodes(3))
		return "membership changes"
	case roll < 18:
		n.batch(func() { n.host.SetWilling(false) })
		return "drains"
	case roll < 19:
		s.crowdMemory(n)
		return "evictions"
	case s.mayLoseData:
		s.mayLoseData = false
		return s.loseData(n)
	}
	return ""
}

func (s *simulation) loseData(n *node) (what string) {
	if s.chance(30) {
		for _, r := range n.disk.recovered() {
			for some := range r.Live.Ranges(mail.LaneIDs(0)) {
				if !IsJournal(r.Queue) {
					n.disk.lost[r.Queue] = some.First
				}
			}
		}
		return "unreadable messages"
	}
	n.crash()
	if n.seat.Life++; s.chance(50) {
		n.disk = newModelStore()
	}
	n.start()
	return "lost disks"
}

// crowdMemory makes a node's queues let go of every body.
func (s *simulation) crowdMemory(n *node) {
	ballast := s.pool.Get(25 << 20)
	defer ballast.Release()
	n.batch(func() {})
	n.host.queues.Sweep()
}

func (s *simulation) run() {
	if s.mayLoseData = s.chance(75); s.mayLoseData {
		s.pass(1000) // until then only the founder has the catalog
	}
	for range 1 + s.random.IntN(3) {
		s.declareSome()
	}
	harmPer := 100 + s.random.IntN(500)
	for range simulationSteps {
		switch {
		case s.random.IntN(harmPer) == 0:
			s.tally[s.harm()]++
		case s.chance(12):
			s.act()
		case s.chance(4):
			s.now += s.random.Int64N(tickInterval)
		default:
			s.step()
		}
	}
	s.heal()
	s.drain()
	s.checkAtRest()
	for _, q := range s.queues {
		for _, m := range q.sent {
			s.tally["confirmed messages"] += int(bit(m.confirmed))
		}
	}
}

// drain acks everything, through the consumers that have lived so long and one new one.
func (w *world) drain() {
	w.pass(tickInterval)
	for _, q := range w.queues {
		n := pick(w, w.nodes)
		w.until("a leader", n.host.groups[q.id].proxy.attached)
		n.consume(q, 5, false)
	}
	w.until("the queues to drain", func() bool {
		drained := true
		for moved := true; moved; w.settle() {
			moved = false
			for _, n := range w.nodes {
				for _, c := range n.consumers {
					moved = moved || len(c.unacked) > 0
					n.takeBack(c, mail.Settle, len(c.unacked))
				}
				drained = drained && len(n.asked) == 0
			}
		}
		for _, q := range w.queues {
			leader := w.leaderOf(q.id)
			drained = drained && leader != nil && leader.host.groups[q.id].member.state.live.Len() == 0
		}
		return drained
	})
	for _, q := range w.queues {
		q.checkDrained()
	}
}

// checkAtRest expects every queue on its nodes and led from its home, no message on any disk, and no tick.
func (w *world) checkAtRest() {
	w.until("every node to fall idle", func() bool {
		return !slices.ContainsFunc(w.nodes, func(n *node) bool { return n.host.tickAt != 0 })
	})
	for _, n := range w.nodes {
		if n.version != uint64(len(w.catalog)) {
			failf("node %d is at version %d of %d\n%s", n.seat.Node, n.version, len(w.catalog), w.describe())
		}
		if h := n.host; h.unsaved|h.retained|h.unsynced|h.uncommitted.used|h.relayed.used != 0 || len(h.transfers)+len(h.fromStore) > 0 {
			failf("node %d still accounts for some bytes, or has work in hand", n.seat.Node)
		}
		for _, q := range w.queues {
			g, placement := n.host.groups[q.id], q.settings.Placement
			wanted := slices.Contains(placement.Replicas, n.seat.Node)
			if (g.member != nil) != wanted || (g.tenure != nil) != (placement.Home == n.seat.Node) ||
				wanted && len(g.member.state.members.GetVoters()) != len(placement.Replicas) {
				failf("queue %d is out of place on node %d\n%s", q.id, n.seat.Node, w.describe())
			}
		}
		for _, r := range n.disk.recovered() {
			if id, _ := r.Queue.Split(); id != CatalogID && r.Live.Len() > bit(IsJournal(r.Queue)) {
				failf("node %d keeps %d records of %x\n%s", n.seat.Node, r.Live.Len(), r.Queue, w.describe())
			}
		}
	}
}

// attempt returns the fault that a test's world comes to, if any.
func attempt(test func()) (found fault) {
	defer func() {
		if r := recover(); r != nil {
			var known bool
			if found, known = r.(fault); !known {
				panic(r)
			}
		}
	}()
	test()
	return ""
}

func newSimulation(seed uint64, pool *message.Pool, tally map[string]int) *simulation {
	return &simulation{world: newWorld(seed, pool, 3+int(seed%3)), tally: tally}
}

func TestSimulation(t *testing.T) {
	tally := map[string]int{}
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			if found := attempt(newSimulation(seed, new(message.Pool), tally).run); found != "" {
				t.Fatal(found)
			}
		})
	}
	delete(tally, "")
	t.Log(tally)
}

func TestSimulationNoticesDisksThatDoNotSync(t *testing.T) {
	for seed := range uint64(200) {
		s := newSimulation(seed, new(message.Pool), map[string]int{})
		for _, n := range s.nodes {
			n.disk.lying = true
		}
		if attempt(s.run) != "" {
			return
		}
	}
	t.Fatal("no promise was broken")
}
