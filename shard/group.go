package shard

import (
	"context"
	"errors"
	"runtime/pprof"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"leveret.example/leveret/internal/catalog"
	"leveret.example/leveret/netpoll"
	"leveret.example/leveret/shard/client"
	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/queue"
	"leveret.example/leveret/shard/replica"
	"leveret.example/leveret/shard/store"
)

const (
	// drainPatience bounds a stop when a failing disk keeps publishes from being taken.
	drainPatience = 5 * time.Second
	deleteRetry   = 500 * time.Millisecond
)

// Group is a node's shards, and the way between them, the store and the catalog.
type Group struct {
	env     *client.Environment
	store   *store.Store
	shards  []*shard
	running sync.WaitGroup
	placement
	activity

	queuesCreated, queuesDeleted atomic.Uint64
}

// NewGroup returns shards that are not running yet. The environment must be complete by Start.
func NewGroup(count int, policy Placement, env *client.Environment) (*Group, error) {
	env.Pool.Shards = count
	g := &Group{env: env, placement: placement{policy: policy}}
	for index := range count {
		s := &shard{group: g, queues: queue.NewHost(index, g, env.Pool)}
		s.keeper = s.queues
		var err error
		if s.loop, err = netpoll.NewLoop(s); err != nil {
			return nil, errors.Join(err, g.Close())
		}
		s.timer = s.loop.NewTimer(s.onTimer)
		s.clients = client.NewHost(env, index, s.loop, g)
		g.shards = append(g.shards, s)
		g.addShard(s.loop)
	}
	return g, nil
}

// Start runs the shards, once each queue in the catalog has been given what the store recovered for it.
func (g *Group) Start(messages *store.Store, recovered []store.Recovered) {
	g.store = messages
	for _, s := range g.shards {
		s.handleBatch() // creates the queues
	}
	for _, r := range recovered {
		g.restore(r)
	}
	for index, s := range g.shards {
		g.running.Go(func() {
			s.loop.Do(s.handleBatch) // the restored queues may have work
			pprof.SetGoroutineLabels(pprof.WithLabels(context.Background(), pprof.Labels("shard", strconv.Itoa(index))))
			if err := s.loop.Run(); err != nil {
				panic(err) // a shard's queues would be unreachable
			}
		})
	}
}

func (g *Group) restore(r store.Recovered) {
	if g.clustered() {
		g.shards[replica.ShardOf(r.Queue, len(g.shards))].replicas.Restore(r)
		return
	}
	for _, s := range g.shards {
		if s.queues.Restore(r.Queue, r.Live, r.Next, r.DeliveredBelow) {
			return
		}
	}
	g.Store(mail.New(mail.Drop, r.Queue))
}

// Serve gives a new connection to a shard. Any goroutine may call it.
func (g *Group) Serve(socket netpoll.Socket) {
	s := g.shards[g.placeConnection()]
	s.loop.Do(func() { s.clients.Serve(socket) })
}

// SetAlarm blocks publishers for the given reason, or with an empty one, lets them go on.
func (g *Group) SetAlarm(reason string) {
	for _, s := range g.shards {
		s.loop.Do(func() { s.clients.SetAlarm(reason) })
	}
}

// Stop closes every connection, ends the shards, and returns how far each queue has delivered.
func (g *Group) Stop() (deliveredBelow map[mail.QueueID]uint64) {
	stopped := make(chan struct{}, len(g.shards))
	for _, s := range g.shards {
		s.loop.Do(func() { s.clients.Stop(func() { stopped <- struct{}{} }) })
	}
	deadline, cancel := context.WithTimeout(context.Background(), drainPatience)
	defer cancel()
	for range g.shards {
		select {
		case <-stopped:
		case <-deadline.Done():
		}
	}
	for _, s := range g.shards {
		s.awaitHandOffs(deadline)
	}
	for _, s := range g.shards {
		s.loop.Stop()
	}
	g.running.Wait()

	deliveredBelow = map[mail.QueueID]uint64{}
	for _, s := range g.shards {
		s.Work() // the last acks
		s.queues.NoteDelivered(deliveredBelow)
	}
	return deliveredBelow
}

// awaitHandOffs keeps a stop from leaving a message both where it was and where it was going.
func (s *shard) awaitHandOffs(deadline context.Context) {
	ended := make(chan bool)
	for {
		s.loop.Do(func() { ended <- s.queues.EndHandOffs() })
		if <-ended || deadline.Err() != nil {
			return
		}
		time.Sleep(time.Millisecond)
	}
}

// Close frees the shards' descriptors, once nothing can send them a letter.
func (g *Group) Close() (err error) {
	for _, s := range g.shards {
		err = errors.Join(err, s.loop.Close())
	}
	return err
}

// Send posts a letter to a shard, from any goroutine.
func (g *Group) Send(index int, l *mail.Letter) {
	s := g.shards[index]
	s.box.Post(l)
	s.loop.Wake()
}

// Store submits a letter to the store.
func (g *Group) Store(l *mail.Letter) { g.store.Submit(l) }

// Stored sends on a letter that the store has finished with.
func (g *Group) Stored(l *mail.Letter) {
	if l.Kind != mail.Fetch {
		l.ReleaseRuns()
	}
	if l.Kind, l.Then = l.Then, 0; l.Kind == 0 {
		l.Free()
	} else {
		g.Send(l.Channel.Shard, l)
	}
}

// RemoveFromCatalog deletes a queue that has stopped taking messages. It never gives up: a failed
// write may have reached the disk, so the queue must not confirm another message.
func (g *Group) RemoveFromCatalog(id mail.QueueID) {
	g.env.Catalog.Submit(&catalog.DeleteQueue{ID: id}, func(err error) {
		if err != nil {
			time.AfterFunc(deleteRetry, func() { g.RemoveFromCatalog(id) })
		} else if g.clustered() {
			l := mail.New(mail.Destroy, id)
			l.Flags = mail.Sync
			g.Send(replica.ShardOf(id, len(g.shards)), l)
		}
	})
}

// Taken has nothing to do on a single node, which has no sessions.
func (g *Group) Taken(*mail.Letter) {}

// QueueAdded creates a queue on its shard.
func (g *Group) QueueAdded(q *catalog.Queue) {
	g.queuesCreated.Add(1)
	g.queueCounts[q.Shard]++
	g.sendSettings(mail.Create, q)
}

// QueueChanged gives a queue its new settings.
func (g *Group) QueueChanged(q *catalog.Queue) { g.sendSettings(mail.Configure, q) }

func (g *Group) sendSettings(kind mail.Kind, q *catalog.Queue) {
	l := mail.New(kind, q.ID)
	l.Settings = q.Settings()
	g.Send(q.Shard, l)
}

// QueueRemoved destroys a queue on its shard.
func (g *Group) QueueRemoved(q *catalog.Queue) {
	g.queuesDeleted.Add(1)
	g.queueCounts[q.Shard]--
	g.Send(q.Shard, mail.New(mail.Destroy, q.ID))
}

// AccessChanged applies the change to open connections.
func (g *Group) AccessChanged() {
	for _, s := range g.shards {
		s.loop.Do(s.clients.ReviewAccess)
	}
}
