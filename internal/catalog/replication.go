package catalog

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/shard/mail"
)

// In a cluster, a command is decided on the node that it comes to. Its changes are proposed for the
// version that they were decided on, and if another node's get there first, it is decided again.

const (
	// MajorityPatience is how long a command waits for a cluster that commits nothing.
	MajorityPatience = 10 * time.Second
	proposeAgain     = 100 * time.Millisecond
	// The leader hears of each entry first, so if it is busy it wins every race. A command that has lost
	// lossesToClaim claims a turn, for which the other nodes wait at most turnPatience.
	lossesToClaim = 2
	turnPatience  = 100 * time.Millisecond
)

// ErrNoMajority leaves it open whether the command takes effect.
var ErrNoMajority = frame.Errorf(frame.ResourceError, "this node cannot reach a majority of the cluster")

// Log is a cluster's agreed series of entries. No call waits.
type Log interface {
	// Propose offers the entry for a version. If it is taken, Committed follows on every node.
	Propose(version uint64, summary bool, entry []byte)
	// Applied says that the catalog has reached a version.
	Applied(version uint64)
	// AfterAll calls then once every node that is up has reached a version.
	AfterAll(version uint64, then func())
	// Rearranged says that members or policies have changed.
	Rearranged()
	Reaches(mail.NodeID) bool
	// ClaimTurn asks the other nodes to hold back, or ends that. TurnClaimed reports whether one of them asks.
	ClaimTurn(bool)
	TurnClaimed() bool
}

// entry is the unit of a cluster's log. Its field names are a stored format.
type entry struct {
	Nonce   uint64 // by which its proposer knows it
	Summary bool   `cbor:",omitempty"` // the changes are the whole catalog
	Changes []change
}

type committedEntry struct {
	version uint64
	encoded []byte
}

type replication struct {
	log     Log // nil outside a cluster
	version uint64
	movedAt time.Time // when that last rose
	awaited uint64    // the nonce of this node's proposal, until it is applied
	// summarySize and sinceSummary count changes.
	summarySize, sinceSummary int
	owed                      []request // failed, but must be done some time
}

// Replicate has an empty catalog keep its changes in a cluster's log. It comes before Start.
func (c *Catalog) Replicate(self mail.NodeID, log Log) {
	c.node, c.reaches, c.log = self, log.Reaches, log
}

// Committed hands over the log's entries, in order. Any goroutine may call it.
func (c *Catalog) Committed(version uint64, encoded []byte) {
	c.post(func() { c.committed = append(c.committed, committedEntry{version, encoded}) })
}

func (c *Catalog) applyCommitted() (closed bool) {
	c.lock.Lock()
	batch, closed := c.committed, c.closed
	c.committed = nil
	c.lock.Unlock()
	for _, next := range batch {
		var e entry
		if err := decoding.Unmarshal(next.encoded, &e); err != nil {
			panic(fmt.Errorf("catalog entry %d: %w", next.version, err)) // going on would part this node from the others
		}
		switch c.sinceSummary += len(e.Changes); {
		case !e.Summary:
			c.applyAll(e.Changes)
		case next.version != c.version:
			c.replaceAll(e.Changes)
			fallthrough
		default:
			c.summarySize, c.sinceSummary = len(e.Changes), 0
		}
		if c.version = next.version + 1; e.Nonce == c.awaited {
			c.awaited = 0
		}
	}
	if len(batch) > 0 {
		c.movedAt = time.Now()
		c.announce()
		c.log.Applied(c.version)
	}
	return closed
}

func (c *Catalog) replicate(r request) {
	c.awaitTurn()
	for losses := 0; ; losses++ {
		if losses == lossesToClaim {
			c.log.ClaimTurn(true)
			defer c.log.ClaimTurn(false)
		}
		c.applyCommitted()
		p := plan{Catalog: c}
		if err := r.command.decide(&p); err != nil {
			r.done(err)
			return
		}
		if len(p.changes) == 0 {
			break
		}
		won, err := c.propose(entry{Changes: p.changes}, r.at)
		if err != nil {
			if _, mustHappen := r.command.(*ReleaseOwner); mustHappen {
				c.owed = append(c.owed, r)
			}
			r.done(err)
			return
		}
		if won {
			defer c.catchUpOnChores()
			break
		}
	}
	if _, joining := r.command.(*Join); joining {
		r.done(nil) // another node may be unable to catch up until this one has joined
		return
	}
	c.log.AfterAll(c.version, func() { r.done(nil) })
}

func (c *Catalog) awaitTurn() {
	for until := time.Now().Add(turnPatience); c.log.TurnClaimed() && time.Now().Before(until); c.applyCommitted() {
		time.Sleep(time.Millisecond / 4)
	}
}

// propose returns once some entry has the version, and reports whether it is this one.
func (c *Catalog) propose(e entry, askedAt time.Time) (won bool, err error) {
	e.Nonce = rand.Uint64() | 1
	encoded, err := encoding.Marshal(e)
	if err != nil {
		return false, err
	}
	version, again := c.version, time.NewTimer(0)
	defer again.Stop()
	for c.awaited = e.Nonce; c.version == version; {
		select {
		case <-c.arrived:
		case <-again.C:
			if min(time.Since(askedAt), time.Since(c.movedAt)) > MajorityPatience {
				return false, ErrNoMajority
			}
			c.log.Propose(version, e.Summary, encoded)
			again.Reset(proposeAgain)
		}
		if closed := c.applyCommitted(); closed && c.version == version {
			return false, ErrNoMajority
		}
	}
	return c.awaited == 0, nil
}

// catchUpOnChores follows a success, which shows that a majority is there.
func (c *Catalog) catchUpOnChores() {
	for _, r := range c.owed {
		c.Submit(r.command, func(error) {})
	}
	c.owed = nil
	if c.sinceSummary > c.summarySize+compactionSlack {
		_, _ = c.propose(entry{Summary: true, Changes: c.summary()}, time.Now()) // or the next success tries
	}
}

// summary is everything, with a first change that gives a reader this very next id.
func (c *Catalog) summary() []change {
	all := c.everything()
	all[0].IDsBelow = c.nextID + idsPerReservation
	return all
}

// replaceAll makes the catalog what a summary says, and leaves alone what is already so.
func (c *Catalog) replaceAll(summary []change) {
	kept := map[string]bool{}
	for i := range summary {
		kept[summary[i].subject()] = true
	}
	for _, old := range slices.Backward(c.everything()) {
		if !kept[old.subject()] {
			old.Remove = true
			c.apply(&old)
		}
	}
	c.applyAll(summary)
}

// subject is the same for two changes if the later takes the earlier's place with no removal between.
func (ch *change) subject() string {
	var parts []any
	switch {
	case ch.VHost != nil:
		parts = []any{"vhost", ch.VHost.Name}
	case ch.User != nil:
		parts = []any{"user", ch.User.Name}
	case ch.Grant != nil:
		parts = []any{"grant", ch.Grant.VHost, ch.Grant.User}
	case ch.TopicGrant != nil:
		parts = []any{"topic", ch.TopicGrant.VHost, ch.TopicGrant.User, ch.TopicGrant.Exchange}
	case ch.Policy != nil:
		parts = []any{"policy", ch.Policy.VHost, ch.Policy.Name, ch.Policy.Operator}
	case ch.Parameter != nil:
		parts = []any{"parameter", ch.Parameter.VHost, ch.Parameter.Component, ch.Parameter.Name}
	case ch.Member != nil:
		parts = []any{"member", ch.Member.Name}
	case ch.Exchange != nil, ch.Queue != nil, ch.Binding != nil:
		parts = []any{ch}
	}
	// A placement goes with its queue, so it shares the empty subject with the ids, which always stay.
	encoded, _ := encoding.Marshal(parts) // these types have all been encoded before
	return string(encoded)
}
