package shard

import (
	"slices"
	"sync"

	"leveret.example/leveret/internal/catalog"
	"leveret.example/leveret/shard/replica"
)

// Placement is how connections and queues are spread over shards.
type Placement string

const (
	// Even gives a connection to the shard that has the fewest, and keeps a queue beside the
	// connection that declares it unless that shard has more than its share.
	Even Placement = ""
	// Near is Even, but a handful of connections share the first shard while it has time to spare.
	// They are likely to talk to each other, and a message that crosses shards wakes a second core.
	Near Placement = "near"
	// Apart keeps the last shard for queues alone, so that benchmarks can show the cost of crossing.
	Apart Placement = "apart"
	// byID lets the nodes of a cluster find a queue's shard with no lookup.
	byID Placement = "id"
)

const (
	// handful is small because a connection never moves, and an idle one may turn busy.
	handful = 4
	// queueSlack is how many more queues than the emptiest a shard may have and still get another.
	queueSlack = 2
)

// load is what placement asks of a shard's loop.
type load interface {
	Released() int64
	Loaded() bool
}

type placement struct {
	policy      Placement
	queueCounts []int // belongs to the catalog's goroutine

	placing sync.Mutex
	loops   []load
	placed  []int64 // connections since the start
}

func (p *placement) addShard(loop load) {
	p.loops, p.placed, p.queueCounts = append(p.loops, loop), append(p.placed, 0), append(p.queueCounts, 0)
}

func (p *placement) placeConnection() (chosen int) {
	p.placing.Lock()
	defer p.placing.Unlock()
	candidates := len(p.loops)
	if p.policy == Apart {
		candidates--
	} else if p.policy == Near && p.connections(0) < handful && !p.loops[0].Loaded() {
		candidates = 1
	}
	for index := range candidates {
		if p.connections(index) < p.connections(chosen) {
			chosen = index
		}
	}
	p.placed[chosen]++
	return chosen
}

func (p *placement) connections(index int) int64 { return p.placed[index] - p.loops[index].Released() }

// PlaceQueue chooses a new queue's shard.
func (p *placement) PlaceQueue(spec *catalog.QueueSpec, near int) int {
	if p.policy == byID {
		return replica.ShardOf(spec.ID, len(p.queueCounts))
	}
	if p.policy == Apart {
		return len(p.queueCounts) - 1
	}
	fewest := slices.Min(p.queueCounts)
	if near >= 0 && (spec.Owner != catalog.Owner{} || p.queueCounts[near] <= fewest+queueSlack) {
		return near
	}
	return slices.Index(p.queueCounts, fewest)
}
