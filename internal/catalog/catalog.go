// Package catalog holds a node's definitions: vhosts, users, permissions, policies, parameters,
// exchanges, queues and bindings.
//
// They change only through commands, which one goroutine takes in order. A command is checked
// and turned into changes; the durable ones are logged; then all are applied. So whatever is
// visible is already on disk. Shards read the result with no lock.
package catalog

import (
	"cmp"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"leveret.example/leveret/matcher"
	"leveret.example/leveret/shard/mail"
)

// Observer learns what the shards must act on. It is called on the catalog's goroutine.
type Observer interface {
	// PlaceQueue chooses the shard for a queue that a connection on shard near declares.
	// near is negative when no connection does.
	PlaceQueue(spec *QueueSpec, near int) (shard int)
	// QueueAdded comes before anything can route to the queue.
	QueueAdded(*Queue)
	// QueueRemoved comes once nothing routes to it any more.
	QueueRemoved(*Queue)
	// QueueChanged comes once the queue has new Settings.
	QueueChanged(*Queue)
	// AccessChanged comes once a user, a permission or a vhost has been changed or removed.
	AccessChanged()
}

// Command is a request to change the catalog. Its results are fields of its own.
type Command interface {
	// decide checks the command and adds its changes to the plan. It changes nothing itself.
	decide(*plan) error
}

type request struct {
	command Command
	done    func(error)
	at      time.Time
}

// Catalog is a node's definitions.
type Catalog struct {
	// LoopbackUsers may log in from this machine only. Set it before Start.
	LoopbackUsers []string
	// DefaultQueueType is given to a vhost that is set without one. Set it before Start.
	DefaultQueueType string

	vhosts     matcher.Map[VHost]
	users      matcher.Map[User]
	globals    matcher.Map[Parameter]
	generation atomic.Uint64
	usage      usage
	members    atomic.Pointer[[]*Member]

	// The rest belongs to the catalog's goroutine.
	observer   Observer
	logger     *slog.Logger
	history    history
	pending    pending
	used       bool // it has held a definition
	components map[string]Component
	queues     map[mail.QueueID]*Queue
	owned      map[Owner]map[*Queue]struct{}
	slots      slots
	nextID     mail.QueueID
	idsBelow   mail.QueueID // ids below this are on record as used
	// loadedIDsBelow is what the journal knew at the start: a higher id on disk means a lost journal.
	loadedIDsBelow mail.QueueID

	federationChanged func() // nil until WatchFederation
	layout
	replication

	lock      sync.Mutex
	arrived   chan struct{}
	requests  []request
	committed []committedEntry
	closed    bool
	running   sync.WaitGroup
}

// New returns an empty catalog that keeps nothing on disk until Load. It takes commands from Start on.
// One without shards needs no observer.
func New(observer Observer, logger *slog.Logger) *Catalog {
	return &Catalog{
		LoopbackUsers: []string{"guest"},
		usage:         usage{vhostConnections: tally{}, userConnections: tally{}, userChannels: tally{}},
		components:    map[string]Component{},
		observer:      cmp.Or[Observer](observer, unobserved{}),
		logger:        logger,
		queues:        map[mail.QueueID]*Queue{},
		owned:         map[Owner]map[*Queue]struct{}{},
		arrived:       make(chan struct{}, 1),
	}
}

// VHost returns a vhost, or nil.
func (c *Catalog) VHost(name string) *VHost { return c.vhosts.Get([]byte(name)) }

// Generation rises whenever an exchange is removed, or a user, a permission or a vhost changes.
// A lookup of those that follows a reading stays valid for as long as that reading does.
func (c *Catalog) Generation() uint64 { return c.generation.Load() }

// Start begins taking commands.
func (c *Catalog) Start() { c.running.Go(c.serve) }

// Close finishes the commands already submitted. Later ones are never answered.
func (c *Catalog) Close() {
	c.post(func() { c.closed = true })
	c.running.Wait()
}

// post changes what the catalog's goroutine has to do, and wakes it.
func (c *Catalog) post(change func()) {
	c.lock.Lock()
	change()
	c.lock.Unlock()
	select {
	case c.arrived <- struct{}{}:
	default:
	}
}

// Submit queues a command and never waits. done must be quick; a refusal is a
// *frame.Exception. Each connection has one command outstanding, which bounds the queue.
func (c *Catalog) Submit(command Command, done func(error)) {
	c.post(func() { c.requests = append(c.requests, request{command, done, time.Now()}) })
}

// Do runs a command and waits for it. A shard must not call it.
func (c *Catalog) Do(command Command) error {
	result := make(chan error, 1)
	c.Submit(command, func(err error) { result <- err })
	return <-result
}

func (c *Catalog) serve() {
	for {
		c.applyCommitted()
		c.lock.Lock()
		batch, closed := c.requests, c.closed
		c.requests = nil
		c.lock.Unlock()
		for _, r := range batch {
			if c.log == nil {
				r.done(c.execute(r.command))
			} else {
				c.replicate(r)
			}
		}
		if len(batch) == 0 {
			if closed {
				return
			}
			<-c.arrived
		}
	}
}
