package shard

import (
	"slices"
	"sync/atomic"

	"leveret.example/leveret/internal/catalog"
	"leveret.example/leveret/shard/replica"
)

// Placement is how connections and queues are spread over shards.
type Placement string

const (
	// Near deals connections out in turn, and keeps a queue beside the connection that declares it
	// unless that shard has more than its share.
	Near Placement = "near"
	// Apart keeps the last shard for queues alone, so that benchmarks can show the cost of crossing.
	Apart Placement = "apart"
	// byID lets the nodes of a cluster find a queue's shard with no lookup.
	byID Placement = "id"
)

// queueSlack is how many more queues than the emptiest a shard may have and still get another.
const queueSlack = 2

type placement struct {
	policy      Placement
	accepted    atomic.Int64
	queueCounts []int // belongs to the catalog's goroutine
}

func (p *placement) placeConnection() int {
	shards := len(p.queueCounts)
	if p.policy == Apart {
		shards = max(1, shards-1)
	}
	return int(p.accepted.Add(1)-1) % shards
}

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
