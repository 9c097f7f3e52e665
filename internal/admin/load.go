package admin

import (
	"cmp"
	"math"
	"time"

	"leveret.example/leveret/shard"
	"leveret.example/leveret/shard/tally"
)

func init() {
	register("GET /api/leveret/shards", monitoring, (*server).listShards)
	register("GET /api/leveret/latency", monitoring, (*server).latency)
}

type shardRow struct {
	Shard       int          `json:"shard"`
	Load        float64      `json:"load"`
	BusySeconds float64      `json:"busy_seconds"`
	Connections int          `json:"connections"`
	Channels    int          `json:"channels"`
	Queues      int          `json:"queues"`
	Messages    uint64       `json:"messages"`
	Stats       messageStats `json:"message_stats"`
}

func (s *server) shardRows(queues *queueReading, traffic sample[trafficReading]) []shardRow {
	rows := make([]shardRow, len(traffic.now.shards))
	for i, now := range traffic.now.shards {
		var before shard.Traffic
		if traffic.before.shards != nil {
			before = traffic.before.shards[i]
		}
		load := min(1, (now.Busy-before.Busy).Seconds()/traffic.seconds())
		rows[i] = shardRow{
			Shard: i, Load: math.Round(load*1e4) / 1e4, BusySeconds: now.Busy.Seconds(), Connections: now.Connections, Channels: now.Channels,
			Stats: traffic.messageStats(now.Counts, before.Counts),
		}
	}
	for v := range s.Catalog.VHosts() {
		for q := range v.Queues() {
			if f := queues.byID[q.ID]; f != nil {
				rows[q.Shard].Queues++
				rows[q.Shard].Messages += f.Ready + f.Unacked
			}
		}
	}
	return rows
}

func (s *server) listShards(r *request) (any, error) {
	queues, err := s.sampleQueues(r.Context())
	traffic, unread := s.sampleTraffic(r.Context())
	if err = cmp.Or(err, unread); err != nil {
		return nil, err
	}
	return listOf(s.shardRows(queues.now, traffic)), nil
}

func (s *server) latency(r *request) (any, error) {
	traffic, err := s.sampleTraffic(r.Context())
	if err != nil {
		return nil, err
	}
	return object{
		"interval_ms":   traffic.end.Sub(traffic.start).Milliseconds(),
		"time_in_queue": percentiles(traffic.now.all.TimeInQueue.Since(&traffic.before.all.TimeInQueue)),
		"sync_time":     percentiles(traffic.now.syncTimes.Since(&traffic.before.syncTimes)),
	}, nil
}

func percentiles(times tally.Times) object {
	figures := object{"count": times.Count()}
	if times.Count() > 0 {
		for name, percent := range map[string]float64{"p50_ms": 50, "p90_ms": 90, "p99_ms": 99, "p999_ms": 99.9, "max_ms": 100} {
			figures[name] = float64(times.Percentile(percent)) / float64(time.Millisecond)
		}
	}
	return figures
}
