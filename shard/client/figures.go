package client

import (
	"time"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/internal/catalog"
	"leveret.example/leveret/netpoll"
	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/tally"
)

// UnlistedName is the connection_name by which a connection from within the process stays out of
// the figures. Its messages still count in the totals.
const UnlistedName = "HTTP API"

// Identity is what is settled once a connection is open. It never changes, so any goroutine may read it.
type Identity struct {
	netpoll.Peer
	ID               mail.Address
	User, Mechanism  string
	VHost            *catalog.VHost
	ClientProperties frame.Table
	OpenedAt         int64 // Unix milliseconds
}

// InProcess reports whether the client is a part of this broker.
func (i *Identity) InProcess() bool { return isInProcess(&i.Peer) }

func isInProcess(p *netpoll.Peer) bool { return p.Identity != "" && p.TLS == nil }

// GivenName returns the name that the client gave the connection, if any.
func (i *Identity) GivenName() string { return string(text(i.ClientProperties, "connection_name")) }

// ConnectionFigures are an open connection's state at one moment.
type ConnectionFigures struct {
	*Identity
	State                string // running, flow, blocking or blocked, as in RabbitMQ
	FrameMax, ChannelMax int
	Heartbeat            time.Duration
	BytesIn, BytesOut    uint64
	Unsent               int
	Channels             []ChannelFigures
}

// ChannelFigures are an open channel's state at one moment.
type ChannelFigures struct {
	ID                           mail.Address
	Number                       uint16
	Confirms, Transactional      bool
	Prefetch, SharedPrefetch     uint64
	Unacked, Unconfirmed         uint64
	Uncommitted, UncommittedAcks uint64
	Counts                       tally.Counts
	Consumers                    []ConsumerFigures
}

// ConsumerFigures describe a consumer.
type ConsumerFigures struct {
	ID    uint64
	Tag   []byte
	Queue *catalog.Queue
	NoAck bool
	Terms
}

// Terms are what a consumer asked for, which only its queue acts on.
type Terms struct {
	Exclusive bool
	Prefetch  uint16
	Arguments frame.Table
}

// Figures returns those of every open connection.
func (h *Host) Figures() []ConnectionFigures {
	all := make([]ConnectionFigures, 0, len(h.connections))
	for c := range h.connections {
		if c.isListed() {
			all = append(all, c.figures())
		}
	}
	return all
}

func (c *connection) isListed() bool { return c.state == running && !c.unlisted }

func (c *connection) figures() ConnectionFigures {
	f := ConnectionFigures{
		Identity: c.identity, State: "running", FrameMax: c.frameMax, ChannelMax: c.channelMax, Heartbeat: c.interval,
		BytesIn: c.socket.BytesRead, BytesOut: c.socket.BytesWritten, Unsent: c.socket.Unsent(),
		Channels: make([]ChannelFigures, 0, len(c.channels)),
	}
	switch {
	case c.blocked:
		f.State = "blocked"
	case c.host.alarm != "":
		f.State = "blocking"
	case c.inFlight > c.publishWindow:
		f.State = "flow"
	}
	for _, ch := range c.channels {
		if ch.state == open {
			f.Channels = append(f.Channels, ch.figures())
		}
	}
	return f
}

func (ch *channel) figures() ChannelFigures {
	f := ChannelFigures{
		ID: ch.address, Number: ch.number, Confirms: ch.confirms, Prefetch: uint64(ch.prefetch), SharedPrefetch: ch.limit,
		Unacked: ch.tags.Len(), Counts: ch.allCounts(),
	}
	if ch.confirms {
		f.Unconfirmed = ch.published - ch.confirmBase - f.Counts[tally.Confirmed]
	}
	if t := ch.transaction; t != nil {
		f.Transactional, f.Uncommitted, f.UncommittedAcks = true, uint64(len(t.publishes)), t.settled.Len()
	}
	for _, c := range ch.consumers {
		if !c.queue.ReplyTo {
			f.Consumers = append(f.Consumers, ConsumerFigures{c.id, c.tag, c.queue, c.noAck, c.terms})
		}
	}
	return f
}

// allCounts adds the counts that the channel's numbering of its publishes gives for nothing.
func (ch *channel) allCounts() tally.Counts {
	counts := ch.counts
	counts[tally.Published] = ch.published
	if ch.confirms {
		counts[tally.Confirmed] = max(ch.answered, ch.confirmBase) - ch.confirmBase
	}
	return counts
}

// Choice picks connections. It is asked only about those that are open.
type Choice func(who *Identity, ownsQueues bool) bool

// CloseConnections closes the chosen ones.
func (h *Host) CloseConnections(chosen Choice, reason string) {
	for c := range h.connections {
		if c.identity != nil && chosen(c.identity, c.ownsQueues) {
			c.abort(frame.Errorf(frame.ConnectionForced, "%s", reason), 0)
		}
	}
	h.postOutbox()
}
