package catalog

import (
	"cmp"
	"maps"
	"slices"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/shard/mail"
)

const defaultReplicas = 3

// placed is the change that places a queue. A new queue's comes before the queue.
type placed struct {
	Queue     mail.QueueID
	Placement *mail.Placement
}

// layout is where a cluster's queues live.
type layout struct {
	node       mail.NodeID // this one; zero outside a cluster
	reaches    func(mail.NodeID) bool
	placements map[mail.QueueID]*mail.Placement
	shares
}

// shares counts the replicated queues that each node is home to, and has a replica of.
type shares struct{ homes, replicas map[mail.NodeID]int }

func (l *shares) count(placement *mail.Placement, sign int) {
	if placement == nil || len(placement.Replicas) == 0 {
		return
	}
	if l.homes == nil {
		l.homes, l.replicas = map[mail.NodeID]int{}, map[mail.NodeID]int{}
	}
	l.homes[placement.Home] += sign
	for _, node := range placement.Replicas {
		l.replicas[node] += sign
	}
}

func (l *layout) setPlacement(id mail.QueueID, placement *mail.Placement) {
	l.count(l.placements[id], -1)
	if l.count(placement, 1); placement == nil {
		delete(l.placements, id)
		return
	}
	if l.placements == nil {
		l.placements = map[mail.QueueID]*mail.Placement{}
	}
	l.placements[id] = placement
}

func (c *Catalog) applyPlacement(ch *placed) {
	c.setPlacement(ch.Queue, ch.Placement)
	if q := c.queues[ch.Queue]; q != nil {
		settings := *q.Settings()
		q.placement, settings.Placement = ch.Placement, ch.Placement
		q.settings.Store(&settings)
		c.observer.QueueChanged(q)
	}
}

// replicaCount reads RabbitMQ's ways of asking. A mirrored pair was meant to survive one node,
// which takes three of Raft.
func replicaCount(arguments, policy frame.Table) int {
	count := int64(defaultReplicas)
	params, _ := policy.Get("ha-params")
	switch mode, _ := policy.Get("ha-mode"); string(mode.Data) {
	case "all":
		count = MaxMembers
	case "exactly":
		count, _ = params.Int()
		count |= 1
	case "nodes":
		count = int64(len(slices.Collect(params.Elements()))) | 1
	}
	initial, _ := arguments.Get("x-quorum-initial-group-size")
	target, _ := policy.Get("target-group-size")
	for _, value := range []frame.Value{initial, target} {
		if n, given := value.Int(); given {
			count = n
		}
	}
	return int(min(max(count, 1), MaxMembers))
}

func (p *plan) placeQueue(v *VHost, spec *QueueSpec) {
	if p.node == 0 {
		return
	}
	if !spec.Durable {
		p.add(change{Placement: &placed{spec.ID, &mail.Placement{Home: p.node}}})
		return
	}
	draft := Destination{queue: &Queue{QueueSpec: *spec}}
	policy := draft.choosePolicies(v)
	locator, _ := sources{spec.Arguments, policy}.text("queue-leader-locator")
	p.place(spec.ID, replicaCount(spec.Arguments, policy), locator == "client-local")
}

// place gives a new queue the home that has the fewest, or this node if it is as good or is asked for.
func (p *plan) place(id mail.QueueID, count int, local bool) {
	if p.node == 0 {
		return
	}
	home := slices.MinFunc(p.Members(), func(a, b *Member) int {
		return cmp.Or(
			prefer(a, b, (*Member).holdsReplicas), prefer(a, b, p.isAvailable),
			prefer(a, b, func(m *Member) bool { return local && m.ID() == p.node }),
			cmp.Compare(p.homes[a.ID()], p.homes[b.ID()]),
			prefer(a, b, func(m *Member) bool { return m.ID() == p.node }),
		)
	}).ID()
	placement := &mail.Placement{Home: home, Replicas: p.fill([]mail.NodeID{home}, count, &p.shares)}
	for _, node := range placement.Replicas {
		placement.Founders = append(placement.Founders, mail.Seat{Node: node, Life: p.Member(node).Life})
	}
	p.add(change{Placement: &placed{id, placement}})
}

func (p *plan) isAvailable(m *Member) bool { return p.reaches(m.ID()) && !m.Draining }

// prefer orders a member that has a quality before one that lacks it.
func prefer(a, b *Member, has func(*Member) bool) int {
	switch first := has(a); {
	case first == has(b):
		return 0
	case first:
		return -1
	}
	return 1
}

// fill brings a list of replicas to a length, or as near as the cluster allows.
func (p *plan) fill(replicas []mail.NodeID, count int, by *shares) []mail.NodeID {
	others := slices.DeleteFunc(slices.Clone(p.Members()), func(m *Member) bool {
		return !m.holdsReplicas() || slices.Contains(replicas, m.ID())
	})
	slices.SortStableFunc(others, func(a, b *Member) int {
		return cmp.Or(prefer(a, b, p.isAvailable), cmp.Compare(by.replicas[a.ID()], by.replicas[b.ID()]))
	})
	for _, m := range others {
		replicas = append(replicas, m.ID())
	}
	return replicas[:min(count, len(replicas))]
}

// Spread gives every replicated queue as many replicas as it should have, on nodes that are staying,
// and evens out their homes. It moves no replica that may stay.
type Spread struct{}

func (*Spread) decide(p *plan) error {
	planned := shares{maps.Clone(p.homes), maps.Clone(p.replicas)}
	for _, id := range slices.Sorted(maps.Keys(p.queues)) {
		q := p.queues[id]
		old := q.placement
		if len(old.Replicas) == 0 {
			continue
		}
		planned.count(old, -1)
		staying := slices.DeleteFunc(slices.Clone(old.Replicas), func(node mail.NodeID) bool {
			m := p.Member(node)
			return m == nil || !m.holdsReplicas()
		})
		count := replicaCount(q.Arguments, q.Applied().Definition)
		if len(staying) > count {
			slices.SortStableFunc(staying, func(a, b mail.NodeID) int { return prefer(p.Member(a), p.Member(b), p.isAvailable) })
		}
		replicas := p.fill(staying, count, &planned)
		home := slices.MinFunc(replicas, func(a, b mail.NodeID) int { return cmp.Compare(planned.homes[a], planned.homes[b]) })
		if slices.Contains(replicas, old.Home) && planned.homes[old.Home] <= planned.homes[home] {
			home = old.Home
		}
		placement := &mail.Placement{Home: home, Replicas: replicas, Founders: old.Founders}
		if planned.count(placement, 1); home != old.Home || !slices.Equal(replicas, old.Replicas) {
			p.add(change{Placement: &placed{id, placement}})
		}
	}
	return nil
}
