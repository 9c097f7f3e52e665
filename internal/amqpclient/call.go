package amqpclient

import (
	"fmt"
	"time"

	"leveret.example/leveret/frame"
)

// Reply is a method that can be decoded.
type Reply interface {
	Decode(args []byte) error
}

// Call sends a request and waits for the method that answers it, which it decodes into reply
// unless that is nil. Other frames are discarded, so it is not for a connection that consumes.
func (c *Conn) Call(channel uint16, request frame.Method, answer frame.MethodID, reply Reply) error {
	return c.Within(func() error { return c.exchange(channel, request, answer, reply) })
}

// OpenChannel opens a channel, or opens it again after the broker has closed it.
func (c *Conn) OpenChannel(channel uint16) error {
	return c.Call(channel, frame.ChannelOpen{}, frame.IDChannelOpenOK, nil)
}

// CloseChannel returns once the broker has dealt with all that the channel sent.
func (c *Conn) CloseChannel(channel uint16) error {
	return c.Call(channel, frame.ChannelClose{Code: frame.ReplySuccess}, frame.IDChannelCloseOK, nil)
}

// Close says goodbye and closes the socket.
func (c *Conn) Close() error {
	defer c.Abort()
	return c.Call(0, frame.ConnectionClose{Code: frame.ReplySuccess}, frame.IDConnectionCloseOK, nil)
}

// Within ends the connection if work takes longer than the timeout.
func (c *Conn) Within(work func() error) error {
	defer time.AfterFunc(c.options.Timeout, func() {
		_ = c.fail(fmt.Errorf("no answer from the broker in %v", c.options.Timeout))
	}).Stop()
	return work()
}

func (c *Conn) exchange(channel uint16, request frame.Method, answer frame.MethodID, reply Reply) error {
	if err := c.Send(channel, request); err != nil {
		return err
	}
	return c.await(channel, answer, reply)
}

func (c *Conn) await(channel uint16, answer frame.MethodID, reply Reply) error {
	for {
		f, err := c.Next()
		if err == nil && f.Type == 0 {
			err = c.Fill()
		}
		if err != nil {
			return err
		}
		id, args := frame.SplitMethod(f.Payload)
		if f.Type != frame.TypeMethod || f.Channel != channel || id != answer {
			continue
		}
		if reply == nil {
			return nil
		}
		return reply.Decode(args)
	}
}
