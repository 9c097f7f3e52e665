// Package client is the connection and channel state machines: AMQP on one side, letters to
// queues and commands to the catalog on the other.
package client

import (
	"log/slog"
	"time"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/internal/catalog"
	"leveret.example/leveret/netpoll"
	"leveret.example/leveret/shard/budget"
	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/message"
)

// Limits are what the broker offers and allows each connection.
type Limits struct {
	FrameMax         uint32
	ChannelMax       uint16
	Heartbeat        uint16 // seconds
	MaxMessageSize   int
	ConsumerTimeout  time.Duration // zero for none
	HandshakeTimeout time.Duration
}

// DefaultLimits are RabbitMQ's.
var DefaultLimits = Limits{
	FrameMax: 131072, ChannelMax: 2047, Heartbeat: 60, MaxMessageSize: 16 << 20,
	ConsumerTimeout: 30 * time.Minute, HandshakeTimeout: 10 * time.Second,
}

// Environment is what the connections of all shards share.
type Environment struct {
	Limits
	Catalog          *catalog.Catalog
	Pool             *message.Pool
	Logger           *slog.Logger
	ServerProperties frame.Table
	Mechanisms       []string    // nil for PLAIN and AMQPLAIN
	Node             mail.NodeID // zero outside a cluster
	// Outdated, if set, says why nothing may be routed now. SetAlarm lifts the block.
	Outdated func(now int64) (reason string)
}

// Host is one shard's connections.
type Host struct {
	*Environment
	shard int
	loop  *netpoll.Loop
	post  mail.Sender

	lastID      uint64 // connections, channels, consumers and requests draw from one series
	connections map[*connection]struct{}
	channels    map[uint64]*channel
	requests    map[uint64]func(*mail.Letter) // by ticket
	couriers    map[uint64]*courier           // by ticket

	router      catalog.Router
	extraKeys   [][]byte
	writer      message.Writer
	delayWriter message.Writer
	deaths      deathRecorder
	outbox      outbox
	now         int64 // Unix milliseconds, read once for each batch of input or letters

	publishWindows, consumerWindows budget.Budget

	history     history
	unroutables unroutables

	alarm    string // why publishers are blocked
	outdated string // why they are, even before their next publish
	stopped  func() // set once the broker is stopping
}

// NewHost returns a host without connections.
func NewHost(env *Environment, shard int, loop *netpoll.Loop, post mail.Sender) *Host {
	return &Host{
		Environment: env, shard: shard, loop: loop, post: post,
		publishWindows: publishWindows, consumerWindows: consumerWindows,
		connections: map[*connection]struct{}{},
		channels:    map[uint64]*channel{},
		requests:    map[uint64]func(*mail.Letter){},
		couriers:    map[uint64]*courier{},
		delayWriter: message.Writer{Pool: env.Pool},
		writer:      message.Writer{Pool: env.Pool},
	}
}

func (h *Host) newID() uint64 {
	h.lastID++
	return h.lastID
}

func (h *Host) newAddress() mail.Address { return mail.Address{Shard: h.shard, Channel: h.newID()} }

// Serve takes over a new socket.
func (h *Host) Serve(socket netpoll.Socket) {
	c := &connection{host: h, id: h.newAddress(), frameMax: minFrameMax}
	var err error
	if c.socket, err = h.loop.Adopt(socket, c); err != nil {
		h.Logger.Error("cannot serve a connection", "peer", socket.Remote, "error", err)
		return
	}
	h.connections[c] = struct{}{}
	c.timer = h.loop.NewTimer(c.onTimer)
	c.timer.Reset(h.HandshakeTimeout)
}

// Handle takes a letter to a channel. A channel outlives the answers and confirms that it is owed.
func (h *Host) Handle(l *mail.Letter, now int64) {
	h.now = now
	switch ch := h.channels[l.Channel.Channel]; {
	case l.Kind == mail.Answer:
		then := h.requests[l.Ticket]
		delete(h.requests, l.Ticket)
		then(l)
	case ch != nil:
		ch.handleLetter(l)
	case l.Kind == mail.Forward:
		h.forward(l)
	case l.Kind == mail.Confirm:
		h.forwardConfirmed(l)
	}
	h.postOutbox()
	l.Free()
}

// SetAlarm blocks connections as they publish, or with an empty reason, lets them go on.
func (h *Host) SetAlarm(reason string) {
	if h.alarm = reason; reason == "" {
		for c := range h.connections {
			c.unblock()
		}
	}
}
