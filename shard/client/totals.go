package client

import (
	"time"

	"leveret.example/leveret/internal/catalog"
	"leveret.example/leveret/netpoll"
	"leveret.example/leveret/shard/tally"
)

// Totals are what a shard's clients have done since the start.
type Totals struct {
	Connections, Channels             int // open now
	ConnectionsOpened, ChannelsOpened uint64
	BytesIn, BytesOut                 uint64
	Counts                            tally.Counts
	ByVHost                           map[*catalog.VHost]tally.Counts
	ByExchange                        map[ExchangeID]uint64 // messages published
	TimeInQueue                       tally.Times
}

// ExchangeID names an exchange. The default one is nil.
type ExchangeID struct {
	VHost    *catalog.VHost
	Exchange *catalog.Exchange
}

// Add adds another shard's totals.
func (t *Totals) Add(other *Totals) {
	t.Connections, t.ConnectionsOpened = t.Connections+other.Connections, t.ConnectionsOpened+other.ConnectionsOpened
	t.Channels, t.ChannelsOpened = t.Channels+other.Channels, t.ChannelsOpened+other.ChannelsOpened
	t.BytesIn, t.BytesOut = t.BytesIn+other.BytesIn, t.BytesOut+other.BytesOut
	t.Counts.Add(&other.Counts)
	t.TimeInQueue.Add(&other.TimeInQueue)
	for v, counts := range other.ByVHost {
		t.addVHost(v, counts)
	}
	if t.ByExchange == nil {
		t.ByExchange = map[ExchangeID]uint64{}
	}
	for x, published := range other.ByExchange {
		t.ByExchange[x] += published
	}
}

func (t *Totals) addVHost(v *catalog.VHost, counts tally.Counts) {
	if t.ByVHost == nil {
		t.ByVHost = map[*catalog.VHost]tally.Counts{}
	}
	counts.Add(new(t.ByVHost[v]))
	t.ByVHost[v] = counts
}

// ConnectionsClosed includes those that are closing.
func (t *Totals) ConnectionsClosed() uint64 { return t.ConnectionsOpened - uint64(t.Connections) }

// ChannelsClosed includes those that are closing.
func (t *Totals) ChannelsClosed() uint64 { return t.ChannelsOpened - uint64(t.Channels) }

// history is the part of the totals that open connections do not hold themselves.
type history struct {
	totals    Totals
	vhosts    accounts[*catalog.VHost, tally.Counts]
	exchanges accounts[ExchangeID, uint64]

	// Most deliveries have waited as long as the last, so they reach the histogram together.
	waitedMS int64
	waiters  uint64
}

// accounts holds a value for each key that exists, and for at most about as many that do not.
type accounts[Key comparable, Value any] struct {
	values map[Key]*Value
	tidyAt int
}

func (a *accounts[Key, Value]) of(key Key, exists func(Key) bool) *Value {
	if a.values[key] == nil {
		if len(a.values) >= a.tidyAt {
			kept := map[Key]*Value{}
			for other, value := range a.values {
				if exists(other) {
					kept[other] = value
				}
			}
			a.values, a.tidyAt = kept, 2*len(kept)+1
		}
		a.values[key] = new(Value)
	}
	return a.values[key]
}

func (h *Host) vhostExists(v *catalog.VHost) bool { return h.Catalog.VHost(v.Name) == v }

func (h *Host) exchangeExists(x ExchangeID) bool {
	return h.vhostExists(x.VHost) && (x.Exchange == nil || x.VHost.Exchange([]byte(x.Exchange.Name)) == x.Exchange)
}

// Totals returns a copy.
func (h *Host) Totals() Totals {
	h.recordWaits(h.history.waitedMS)
	t := h.history.totals
	t.TimeInQueue, t.ByExchange = t.TimeInQueue.Clone(), map[ExchangeID]uint64{}
	for v, counts := range h.history.vhosts.values {
		t.addVHost(v, *counts)
	}
	for c := range h.connections {
		t.BytesIn, t.BytesOut = t.BytesIn+c.socket.BytesRead, t.BytesOut+c.socket.BytesWritten
		var counts tally.Counts
		for _, ch := range c.channels {
			ch.creditExchange()
			counts.Add(new(ch.allCounts()))
			if c.isListed() && ch.state == open {
				t.Channels++
			}
		}
		if c.isListed() {
			t.Connections++
		}
		t.Counts.Add(&counts)
		t.addVHost(c.vhost, counts)
	}
	delete(t.ByVHost, nil) // connections that are not open yet
	for x, published := range h.history.exchanges.values {
		t.ByExchange[x] = *published
	}
	return t
}

func (c *connection) noteOpened() {
	c.identity = &Identity{
		Peer: c.socket.Peer, ID: c.id, User: c.user, Mechanism: c.mechanism, VHost: c.vhost,
		ClientProperties: c.clientProperties, OpenedAt: netpoll.Now(),
	}
	if c.unlisted = c.identity.InProcess() && c.identity.GivenName() == UnlistedName; !c.unlisted {
		c.host.history.totals.ConnectionsOpened++
	}
}

// retire moves a forgotten connection's counts to the history.
func (c *connection) retire() {
	if _, known := c.host.connections[c]; !known {
		return
	}
	for _, ch := range c.channels {
		ch.retire()
	}
	totals := &c.host.history.totals
	totals.BytesIn, totals.BytesOut = totals.BytesIn+c.socket.BytesRead, totals.BytesOut+c.socket.BytesWritten
}

func (ch *channel) noteOpened() {
	if !ch.conn.unlisted {
		ch.host.history.totals.ChannelsOpened++
	}
}

// retire moves a channel's counts to the history, as it leaves its connection's list.
func (ch *channel) retire() {
	h, counts := ch.host, ch.allCounts()
	ch.creditExchange()
	h.history.totals.Counts.Add(&counts)
	h.history.vhosts.of(ch.conn.vhost, h.vhostExists).Add(&counts)
}

// creditExchange counts the publishes since the channel last turned to another exchange.
// A transaction counts its own, since they are numbered only at the commit.
func (ch *channel) creditExchange() {
	if ch.lastTarget != nil && ch.transaction == nil {
		*ch.lastTarget.published += ch.published - ch.credited
	}
	ch.credited = ch.published
}

// noteWaited counts deliveries of messages that were published at one time.
func (h *Host) noteWaited(publishedAt int64, count uint64) {
	if waited := h.now - publishedAt; waited != h.history.waitedMS {
		h.recordWaits(waited)
	}
	h.history.waiters += count
}

func (h *Host) recordWaits(nextMS int64) {
	past := &h.history
	if past.waiters > 0 {
		past.totals.TimeInQueue.Record(time.Duration(past.waitedMS)*time.Millisecond, past.waiters)
	}
	past.waitedMS, past.waiters = nextMS, 0
}
