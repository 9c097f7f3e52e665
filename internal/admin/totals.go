package admin

import (
	"cmp"
	"context"
)

// totals are those of a node, or of all that have answered.
type totals struct {
	VHosts                map[string]vhostTotals
	Messages              flow
	Connections, Channels int
	Churn                 map[string]counted
	Listeners             []object
}

type vhostTotals struct {
	Lengths   lengths
	Consumers int
	Messages  flow
}

// counted is a counter and its rate.
type counted struct {
	Count uint64
	details
}

func (c counted) plus(other counted) counted {
	return counted{c.Count + other.Count, c.details.plus(other.details)}
}

func (t vhostTotals) plus(other vhostTotals) vhostTotals {
	return vhostTotals{t.Lengths.plus(other.Lengths), t.Consumers + other.Consumers, t.Messages.plus(other.Messages)}
}

func addAll[Key comparable, Value any](sums, more map[Key]Value, plus func(Value, Value) Value) {
	for key, value := range more {
		sums[key] = plus(sums[key], value)
	}
}

var totalsQuestion = newQuestion("totals", func(s *server, ctx context.Context, withSamples bool) (*totals, error) {
	queues, err := s.sampleQueues(ctx)
	traffic, unread := s.sampleTraffic(ctx)
	if err = cmp.Or(err, unread); err != nil {
		return nil, err
	}
	now, before := &traffic.now.all, &traffic.before.all
	t := &totals{
		VHosts: map[string]vhostTotals{}, Messages: traffic.flow(now.Counts, before.Counts),
		Connections: now.Connections, Channels: now.Channels, Churn: churnOf(traffic), Listeners: s.listenerRows(),
	}
	for v := range s.Catalog.VHosts() {
		var length, earlier backlog
		queues.now.addVHost(&length, v)
		queues.before.addVHost(&earlier, v)
		t.VHosts[v.Name] = vhostTotals{queues.lengths(length, earlier, withSamples), length.consumers, traffic.flow(now.ByVHost[v], before.ByVHost[v])}
	}
	return t, nil
})

func churnOf(traffic sample[trafficReading]) map[string]counted {
	counts := func(t *trafficReading) map[string]uint64 {
		return map[string]uint64{
			"connection_created": t.all.ConnectionsOpened, "connection_closed": t.all.ConnectionsClosed(),
			"channel_created": t.all.ChannelsOpened, "channel_closed": t.all.ChannelsClosed(),
			"queue_created": t.queuesCreated, "queue_deleted": t.queuesDeleted,
		}
	}
	churn, before := map[string]counted{}, counts(traffic.before)
	for name, total := range counts(traffic.now) {
		churn[name] = counted{total, traffic.rate(total, before[name])}
	}
	return churn
}

func (s *server) totals(r *request) (*totals, error) {
	nodes, err := totalsQuestion.askAll(s, r, r.wantsSamples())
	if err != nil {
		return nil, err
	}
	sum := nodes[0]
	for _, t := range nodes[1:] {
		addAll(sum.VHosts, t.VHosts, vhostTotals.plus)
		delete(t.Churn, "queue_created") // every node counts every queue
		delete(t.Churn, "queue_deleted")
		addAll(sum.Churn, t.Churn, counted.plus)
		sum.Messages, sum.Listeners = sum.Messages.plus(t.Messages), append(sum.Listeners, t.Listeners...)
		sum.Connections, sum.Channels = sum.Connections+t.Connections, sum.Channels+t.Channels
	}
	return sum, nil
}
