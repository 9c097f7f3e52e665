package admin

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"leveret.example/leveret/internal/definitions"
	"leveret.example/leveret/shard/client"
	"leveret.example/leveret/shard/queue"
)

func init() {
	register("GET /api/channels", management, (*server).listChannels)
	register("GET /api/vhosts/{vhost}/channels", observer, (*server).listChannels)
	register("GET /api/connections/{connection}/channels", management, (*server).listChannels)
	register("GET /api/channels/{channel}", management, (*server).getChannel)
	register("GET /api/consumers", management, (*server).listConsumers)
	register("GET /api/consumers/{vhost}", observer, (*server).listConsumers)
}

type channelRow struct {
	Name            string       `json:"name"`
	Number          uint16       `json:"number"`
	Node            string       `json:"node"`
	User            string       `json:"user"`
	VHost           string       `json:"vhost"`
	State           string       `json:"state"`
	Connection      peerDetails  `json:"connection_details"`
	Confirms        bool         `json:"confirm"`
	Transactional   bool         `json:"transactional"`
	Consumers       int          `json:"consumer_count"`
	Prefetch        uint64       `json:"prefetch_count"`
	SharedPrefetch  uint64       `json:"global_prefetch_count"`
	Unacked         uint64       `json:"messages_unacknowledged"`
	Unconfirmed     uint64       `json:"messages_unconfirmed"`
	Uncommitted     uint64       `json:"messages_uncommitted"`
	UncommittedAcks uint64       `json:"acks_uncommitted"`
	Stats           messageStats `json:"message_stats"`
}

type channelDetail struct {
	channelRow
	ConsumerDetails []consumerRow `json:"consumer_details"`
}

func channelName(connection string, number uint16) string {
	return fmt.Sprintf("%s (%d)", connection, number)
}

func (s *server) channelRows(connections []client.ConnectionFigures, clients sample[clientReading]) (rows []channelRow) {
	for _, c := range connections {
		peer := s.peerDetails(c.Identity)
		for _, ch := range c.Channels {
			rows = append(rows, channelRow{
				Name: channelName(peer.Name, ch.Number), Number: ch.Number, Node: s.Name, User: c.User, VHost: c.VHost.Name,
				State: "running", Connection: peer, Confirms: ch.Confirms, Transactional: ch.Transactional,
				Consumers: len(ch.Consumers), Prefetch: ch.Prefetch, SharedPrefetch: ch.SharedPrefetch,
				Unacked: ch.Unacked, Unconfirmed: ch.Unconfirmed, Uncommitted: ch.Uncommitted, UncommittedAcks: ch.UncommittedAcks,
				Stats: clients.messageStats(ch.Counts, clients.before.counts[ch.ID]),
			})
		}
	}
	return rows
}

func (s *server) listChannels(r *request) (any, error) {
	chosen, clients, err := s.chosenConnections(r, r.PathValue("connection"), r.monitors())
	return listOf(s.channelRows(chosen, clients)), err
}

func (s *server) getChannel(r *request) (any, error) {
	name := r.PathValue("channel")
	end := strings.LastIndex(name, " (")
	if end < 1 {
		return nil, errNotFound
	}
	chosen, clients, err := s.chosenConnections(r, name[:end], r.monitors())
	if err != nil {
		return nil, err
	}
	rows := s.channelRows(chosen, clients)
	i := slices.IndexFunc(rows, func(row channelRow) bool { return row.Name == name })
	if i < 0 {
		return nil, errNotFound
	}
	queues, err := s.sampleQueues(r)
	if err != nil {
		return nil, err
	}
	return channelDetail{rows[i], s.consumerRows(chosen, queues.now, func(c place) bool { return c.channel.Number == rows[i].Number })}, nil
}

// singleActive is the status of the one consumer that a queue with a single active consumer delivers to.
const singleActive = "single_active"

type consumerRow struct {
	Tag   string `json:"consumer_tag"`
	Queue struct {
		Name  string `json:"name"`
		VHost string `json:"vhost"`
	} `json:"queue"`
	Channel     consumerChannel   `json:"channel_details"`
	Arguments   definitions.Table `json:"arguments"`
	AckRequired bool              `json:"ack_required"`
	Exclusive   bool              `json:"exclusive"`
	Prefetch    uint16            `json:"prefetch_count"`
	Active      bool              `json:"active"`
	Status      string            `json:"activity_status"`
}

type consumerChannel struct {
	peerDetails
	Connection string `json:"connection_name"`
	Number     uint16 `json:"number"`
	Node       string `json:"node"`
	User       string `json:"user"`
}

// place is a consumer with its channel.
type place struct {
	channel  *client.ChannelFigures
	consumer *client.ConsumerFigures
}

func (s *server) consumerRows(connections []client.ConnectionFigures, queues *queueReading, wanted func(place) bool) []consumerRow {
	rows := []consumerRow{}
	for _, c := range connections {
		for i := range c.Channels {
			ch := &c.Channels[i]
			for j := range ch.Consumers {
				if at := (place{ch, &ch.Consumers[j]}); wanted(at) {
					rows = append(rows, s.consumerRow(c.Identity, at, queues))
				}
			}
		}
	}
	slices.SortStableFunc(rows, func(a, b consumerRow) int {
		return cmp.Or(cmp.Compare(a.Queue.VHost, b.Queue.VHost), cmp.Compare(a.Queue.Name, b.Queue.Name), cmp.Compare(a.Tag, b.Tag))
	})
	return rows
}

func (s *server) consumerRow(owner *client.Identity, at place, queues *queueReading) consumerRow {
	c, peer := at.consumer, s.peerDetails(owner)
	row := consumerRow{
		Tag: string(c.Tag), Channel: consumerChannel{peer, peer.Name, at.channel.Number, s.Name, owner.User},
		Arguments: definitions.Table(c.Arguments), AckRequired: !c.NoAck, Exclusive: c.Exclusive, Prefetch: c.Prefetch,
		Active: true, Status: "up",
	}
	row.Queue.Name, row.Queue.VHost, row.Channel.Name = c.Queue.Name, c.Queue.VHost, channelName(peer.Name, at.channel.Number)
	if c.Queue.Settings().SingleActiveConsumer {
		row.Status = singleActive
		if queues.of(c.Queue.ID).Active != (queue.ConsumerID{Shard: owner.ID.Shard, ID: c.ID}) {
			row.Active, row.Status = false, "waiting"
		}
	}
	return row
}

func (s *server) listConsumers(r *request) (any, error) {
	clients, err := s.sampleClients(r)
	queues, unread := s.sampleQueues(r)
	if err = cmp.Or(err, unread); err != nil {
		return nil, err
	}
	visible := map[string]bool{}
	for v := range s.visibleVHosts(r) {
		visible[v.Name] = true
	}
	return listOf(s.consumerRows(clients.now.connections, queues.now, func(c place) bool { return visible[c.consumer.Queue.VHost] })), nil
}
