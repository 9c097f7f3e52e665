package admin

import (
	"cmp"
	"context"
	"slices"

	"leveret.example/leveret/internal/catalog"
	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/queue"
	"leveret.example/leveret/shard/replica"
	"leveret.example/leveret/shard/tally"
)

// queueFigures are what only the node that runs a queue knows.
type queueFigures struct {
	Shard     int `json:"shard"`
	Consumers int `json:"consumers"`
	lengths
	Stats *queueStats `json:"message_stats,omitempty"`
}

type queueReport struct {
	ID      mail.QueueID
	Node    mail.NodeID
	Figures queueFigures
	Active  consumerID
	Group   replica.Status
}

// consumerID names a consumer within the cluster.
type consumerID struct {
	Node mail.NodeID
	queue.ConsumerID
}

// queueChoice is the queues of some vhosts, or with Names, only those of them.
type queueChoice struct {
	VHosts, Names []string
	Samples       bool
}

func (s *server) chosenQueues(choice queueChoice) (queues []*catalog.Queue) {
	for _, name := range choice.VHosts {
		v := s.Catalog.VHost(name)
		if v == nil {
			continue
		} else if choice.Names == nil {
			queues = slices.AppendSeq(queues, v.Queues())
		}
		for _, name := range choice.Names {
			if q := v.Queue([]byte(name)); q != nil {
				queues = append(queues, q)
			}
		}
	}
	return queues
}

func (s *server) ledQueues(ctx context.Context, queues []*catalog.Queue) (map[mail.QueueID]replica.Status, error) {
	if s.Cluster == nil {
		return nil, nil
	}
	ids := make([]mail.QueueID, len(queues))
	for i, q := range queues {
		ids[i] = q.ID
	}
	return s.ledGroups(ctx, func(h *replica.Host) []replica.Status { return h.StatusesOf(ids) })
}

var queueQuestion = newQuestion("queues", func(s *server, ctx context.Context, choice queueChoice) ([]queueReport, error) {
	chosen := s.chosenQueues(choice)
	queues, err := s.sampleQueues(ctx)
	led, unread := s.ledQueues(ctx, chosen)
	if err = cmp.Or(err, unread); err != nil {
		return nil, err
	}
	reports := make([]queueReport, 0, min(len(chosen), len(queues.now.byID)))
	for _, q := range chosen {
		now, before := queues.now.byID[q.ID], queues.before.of(q.ID)
		group, leads := led[q.ID]
		if now == nil || q.Settings().Replicated() && !leads {
			continue
		}
		var length, earlier backlog
		length.add(now)
		earlier.add(before)
		figures := queueFigures{Shard: q.Shard, Consumers: now.Consumers, lengths: queues.lengths(length, earlier, choice.Samples)}
		if now.Counts != (tally.Counts{}) {
			figures.Stats = new(queues.messageStats(now.Counts, before.Counts).queueStats)
		}
		reports = append(reports, queueReport{q.ID, s.id, figures, consumerID{now.ActiveNode, now.Active}, group})
	}
	return reports, nil
})

// queueReports lacks the queues whose node has not answered. Of two that claim one, the later leader wins.
func (s *server) queueReports(r *request, choice queueChoice) (map[mail.QueueID]*queueReport, error) {
	nodes, err := queueQuestion.askAll(s, r, choice)
	byID := make(map[mail.QueueID]*queueReport, len(nodes)*len(nodes[0]))
	for _, reports := range nodes {
		for i := range reports {
			if rival := byID[reports[i].ID]; rival == nil || rival.Group.Term < reports[i].Group.Term {
				byID[reports[i].ID] = &reports[i]
			}
		}
	}
	return byID, err
}
