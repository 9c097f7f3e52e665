package admin

import (
	"cmp"
	"strconv"
	"time"

	"leveret.example/leveret/shard/queue"
	"leveret.example/leveret/shard/tally"
)

func init() {
	register("GET /metrics", monitoring, func(s *server, r *request) (any, error) { return s.scrape(r, false) })
	register("GET /metrics/per-object", monitoring, func(s *server, r *request) (any, error) { return s.scrape(r, true) })
}

// moreMetrics add their families to every scrape. A file appends to it from its init.
var moreMetrics []func(*server, *exposition)

var (
	waitBounds = durations(time.Millisecond, 1, 2, 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 10_000, 60_000, 600_000, 3_600_000)
	syncBounds = durations(time.Microsecond, 100, 250, 500, 1000, 2500, 5000, 10_000, 25_000, 50_000, 100_000, 250_000, 1_000_000)
)

func durations(unit time.Duration, counts ...time.Duration) []time.Duration {
	for i := range counts {
		counts[i] *= unit
	}
	return counts
}

// eventMetrics name the count of some events, for the node and for a queue.
var eventMetrics = []struct {
	global, ofQueue, help string
	events                []tally.Event
}{
	{"received", "messages_published", "Messages published", []tally.Event{tally.Published}},
	{"confirmed", "", "Publishes confirmed or refused", []tally.Event{tally.Confirmed}},
	{"unroutable_returned", "", "Mandatory messages that reached no queue", []tally.Event{tally.Returned}},
	{"unroutable_dropped", "", "Other messages that reached no queue", []tally.Event{tally.Dropped}},
	{"delivered", "", "Messages delivered in any way", tally.Deliveries},
	{"delivered_consume_manual_ack", "messages_delivered_ack", "Deliveries to consumers that ack", []tally.Event{tally.Delivered}},
	{"delivered_consume_auto_ack", "messages_delivered", "Deliveries to consumers that do not ack", []tally.Event{tally.DeliveredNoAck}},
	{"delivered_get_manual_ack", "get_ack", "Messages got, to be acked", []tally.Event{tally.Got}},
	{"delivered_get_auto_ack", "get", "Messages got without an ack", []tally.Event{tally.GotNoAck}},
	{"get_empty", "get_empty", "Gets that found no message", []tally.Event{tally.GotNothing}},
	{"redelivered", "messages_redelivered", "Deliveries marked as redelivered", []tally.Event{tally.Redelivered}},
	{"acknowledged", "messages_acked", "Deliveries acked", []tally.Event{tally.Acked}},
}

func (s *server) scrape(r *request, perQueue bool) (any, error) {
	queues, err := s.sampleQueues(r.Context())
	traffic, unread := s.sampleTraffic(r.Context())
	if err = cmp.Or(err, unread); err != nil {
		return nil, err
	}
	e := new(exposition)
	s.exposeNode(e)
	exposeTraffic(e, traffic.now)
	exposeShards(e, s.shardRows(queues.now, traffic))
	s.exposeQueues(e, queues.now, perQueue)
	for _, expose := range moreMetrics {
		expose(s, e)
	}
	if s.Cluster != nil {
		err = s.exposeCluster(r.Context(), e, perQueue)
	}
	return e, err
}

func (s *server) exposeNode(e *exposition) {
	e.family("rabbitmq_build_info", gauge, "The release that the broker follows, and its own").
		sample(1, "rabbitmq_version", s.RabbitMQVersion, "product_name", "Leveret", "product_version", s.Version)
	e.family("rabbitmq_identity_info", gauge, "The node and its cluster").sample(1, "rabbitmq_node", s.Name, "rabbitmq_cluster", s.clusterName())
	e.family("leveret_uptime_seconds", gauge, "Time since the start").sample(time.Since(s.started).Seconds())
	levels := s.Alarms.Status()
	e.family("rabbitmq_alarms_memory_used_watermark", gauge, "1 during a memory alarm").sample(oneIf(levels.MemoryAlarm))
	e.family("rabbitmq_alarms_free_disk_space_watermark", gauge, "1 during a disk alarm").sample(oneIf(levels.DiskAlarm))
	e.family("rabbitmq_resident_memory_limit_bytes", gauge, "The memory watermark").sample(float64(levels.MemoryLimit))
	e.family("rabbitmq_disk_space_available_limit_bytes", gauge, "The free disk watermark").sample(float64(levels.DiskReserve))
	if levels.FreeDisk != nil {
		e.family("rabbitmq_disk_space_available_bytes", gauge, "Free space for the data folder").sample(float64(*levels.FreeDisk))
	}
	if p, err := readProcess(); err == nil {
		e.family("rabbitmq_process_resident_memory_bytes", gauge, "Resident memory").sample(float64(p.residentBytes))
		e.family("rabbitmq_process_open_fds", gauge, "Open file descriptors").sample(float64(p.openFiles))
		e.family("rabbitmq_process_max_fds", gauge, "The limit on file descriptors").sample(float64(p.maxFiles))
		e.family("process_cpu_seconds_total", counter, "Processor time used").sample(p.cpuSeconds)
	}
}

func exposeTraffic(e *exposition, t *trafficReading) {
	all := &t.all
	e.family("rabbitmq_connections", gauge, "Open connections").sample(float64(all.Connections))
	e.family("rabbitmq_channels", gauge, "Open channels").sample(float64(all.Channels))
	e.family("rabbitmq_connections_opened_total", counter, "Connections opened").sample(float64(all.ConnectionsOpened))
	e.family("rabbitmq_connections_closed_total", counter, "Connections closed").sample(float64(all.ConnectionsClosed()))
	e.family("rabbitmq_channels_opened_total", counter, "Channels opened").sample(float64(all.ChannelsOpened))
	e.family("rabbitmq_channels_closed_total", counter, "Channels closed").sample(float64(all.ChannelsClosed()))
	e.family("rabbitmq_queues_created_total", counter, "Queues created or recovered").sample(float64(t.queuesCreated))
	e.family("rabbitmq_queues_deleted_total", counter, "Queues deleted").sample(float64(t.queuesDeleted))
	e.family("rabbitmq_connection_incoming_bytes_total", counter, "Bytes read from clients").sample(float64(all.BytesIn))
	e.family("rabbitmq_connection_outgoing_bytes_total", counter, "Bytes written to clients").sample(float64(all.BytesOut))
	for _, m := range eventMetrics {
		e.family("rabbitmq_global_messages_"+m.global+"_total", counter, m.help).sample(float64(all.Counts.Sum(m.events...)), "protocol", "amqp091")
	}
	e.histogram("leveret_time_in_queue_seconds", "Time from publish to delivery", &all.TimeInQueue, waitBounds)
	e.histogram("leveret_sync_seconds", "Time to write and sync one batch of the log", &t.syncTimes, syncBounds)
}

func exposeShards(e *exposition, shards []shardRow) {
	each := func(name, kind, help string, value func(*shardRow) float64) {
		e.family("leveret_shard_"+name, kind, help)
		for i := range shards {
			e.sample(value(&shards[i]), "shard", strconv.Itoa(i))
		}
	}
	each("busy_seconds_total", counter, "Time in which the shard had work", func(r *shardRow) float64 { return r.BusySeconds })
	each("connections", gauge, "The shard's connections", func(r *shardRow) float64 { return float64(r.Connections) })
	each("queues", gauge, "The shard's queues", func(r *shardRow) float64 { return float64(r.Queues) })
	each("messages", gauge, "Messages in the shard's queues", func(r *shardRow) float64 { return float64(r.Messages) })
	each("messages_received_total", counter, "Messages that its connections published", func(r *shardRow) float64 { return float64(r.Stats.Publish) })
	each("messages_delivered_total", counter, "Messages that its connections got", func(r *shardRow) float64 { return float64(r.Stats.DeliverGet) })
}

// exposeQueues gives the sum of the queues that run on this node, or a series for each.
func (s *server) exposeQueues(e *exposition, queues *queueReading, perQueue bool) {
	type series struct {
		figures *queue.Figures
		labels  []string
	}
	var (
		total backlog
		all   []series
	)
	for v := range s.Catalog.VHosts() {
		queues.addVHost(&total, v)
		if perQueue {
			for q := range v.Queues() {
				if f := queues.byID[q.ID]; f != nil {
					all = append(all, series{f, []string{"vhost", v.Name, "queue", q.Name}})
				}
			}
		}
	}
	if !perQueue {
		all = []series{{figures: &queue.Figures{Ready: total.ready, Unacked: total.unacked, Consumers: total.consumers}}}
	}
	e.family("rabbitmq_queues", gauge, "Queues").sample(float64(total.queues))
	e.family("rabbitmq_consumers", gauge, "Consumers").sample(float64(total.consumers))
	each := func(name, kind, help string, value func(*queue.Figures) uint64) {
		e.family("rabbitmq_queue_"+name, kind, help)
		for _, one := range all {
			e.sample(float64(value(one.figures)), one.labels...)
		}
	}
	each("messages", gauge, "Messages ready or unacked", func(f *queue.Figures) uint64 { return f.Ready + f.Unacked })
	each("messages_ready", gauge, "Messages ready", func(f *queue.Figures) uint64 { return f.Ready })
	each("messages_unacked", gauge, "Messages delivered and not yet acked", func(f *queue.Figures) uint64 { return f.Unacked })
	each("consumers", gauge, "Consumers", func(f *queue.Figures) uint64 { return uint64(f.Consumers) })
	for _, m := range eventMetrics {
		if perQueue && m.ofQueue != "" {
			each(m.ofQueue+"_total", counter, m.help, func(f *queue.Figures) uint64 { return f.Counts.Sum(m.events...) })
		}
	}
}
