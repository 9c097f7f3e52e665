package client

import (
	"leveret.example/leveret/frame"
	"leveret.example/leveret/internal/catalog"
	"leveret.example/leveret/netpoll"
	"leveret.example/leveret/shard/mail"
)

type connectionState uint8

const (
	greeting connectionState = iota // waiting for the protocol header
	starting
	tuning
	opening
	running
	draining // closing: its channels are returning what they hold
	closing  // waiting for close-ok
	ended    // waiting for the socket to close
)

// String returns the state's name in RabbitMQ's error texts.
func (s connectionState) String() string {
	return [...]string{"pre_init", "starting", "tuning", "opening", "running", "closing", "closed", "closed"}[s]
}

// connection is one client. It is the handler of its socket.
type connection struct {
	host   *Host
	id     mail.Address
	socket *netpoll.Conn
	state  connectionState
	timer  *netpoll.Timer

	user             string
	admission        *catalog.Admission
	vhost            *catalog.VHost
	mechanism        string
	clientProperties frame.Table
	frameMax         int
	channelMax       int
	ownsQueues       bool
	identity         *Identity // nil until it is open
	unlisted         bool

	targets           map[string]*target // by exchange name
	targetsGeneration uint64

	channels    map[uint16]*channel
	lastChannel *channel // frames come in series
	unfinished  int      // bytes of the bodies that are being assembled
	uncommitted int      // bytes that transactions hold
	filling     *channel // its body frame is being read into place

	heartbeat
	throttle
	teardown
}

// send writes a method. It must not overtake the letters that came of earlier frames: the client
// might act on it, on another connection, before they are posted.
func (c *connection) send(channel uint16, method frame.Method) {
	c.host.postOutbox()
	out := c.socket.Output()
	before := len(out.B)
	out.B = method.Append(out.B, channel)
	c.countReply(len(out.B) - before)
}

func (c *connection) owner() catalog.Owner { return catalog.Owner{Node: c.host.Node, Connection: c.id} }

// can reports whether the client has announced a capability.
func (c *connection) can(capability string) bool {
	capabilities, _ := c.clientProperties.Get("capabilities")
	value, _ := capabilities.Table().Get(capability)
	return value.IsTrue()
}

// submit runs a catalog command, and then, back on the shard, then.
func (c *connection) submit(command catalog.Command, then func(error)) {
	c.host.postOutbox()
	c.host.Catalog.Submit(command, func(err error) {
		c.host.loop.Do(func() {
			then(err)
			c.host.postOutbox()
		})
	})
}

// handleMethod takes a method on channel 0.
func (c *connection) handleMethod(id frame.MethodID, args []byte) error {
	switch {
	case id == frame.IDConnectionClose && c.state <= running:
		return with(args, func(*frame.ConnectionClose) error {
			c.drain(func() { c.end(frame.ConnectionCloseOK{}) })
			return nil
		})
	case id == frame.IDConnectionClose:
		c.end(frame.ConnectionCloseOK{})
	case id == frame.IDConnectionCloseOK && c.state == closing:
		c.end(nil)
	case c.state > running:
	case id == frame.IDConnectionStartOK && c.state == starting:
		return with(args, c.logIn)
	case id == frame.IDConnectionTuneOK && c.state == tuning:
		return with(args, c.tune)
	case id == frame.IDConnectionOpen && c.state == opening:
		return with(args, c.open)
	case id == frame.IDConnectionUpdateSecret && c.state == running:
		c.send(0, frame.ConnectionUpdateSecretOK{}) // a password does not expire, so there is nothing to renew
	default:
		return frame.Errorf(frame.ChannelError, "unexpected method in connection state %s", c.state)
	}
	return nil
}

// with decodes a method and hands it to its handler. It allocates, so the methods that come once
// a message decode themselves.
func with[M any, P interface {
	*M
	Decode([]byte) error
}](args []byte, handle func(P) error) error {
	method := P(new(M))
	if err := method.Decode(args); err != nil {
		return err
	}
	return handle(method)
}
