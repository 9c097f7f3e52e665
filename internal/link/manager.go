// Package link moves messages between brokers: shovels, federated exchanges and federated queues.
// Every link is an ordinary client of both its ends, so it has no power that its users lack, and
// costs the shards no more than any client does.
package link

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"leveret.example/leveret/internal/catalog"
	"leveret.example/leveret/shard/mail"
)

// MaxLinks is the most links that a node runs. Each takes up to three descriptors.
const MaxLinks = 4096

// errRemoved ends a link that nothing defines any more, as opposed to one that will be back.
var errRemoved = errors.New("the link was removed")

// Broker is the node that the links belong to.
type Broker struct {
	Catalog     *catalog.Catalog
	Connect     func(user string) (net.Conn, error)
	ClusterName string
	Logger      *slog.Logger
	// Leads says whether this node leads a queue or the catalog. Refresh must follow each change.
	Leads func(mail.QueueID) bool
}

// Manager keeps one link running for each that the catalog's parameters and policies call for.
// In a cluster, each runs on one node.
type Manager struct {
	broker  Broker
	stale   atomic.Bool
	wake    signal
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	lock    sync.Mutex
	started bool
	jobs    map[Key]*job
	// elsewhere has the links that other nodes run.
	elsewhere map[Key]blueprint
	// latest is the last goroutine for a key. The next waits for it, so two never share a queue.
	latest map[Key]chan struct{}
}

type job struct {
	blueprint
	state *state
	stop  context.CancelCauseFunc
}

// NewManager checks definitions from now on, and runs none until Start.
func NewManager(broker Broker) (*Manager, error) {
	m := &Manager{broker: broker, wake: newSignal(), jobs: map[Key]*job{}, latest: map[Key]chan struct{}{}}
	m.ctx, m.cancel = context.WithCancel(context.Background())
	err := broker.Catalog.Do(&catalog.WatchFederation{Changed: m.Refresh})
	for _, component := range []string{ShovelComponent, UpstreamComponent, UpstreamSetComponent} {
		err = cmp.Or(err, broker.Catalog.Do(&catalog.Register{Name: component, Component: m}))
	}
	return m, err
}

// Start runs the links.
func (m *Manager) Start() {
	m.lock.Lock()
	defer m.lock.Unlock()
	m.started = true
	m.running.Go(func() {
		for {
			select {
			case <-m.wake:
				m.withJobs(func() {})
			case <-m.ctx.Done():
				return
			}
		}
	})
}

// Stop ends every link, and leaves what they have upstream in place. The broker must still be up.
func (m *Manager) Stop() error {
	m.lock.Lock()
	m.started = false
	m.lock.Unlock()
	m.cancel()
	m.running.Wait()
	return nil
}

// Statuses returns those of all links, in a fixed order.
func (m *Manager) Statuses() (all []Status) {
	m.withJobs(func() {
		for _, j := range m.jobs {
			all = append(all, j.state.snapshot())
		}
	})
	slices.SortFunc(all, func(a, b Status) int { return a.Compare(b.Key) })
	return all
}

// Restart stops a link, if it exists, and starts it afresh.
func (m *Manager) Restart(key Key) {
	m.withJobs(func() {
		if j := m.jobs[key]; j != nil && m.started {
			j.stop(nil)
			m.start(key, j.blueprint)
		}
	})
}

// Refresh has the links brought up to date. It does not wait.
func (m *Manager) Refresh() {
	m.stale.Store(true)
	m.wake.raise()
}

// withJobs lets work see the effect of every change that the catalog has answered.
func (m *Manager) withJobs(work func()) {
	m.lock.Lock()
	defer m.lock.Unlock()
	if m.started && m.stale.Swap(false) {
		m.reconcile()
	}
	work()
}

func (m *Manager) reconcile() {
	wanted := wantedLinks(m.broker.Catalog)
	for key, plan := range m.elsewhere {
		if _, found := wanted[key]; !found && m.broker.Leads(plan.group) {
			m.start(key, plan) // it was removed on its way here, so no other node will retire it
		}
	}
	m.elsewhere = map[Key]blueprint{}
	for key, plan := range wanted {
		if !m.broker.Leads(plan.group) {
			m.elsewhere[key] = plan
			delete(wanted, key)
		}
	}
	for key, j := range m.jobs {
		_, moved := m.elsewhere[key]
		switch plan, found := wanted[key]; {
		case moved:
			j.stop(nil)
			delete(m.jobs, key)
		case !found:
			j.stop(errRemoved)
			delete(m.jobs, key)
		case plan.version != j.version:
			j.stop(nil)
			m.start(key, plan)
		}
	}
	for key, plan := range wanted {
		if m.jobs[key] != nil {
			continue
		}
		if len(m.jobs) == MaxLinks {
			m.broker.Logger.Error("some links are not started", "defined", len(wanted), "limit", MaxLinks)
			return
		}
		m.start(key, plan)
	}
}

func (m *Manager) start(key Key, plan blueprint) {
	l, details, err := plan.build()
	l.broker = &m.broker
	l.state = &state{
		Key: key, logger: m.broker.Logger.With("link", key.title(), "vhost", key.VHost),
		status: Status{Key: key, Phase: Starting, Since: time.Now(), Details: details},
	}
	ctx, stop := context.WithCancelCause(m.ctx)
	m.jobs[key] = &job{plan, l.state, stop}
	if err != nil {
		l.fail(err)
		return
	}
	l.status.SourceURI, l.status.DestinationURI = l.source.uris[0].Anonymous(), l.destination.uris[0].Anonymous()
	previous, done := m.latest[key], make(chan struct{})
	m.latest[key] = done
	m.running.Go(func() {
		if previous != nil {
			<-previous
		}
		if l.run(ctx) || errors.Is(context.Cause(ctx), errRemoved) {
			brief, cancel := context.WithTimeout(context.Background(), closePatience)
			defer cancel()
			l.route.retire(brief, l)
		}
		close(done)
		m.lock.Lock()
		defer m.lock.Unlock()
		if m.latest[key] == done {
			delete(m.latest, key)
		}
	})
}
