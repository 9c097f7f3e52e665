package client

import (
	"cmp"
	"strings"
	"time"

	"leveret.example/leveret/frame"
)

const (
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
		Minor: 9, ServerProperties: c.host.ServerProperties, Mechanisms: strings.Join(c.mechanisms(), " "), Locales: "en_US",
	})
	return size
}

func (c *connection) tune(m *frame.ConnectionTuneOK) error {
	c.state, c.frameMax, c.channelMax = opening, max(minFrameMax, int(min(m.FrameMax, c.host.FrameMax))), int(m.ChannelMax)
	c.interval = time.Duration(m.Heartbeat) * time.Second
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

func (c *connection) open(m *frame.ConnectionOpen) (err error) {
	vhost := c.host.Catalog.VHost(m.VirtualHost)
	if vhost == nil {
		return frame.Errorf(frame.NotAllowed, "vhost %s not found", m.VirtualHost)
	}
	if c.admission, err = c.host.Catalog.Admit(c.user, m.VirtualHost); err != nil {
		return err
	}
	c.state, c.vhost, c.channels = running, vhost, map[uint16]*channel{}
	c.noteOpened()
	c.send(0, frame.ConnectionOpenOK{})
	c.scheduleHeartbeat()
	return nil
}
