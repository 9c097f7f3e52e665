package shard

import (
	"context"
	"time"

	"leveret.example/leveret/shard/client"
	"leveret.example/leveret/shard/queue"
)

// Traffic is a shard's running totals.
type Traffic struct {
	client.Totals
	Busy time.Duration
}

// Any goroutine but a shard's may call these. Each shard answers on its own loop, between two
// turns, which is why its counters need no lock. The results are by shard.

// Queues returns the figures of every queue.
func (g *Group) Queues(ctx context.Context) ([][]queue.Figures, error) {
	return onEach(ctx, g.shards, func(s *shard) []queue.Figures {
		if s.replicas != nil {
			return s.replicas.Figures()
		}
		return s.queues.Figures()
	})
}

// Clients returns the figures of every connection, channel and consumer.
func (g *Group) Clients(ctx context.Context) ([][]client.ConnectionFigures, error) {
	return onEach(ctx, g.shards, func(s *shard) []client.ConnectionFigures { return s.clients.Figures() })
}

// Traffic returns the totals, which include what closed connections did.
func (g *Group) Traffic(ctx context.Context) ([]Traffic, error) {
	return onEach(ctx, g.shards, func(s *shard) Traffic { return Traffic{s.clients.Totals(), s.loop.Busy()} })
}

// Unroutable returns the latest publishes that reached no queue.
func (g *Group) Unroutable(ctx context.Context) ([][]client.Unroutable, error) {
	return onEach(ctx, g.shards, func(s *shard) []client.Unroutable { return s.clients.Unroutable() })
}

// Ping fails unless every shard takes a turn in time.
func (g *Group) Ping(ctx context.Context, patience time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	_, err := onEach(ctx, g.shards, func(*shard) bool { return true })
	return err
}

// CloseConnections tells some clients 320, with a reason.
func (g *Group) CloseConnections(ctx context.Context, chosen client.Choice, reason string) error {
	_, err := onEach(ctx, g.shards, func(s *shard) bool {
		s.clients.CloseConnections(chosen, reason)
		return true
	})
	return err
}

func onEach[Result any](ctx context.Context, shards []*shard, task func(*shard) Result) ([]Result, error) {
	results, done := make([]Result, len(shards)), make(chan struct{}, len(shards))
	for i, s := range shards {
		s.loop.Do(func() {
			s.Work() // a client may already know of what these letters tell
			results[i] = task(s)
			done <- struct{}{}
		})
	}
	for range shards {
		select {
		case <-done:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return results, nil
}

// QueueChurn returns how many queues have been created and deleted since the start.
func (g *Group) QueueChurn() (created, deleted uint64) {
	return g.queuesCreated.Load(), g.queuesDeleted.Load()
}
