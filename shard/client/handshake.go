package client

import (
	"cmp"
	"strings"
	"time"

	"leveret.example/leveret/frame"
)

const (
	handshakeTimeout = 10 * time.Second
	// minFrameMax is also the limit until tuning has set one.
	minFrameMax = 8192
	// header09 is what clients of AMQP 0-9 open with. They speak the same protocol.
	header09 = "AMQP\x01\x01\x00\x09"
)

func (c *connection) greet(input []byte) (consumed int) {
	size := len(frame.ProtocolHeader)
	if len(input) < size {
		return 0
	}
	if header := string(input[:size]); header != frame.ProtocolHeader && header != header09 {
		c.log("wrong protocol header", "header", header)
		out := c.socket.Output()
		out.B = append(out.B, frame.ProtocolHeader...)
		c.end(nil)
		return size
	}
	c.state = starting
	c.send(0, frame.ConnectionStart{
		Minor: 9, ServerProperties: c.host.ServerProperties, Mechanisms: "PLAIN AMQPLAIN", Locales: "en_US",
	})
	return size
}

func credentials(m *frame.ConnectionStartOK) (name, password string, err error) {
	switch m.Mechanism {
	case "PLAIN":
		if parts := strings.SplitN(m.Response, "\x00", 3); len(parts) == 3 {
			return parts[1], parts[2], nil
		}
	case "AMQPLAIN":
		login, hasLogin := frame.Table(m.Response).Get("LOGIN")
		secret, hasSecret := frame.Table(m.Response).Get("PASSWORD")
		if hasLogin && hasSecret {
			return string(login.Data), string(secret.Data), nil
		}
	default:
		return "", "", frame.Errorf(frame.CommandInvalid, "unknown authentication mechanism '%s'", m.Mechanism)
	}
	return "", "", frame.Errorf(frame.SyntaxError, "malformed %s response", m.Mechanism)
}

func (c *connection) logIn(m *frame.ConnectionStartOK) error {
	capabilities, _ := m.ClientProperties.Get("capabilities")
	c.capabilities = capabilities.Table()
	name, password, err := credentials(m)
	if err != nil {
		return err
	}
	if c.user, err = c.host.Catalog.Authenticate(name, password, c.socket.Remote.Addr()); err != nil {
		c.log("login refused", "user", name, "reason", err)
		var farewell frame.Method
		if c.can("authentication_failure_close") {
			farewell = closeMethod(frame.Errorf(frame.AccessRefused, "Login was refused using authentication "+
				"mechanism %s. For details see the broker logfile.", m.Mechanism), 0)
		}
		c.end(farewell)
		return nil
	}
	c.state = tuning
	limits := &c.host.Limits
	c.send(0, frame.ConnectionTune{ChannelMax: limits.ChannelMax, FrameMax: limits.FrameMax, Heartbeat: limits.Heartbeat})
	return nil
}

func (c *connection) tune(m *frame.ConnectionTuneOK) error {
	c.state, c.frameMax, c.channelMax = opening, max(minFrameMax, int(min(m.FrameMax, c.host.FrameMax))), int(m.ChannelMax)
	c.heartbeat.interval = time.Duration(m.Heartbeat) * time.Second
	return cmp.Or(
		checkNegotiated("frame_max", int(m.FrameMax), minFrameMax, int(c.host.FrameMax)),
		checkNegotiated("channel_max", int(m.ChannelMax), 1, int(c.host.ChannelMax)),
	)
}

// checkNegotiated takes zero for no limit, in the value and in highest.
func checkNegotiated(name string, value, lowest, highest int) error {
	switch {
	case value != 0 && value < lowest:
		return frame.Errorf(frame.NotAllowed, "negotiated %s = %d is lower than the minimum allowed value (%d)", name, value, lowest)
	case highest != 0 && (value == 0 || value > highest):
		return frame.Errorf(frame.NotAllowed, "negotiated %s = %d is higher than the maximum allowed value (%d)", name, value, highest)
	}
	return nil
}

func (c *connection) open(m *frame.ConnectionOpen) error {
	if c.vhost = c.host.Catalog.VHost(m.VirtualHost); c.vhost == nil {
		return frame.Errorf(frame.NotAllowed, "vhost %s not found", m.VirtualHost)
	}
	c.state, c.channels = running, map[uint16]*channel{}
	c.send(0, frame.ConnectionOpenOK{})
	c.scheduleHeartbeat()
	return nil
}
