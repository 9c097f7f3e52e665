// Package catalog holds a node's definitions: vhosts, users, exchanges, queues and bindings.
//
// They change only through commands, which one goroutine takes in order. A command is checked
// and turned into changes; the durable ones are logged; then all are applied. So whatever is
// visible is already on disk. Shards read the result with no lock.
package catalog

import (
	"log/slog"
	"sync"

	"leveret.example/leveret/matcher"
	"leveret.example/leveret/shard/mail"
)

// Observer learns of the queues that come and go. It is called on the catalog's goroutine.
type Observer interface {
	// PlaceQueue chooses the shard for a queue that a connection on shard near declares.
	// near is negative when no connection does.
	PlaceQueue(spec *QueueSpec, near int) (shard int)
	// QueueAdded comes before anything can route to the queue.
	QueueAdded(*Queue)
	// QueueRemoved comes once nothing routes to it any more.
	QueueRemoved(*Queue)
}

// Command is a request to change the catalog. Its results are fields of its own.
type Command interface {
	// decide checks the command and adds its changes to the plan. It changes nothing itself.
	decide(*plan) error
}

type request struct {
	command Command
	done    func(error)
}

// Catalog is a node's definitions.
type Catalog struct {
	vhosts matcher.Map[VHost]
	users  matcher.Map[User]

	// The rest belongs to the catalog's goroutine.
	observer Observer
	logger   *slog.Logger
	history  history
	queues   map[mail.QueueID]*Queue
	owned    map[Owner]map[*Queue]struct{}
	slots    slots
	nextID   mail.QueueID
	idsBelow mail.QueueID // ids below this are on record as used
	// loadedIDsBelow is what the journal knew at the start: a higher id on disk means a lost journal.
	loadedIDsBelow mail.QueueID

	lock     sync.Mutex
	arrived  sync.Cond
	requests []request
	closed   bool
	running  sync.WaitGroup
}

// New returns an empty catalog that keeps nothing on disk until Load. It takes commands from Start on.
func New(observer Observer, logger *slog.Logger) *Catalog {
	c := &Catalog{
		observer: observer,
		logger:   logger,
		queues:   map[mail.QueueID]*Queue{},
		owned:    map[Owner]map[*Queue]struct{}{},
	}
	c.arrived.L = &c.lock
	return c
}

// VHost returns a vhost, or nil.
func (c *Catalog) VHost(name string) *VHost { return c.vhosts.Get([]byte(name)) }

// Start begins taking commands.
func (c *Catalog) Start() { c.running.Go(c.serve) }

// Close finishes the commands already submitted. Later ones are never answered.
func (c *Catalog) Close() {
	c.lock.Lock()
	c.closed = true
	c.lock.Unlock()
	c.arrived.Signal()
	c.running.Wait()
}

// Submit queues a command and never waits. done runs on the catalog's goroutine; a refusal is a
// *frame.Exception. Each connection has one command outstanding, which bounds the queue.
func (c *Catalog) Submit(command Command, done func(error)) {
	c.lock.Lock()
	c.requests = append(c.requests, request{command, done})
	c.lock.Unlock()
	c.arrived.Signal()
}

// Do runs a command and waits for it. A shard must not call it.
func (c *Catalog) Do(command Command) error {
	result := make(chan error, 1)
	c.Submit(command, func(err error) { result <- err })
	return <-result
}

func (c *Catalog) serve() {
	for {
		c.lock.Lock()
		for len(c.requests) == 0 && !c.closed {
			c.arrived.Wait()
		}
		batch := c.requests
		c.requests = nil
		c.lock.Unlock()
		if len(batch) == 0 {
			return
		}
		for _, r := range batch {
			r.done(c.execute(r.command))
		}
	}
}
