package client

import (
	"errors"
	"io"
	"time"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/internal/catalog"
)

// closeTimeout is how long a client has to answer a close, or to hang up after one.
const closeTimeout = 10 * time.Second

// teardown is how far a connection has got in closing.
type teardown struct {
	drained, disconnected bool
}

func closeMethod(e *frame.Exception, cause frame.MethodID) frame.ConnectionClose {
	return frame.ConnectionClose{Code: e.Code, Text: e.Text, Cause: cause}
}

func (c *connection) log(event string, details ...any) {
	who := []any{"peer", c.socket.Remote}
	if c.vhost != nil {
		who = append(who, "user", c.user, "vhost", c.vhost.Name)
	}
	c.host.Logger.Warn(event, append(who, details...)...)
}

// refuse closes the connection if there is an error.
func (c *connection) refuse(err error, cause frame.MethodID) {
	if err != nil {
		c.abort(exceptionFor(err, cause), cause)
	}
}

// abort closes the connection from our side.
func (c *connection) abort(e *frame.Exception, cause frame.MethodID) {
	if c.state == greeting {
		c.socket.Close(nil)
		return
	}
	c.closeWith(e, func() {
		c.state = closing
		c.send(0, closeMethod(e, cause))
	})
}

// lostFraming closes a connection whose next frame, and so its close-ok, cannot be found.
func (c *connection) lostFraming(kind frame.Type, err error) {
	if c.state > running {
		c.end(nil)
		return
	}
	e := frame.Errorf(frame.FrameError, "type %d, %v", kind, err)
	c.closeWith(e, func() { c.end(closeMethod(e, 0)) })
}

func (c *connection) closeWith(e *frame.Exception, tell func()) {
	if c.state > running {
		return
	}
	if e.Code != frame.ConnectionForced {
		c.log("closing connection", "error", e)
	}
	c.drain(tell)
}

// drain gives back all that the connection holds: first its channels' messages, then its queues.
// Only then does it call then, so that what the client does next finds them given back.
func (c *connection) drain(then func()) {
	c.timer.Reset(closeTimeout)
	c.state = draining
	c.updatePause()
	finish := func(error) {
		c.drained = true
		if c.admission != nil {
			c.admission.Close()
		}
		then()
		c.updatePause()
		c.forgetIfDone()
	}
	remaining := 1 + len(c.channels)
	channelDone := func() {
		if remaining--; remaining > 0 {
			return
		}
		if c.ownsQueues {
			c.submit(&catalog.ReleaseOwner{Owner: c.owner()}, finish)
		} else {
			finish(nil)
		}
	}
	for _, ch := range c.channels {
		ch.drain(channelDone)
	}
	channelDone()
}

// end sends the last method, if any, and waits for the client to hang up.
func (c *connection) end(farewell frame.Method) {
	if farewell != nil {
		c.send(0, farewell)
	}
	if c.state <= running {
		c.drained = true // it never held anything
	}
	c.state = ended
	c.socket.Shutdown()
	if c.host.stopped == nil && !c.disconnected {
		c.timer.Reset(closeTimeout)
	}
}

// Closed follows the socket's closing, for whatever cause.
func (c *connection) Closed(cause error) {
	c.disconnected = true
	for _, ch := range c.channels {
		ch.dropAssembly()
	}
	if c.state <= running {
		// A health check connects and hangs up without a word.
		if c.socket.BytesRead > 0 && cause != nil {
			if errors.Is(cause, io.EOF) {
				cause = errors.New("the client hung up without closing")
			}
			c.log("connection lost", "error", cause)
		}
		c.drain(func() {})
	}
	c.forgetIfDone()
	c.host.postOutbox()
}

func (c *connection) forgetIfDone() {
	if c.drained && c.disconnected {
		c.timer.Stop()
		c.retire()
		delete(c.host.connections, c)
		c.host.checkStopped()
	}
}
