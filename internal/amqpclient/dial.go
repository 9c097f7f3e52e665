package amqpclient

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"time"

	"leveret.example/leveret/frame"
)

// The range of frame sizes that a connection agrees to.
const (
	MinFrameMax = 4096
	MaxFrameMax = 1 << 20
)

const (
	defaultTimeout = 30 * time.Second
	external       = "EXTERNAL"
)

// Options adjust a connection. The zero value is usable.
type Options struct {
	// Name is shown in the broker's list of connections.
	Name string
	// TLS is used for amqps. Nil trusts the system's roots.
	TLS *tls.Config
	// Heartbeat and FrameMax are upper bounds on the broker's offer. Zero takes the offer.
	Heartbeat time.Duration
	FrameMax  int
	// Timeout bounds the dial and each synchronous call. Zero means 30 seconds.
	Timeout time.Duration
	// Blocked is called by the reading goroutine when the broker stops reading publishes.
	Blocked func(reason string)
	// Unblocked is called likewise when it reads them again.
	Unblocked func()
	// External logs in by SASL EXTERNAL, as whomever the transport has proved.
	External bool
}

// Dial connects and logs in. The context bounds only the dial. An error is one line that names
// the broker and the cause; a refusal wraps a [frame.Exception].
func Dial(ctx context.Context, uri URI, options Options) (*Conn, error) {
	socket, err := (&net.Dialer{Timeout: cmp.Or(options.Timeout, defaultTimeout)}).DialContext(ctx, "tcp", uri.Address())
	if err != nil {
		if failed, ok := errors.AsType[*net.OpError](err); ok {
			err = failed.Err // the rest repeats the address
		}
		return nil, fmt.Errorf("cannot reach %s: %w", uri, err)
	}
	return Open(ctx, socket, uri, options)
}

// Open is Dial for a socket that is connected already. It closes the socket if it fails.
func Open(ctx context.Context, socket net.Conn, uri URI, options Options) (*Conn, error) {
	options.Timeout = cmp.Or(options.Timeout, defaultTimeout)
	c := &Conn{
		socket: socket, stream: socket, options: options,
		frameMax: MaxFrameMax, input: make([]byte, minInputBytes), ended: make(chan struct{}),
	}
	if uri.TLS {
		config := cmp.Or(options.TLS, &tls.Config{}).Clone()
		config.ServerName = cmp.Or(config.ServerName, uri.Host)
		c.stream = tls.Client(socket, config)
	}
	defer context.AfterFunc(ctx, c.Abort)()
	if err := c.Within(func() error { return c.handshake(uri) }); err != nil {
		c.Abort()
		return nil, fmt.Errorf("cannot log in to %s: %w", uri, cmp.Or(ctx.Err(), err))
	}
	if c.heartbeat > 0 {
		go c.sendHeartbeats()
	}
	return c, nil
}

func (c *Conn) handshake(uri URI) error {
	var start frame.ConnectionStart
	if err := c.Write([]byte(frame.ProtocolHeader)); err != nil {
		return err
	}
	if err := c.await(0, frame.IDConnectionStart, &start); err != nil {
		return fmt.Errorf("no AMQP 0-9-1 greeting: %w", err)
	}
	mechanism, response := "PLAIN", "\x00"+uri.User+"\x00"+uri.password
	if c.options.External {
		mechanism, response = external, ""
	}
	if !slices.Contains(strings.Fields(start.Mechanisms), mechanism) {
		return fmt.Errorf("the broker offers %q, not %s", start.Mechanisms, mechanism)
	}
	c.serverProperties = start.ServerProperties

	var tune frame.ConnectionTune
	err := c.exchange(0, frame.ConnectionStartOK{
		ClientProperties: clientProperties(c.options.Name),
		Mechanism:        mechanism,
		Response:         response,
		Locale:           "en_US",
	}, frame.IDConnectionTune, &tune)
	if errors.Is(err, io.EOF) {
		return fmt.Errorf("the user or password may be wrong: %w", err)
	} else if err != nil {
		return err
	}

	c.frameMax = min(lowerBound(c.options.FrameMax, int(tune.FrameMax)), MaxFrameMax)
	c.frameMax = max(cmp.Or(c.frameMax, MaxFrameMax), MinFrameMax)
	seconds := lowerBound(int((c.options.Heartbeat+time.Second-1)/time.Second), int(tune.Heartbeat))
	c.heartbeat = time.Duration(seconds) * time.Second
	tuned := frame.ConnectionTuneOK{ChannelMax: tune.ChannelMax, FrameMax: uint32(c.frameMax), Heartbeat: uint16(seconds)}
	if err := c.Send(0, tuned); err != nil {
		return err
	}
	return c.exchange(0, frame.ConnectionOpen{VirtualHost: uri.VirtualHost}, frame.IDConnectionOpenOK, nil)
}

// lowerBound returns the lesser of two limits, of which zero is none.
func lowerBound(a, b int) int { return min(cmp.Or(a, b), cmp.Or(b, a)) }

func clientProperties(name string) frame.Table {
	var capabilities frame.Table
	for _, capability := range []string{
		"authentication_failure_close", "basic.nack", "connection.blocked", "consumer_cancel_notify", "publisher_confirms",
	} {
		capabilities = capabilities.With(capability, frame.BoolValue(true))
	}
	return frame.Table{}.
		With("product", frame.StringValue("Leveret")).
		With("connection_name", frame.StringValue(name)).
		With("capabilities", frame.TableValue(capabilities))
}
