package client

import (
	"slices"
	"strings"

	"leveret.example/leveret/frame"
)

// external logs in the user whose name the transport has already proved.
const external = "EXTERNAL"

// mechanisms returns those offered to this client.
func (c *connection) mechanisms() []string {
	offered := slices.Clone(c.host.Mechanisms)
	if offered == nil {
		offered = []string{"PLAIN", "AMQPLAIN"}
	}
	switch {
	case isInProcess(&c.socket.Peer):
		return []string{external}
	case c.socket.Identity == "":
		return slices.DeleteFunc(offered, func(name string) bool { return name == external })
	}
	return offered
}

func credentials(m *frame.ConnectionStartOK) (name, password string, ok bool) {
	if m.Mechanism == "AMQPLAIN" {
		login, hasLogin := frame.Table(m.Response).Get("LOGIN")
		secret, hasSecret := frame.Table(m.Response).Get("PASSWORD")
		return string(login.Data), string(secret.Data), hasLogin && hasSecret
	}
	if parts := strings.SplitN(m.Response, "\x00", 3); len(parts) == 3 {
		return parts[1], parts[2], true
	}
	return "", "", false
}

func (c *connection) logIn(m *frame.ConnectionStartOK) (err error) {
	if !slices.Contains(c.mechanisms(), m.Mechanism) {
		return frame.Errorf(frame.CommandInvalid, "unknown authentication mechanism '%s'", m.Mechanism)
	}
	c.clientProperties, c.mechanism = m.ClientProperties, m.Mechanism
	name, password, ok := credentials(m)
	switch from := c.socket.Remote.Addr(); {
	case m.Mechanism == external:
		name = c.socket.Identity
		_, err = c.host.Catalog.AuthenticateExternal(name, from)
	case !ok:
		return frame.Errorf(frame.SyntaxError, "malformed %s response", m.Mechanism)
	default:
		_, err = c.host.Catalog.Authenticate(name, password, from)
	}
	if err != nil {
		c.refuseLogin(name, err)
		return nil
	}
	c.state, c.user = tuning, name
	limits := &c.host.Limits
	c.send(0, frame.ConnectionTune{ChannelMax: limits.ChannelMax, FrameMax: limits.FrameMax, Heartbeat: limits.Heartbeat})
	return nil
}

func (c *connection) refuseLogin(name string, reason error) {
	c.log("login refused", "user", name, "reason", reason)
	var farewell frame.Method
	if c.can("authentication_failure_close") {
		farewell = closeMethod(frame.Errorf(frame.AccessRefused, "Login was refused using authentication "+
			"mechanism %s. For details see the broker logfile.", c.mechanism), 0)
	}
	c.end(farewell)
}
