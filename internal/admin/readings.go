package admin

import (
	"context"
	"slices"

	"leveret.example/leveret/internal/catalog"
	"leveret.example/leveret/shard"
	"leveret.example/leveret/shard/client"
	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/queue"
	"leveret.example/leveret/shard/tally"
)

// The shards are read in three parts, so that a request costs them only what it needs.
type samplers struct {
	queues  sampler[queueReading]
	clients sampler[clientReading]
	traffic sampler[trafficReading]
}

// backlog sums up some queues.
type backlog struct {
	queues, consumers int
	ready, unacked    uint64
}

func (b *backlog) add(f *queue.Figures) {
	b.queues, b.consumers, b.ready, b.unacked = b.queues+1, b.consumers+f.Consumers, b.ready+f.Ready, b.unacked+f.Unacked
}

func (b backlog) messages() uint64 { return b.ready + b.unacked }

type queueReading struct {
	byID map[mail.QueueID]*queue.Figures
}

var noFigures queue.Figures

// of gives zeros for a queue that was declared after the reading, or runs on another node.
func (q *queueReading) of(id mail.QueueID) *queue.Figures {
	if f := q.byID[id]; f != nil {
		return f
	}
	return &noFigures
}

// addVHost adds the queues that run on this node.
func (q *queueReading) addVHost(sum *backlog, v *catalog.VHost) {
	for one := range v.Queues() {
		if f := q.byID[one.ID]; f != nil {
			sum.add(f)
		}
	}
}

func (s *server) sampleQueues(ctx context.Context) (sample[queueReading], error) {
	return s.samplers.queues.take(ctx, s.started, func(ctx context.Context) (*queueReading, error) {
		shards, err := s.Shards.Queues(ctx)
		count := 0
		for _, queues := range shards {
			count += len(queues)
		}
		reading := &queueReading{make(map[mail.QueueID]*queue.Figures, count)}
		for _, queues := range shards {
			for i := range queues {
				reading.byID[queues[i].ID] = &queues[i]
			}
		}
		return reading, err
	})
}

type clientReading struct {
	connections []client.ConnectionFigures // oldest first
	byID        map[mail.Address]*client.ConnectionFigures
	counts      map[mail.Address]tally.Counts // by channel
}

func (s *server) sampleClients(ctx context.Context) (sample[clientReading], error) {
	return s.samplers.clients.take(ctx, s.started, func(ctx context.Context) (*clientReading, error) {
		shards, err := s.Shards.Clients(ctx)
		reading := &clientReading{slices.Concat(shards...), map[mail.Address]*client.ConnectionFigures{}, map[mail.Address]tally.Counts{}}
		slices.SortFunc(reading.connections, olderFirst)
		for i := range reading.connections {
			c := &reading.connections[i]
			reading.byID[c.ID] = c
			slices.SortFunc(c.Channels, func(a, b client.ChannelFigures) int { return int(a.Number) - int(b.Number) })
			for _, ch := range c.Channels {
				reading.counts[ch.ID] = ch.Counts
			}
		}
		return reading, err
	})
}

type trafficReading struct {
	shards                       []shard.Traffic
	all                          client.Totals
	queuesCreated, queuesDeleted uint64
	syncTimes                    tally.Times
}

func (s *server) sampleTraffic(ctx context.Context) (sample[trafficReading], error) {
	return s.samplers.traffic.take(ctx, s.started, func(ctx context.Context) (*trafficReading, error) {
		shards, err := s.Shards.Traffic(ctx)
		reading := &trafficReading{shards: shards, syncTimes: s.SyncTimes.Clone()}
		reading.queuesCreated, reading.queuesDeleted = s.Shards.QueueChurn()
		for i := range shards {
			reading.all.Add(&shards[i].Totals)
		}
		return reading, err
	})
}
