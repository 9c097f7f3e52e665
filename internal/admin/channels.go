package admin

import (
	"fmt"
	"slices"
	"strings"

	"leveret.example/leveret/shard/client"
)

func init() {
	register("GET /api/channels", management, (*server).listChannels)
	register("GET /api/vhosts/{vhost}/channels", observer, (*server).listChannels)
	register("GET /api/connections/{connection}/channels", management, (*server).listChannels)
	register("GET /api/channels/{channel}", management, (*server).getChannel)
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

func (s *server) channelRows(c *client.ConnectionFigures, clients sample[clientReading]) (rows []channelRow) {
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
	return rows
}

func (s *server) listChannels(r *request) (any, error) {
	chosen, err := s.chosenConnections(r, connectionChoice{WithChannels: true}, r.monitors())
	var rows []channelRow
	for _, c := range chosen {
		rows = append(rows, c.ChannelRows...)
	}
	return listOf(rows), err
}

func (s *server) getChannel(r *request) (any, error) {
	name := r.PathValue("channel")
	end := strings.LastIndex(name, " (")
	if end < 1 {
		return nil, errNotFound
	}
	chosen, err := s.chosenConnections(r, connectionChoice{Name: name[:end], WithChannels: true}, r.monitors())
	if err != nil {
		return nil, err
	}
	rows := chosen[0].ChannelRows
	i := slices.IndexFunc(rows, func(row channelRow) bool { return row.Name == name })
	if i < 0 {
		return nil, errNotFound
	}
	consumers, err := s.consumerRows(r, consumerChoice{VHosts: []string{rows[i].VHost}, Channel: name})
	return channelDetail{rows[i], consumers}, err
}
