package admin

import (
	"cmp"
	"context"
	"slices"

	"leveret.example/leveret/internal/definitions"
	"leveret.example/leveret/shard/client"
	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/queue"
)

func init() {
	register("GET /api/consumers", management, (*server).listConsumers)
	register("GET /api/consumers/{vhost}", observer, (*server).listConsumers)
}

// singleActive is the status of the one consumer that a queue with a single active consumer delivers to.
const singleActive = "single_active"

type consumerRow struct {
	Tag   string `json:"consumer_tag"`
	Queue struct {
		Name  string       `json:"name"`
		VHost string       `json:"vhost"`
		ID    mail.QueueID `json:"-" cbor:"id"`
	} `json:"queue"`
	Channel     consumerChannel   `json:"channel_details"`
	Arguments   definitions.Table `json:"arguments"`
	AckRequired bool              `json:"ack_required"`
	Exclusive   bool              `json:"exclusive"`
	Prefetch    uint16            `json:"prefetch_count"`
	Active      bool              `json:"active"`
	Status      string            `json:"activity_status"`
	ID          consumerID        `json:"-" cbor:"id"`
}

type consumerChannel struct {
	peerDetails
	Connection string `json:"connection_name"`
	Number     uint16 `json:"number"`
	Node       string `json:"node"`
	User       string `json:"user"`
}

// consumerChoice is the consumers in some vhosts, and if they are given, of one queue or channel.
type consumerChoice struct {
	VHosts  []string
	Queue   mail.QueueID
	Channel string
}

var consumerQuestion = newQuestion("consumers", func(s *server, ctx context.Context, choice consumerChoice) (rows []consumerRow, err error) {
	clients, err := s.sampleClients(ctx)
	if err != nil {
		return nil, err
	}
	for _, c := range clients.now.connections {
		if !slices.Contains(choice.VHosts, c.VHost.Name) {
			continue
		}
		for _, ch := range c.Channels {
			if choice.Channel != "" && choice.Channel != channelName(s.connectionName(c.Identity), ch.Number) {
				continue
			}
			for i := range ch.Consumers {
				if choice.Queue == 0 || choice.Queue == ch.Consumers[i].Queue.ID {
					rows = append(rows, s.consumerRow(c.Identity, ch.Number, &ch.Consumers[i]))
				}
			}
		}
	}
	return rows, nil
})

// consumerRow takes every consumer for active, since only the queue's node knows better.
func (s *server) consumerRow(owner *client.Identity, channel uint16, c *client.ConsumerFigures) consumerRow {
	peer := s.peerDetails(owner)
	row := consumerRow{
		Tag: string(c.Tag), Channel: consumerChannel{peer, peer.Name, channel, s.Name, owner.User},
		Arguments: definitions.Table(c.Arguments), AckRequired: !c.NoAck, Exclusive: c.Exclusive, Prefetch: c.Prefetch,
		Active: true, Status: "up", ID: consumerID{s.id, queue.ConsumerID{Shard: owner.ID.Shard, ID: c.ID}},
	}
	row.Queue.Name, row.Queue.VHost, row.Queue.ID, row.Channel.Name = c.Queue.Name, c.Queue.VHost, c.Queue.ID, channelName(peer.Name, channel)
	if c.Queue.Settings().SingleActiveConsumer {
		row.Status = singleActive
	}
	return row
}

func (s *server) consumerRows(r *request, choice consumerChoice) ([]consumerRow, error) {
	nodes, err := consumerQuestion.askAll(s, r, choice)
	if err != nil {
		return nil, err
	}
	rows := append([]consumerRow{}, slices.Concat(nodes...)...)
	slices.SortStableFunc(rows, func(a, b consumerRow) int {
		return cmp.Or(cmp.Compare(a.Queue.VHost, b.Queue.VHost), cmp.Compare(a.Queue.Name, b.Queue.Name), cmp.Compare(a.Tag, b.Tag),
			cmp.Compare(a.Channel.Node, b.Channel.Node))
	})
	return rows, s.markWaiting(r, rows)
}

// markWaiting finds the consumers that stand by for a single active one.
func (s *server) markWaiting(r *request, rows []consumerRow) error {
	var choice queueChoice
	for _, row := range rows {
		if row.Status == singleActive {
			choice.VHosts, choice.Names = append(choice.VHosts, row.Queue.VHost), append(choice.Names, row.Queue.Name)
		}
	}
	if choice.Names == nil {
		return nil
	}
	choice.VHosts, choice.Names = slices.Compact(choice.VHosts), slices.Compact(choice.Names)
	queues, err := s.queueReports(r, choice)
	for i := range rows {
		if row, q := &rows[i], queues[rows[i].Queue.ID]; row.Status == singleActive && (q == nil || q.Active != row.ID) {
			row.Active, row.Status = false, "waiting"
		}
	}
	return err
}

func (s *server) listConsumers(r *request) (any, error) {
	rows, err := s.consumerRows(r, consumerChoice{VHosts: namesOf(s.visibleVHosts(r))})
	return listOf(rows), err
}
