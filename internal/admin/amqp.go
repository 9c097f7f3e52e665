package admin

import (
	"context"
	"errors"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/internal/amqpclient"
	"leveret.example/leveret/shard/client"
)

// channel is the one that overAMQP opens.
const channel = 1

// overAMQP acts as the request's user in the path's vhost, so that a client's checks apply.
func (s *server) overAMQP(r *request, work func(*amqpclient.Conn) error) error {
	if err := s.Catalog.CheckVHost(r.user.Name, r.vhost.Name); err != nil {
		return notAuthorised("Access refused.")
	}
	socket, err := s.Connect(r.user.Name)
	if err != nil {
		return err
	}
	c, err := amqpclient.Open(r.Context(), socket, amqpclient.URI{User: r.user.Name, VirtualHost: r.vhost.Name},
		amqpclient.Options{Name: client.UnlistedName, External: true})
	if err != nil {
		return err
	}
	defer c.Abort()
	defer context.AfterFunc(r.Context(), c.Abort)()
	if err = c.OpenChannel(channel); err == nil {
		err = work(c)
	}
	// The goodbye is answered once the queues have what was sent, but not while an alarm blocks a publisher.
	if _, refused := errors.AsType[*frame.Exception](err); err == nil || refused {
		_ = c.Close()
	}
	return err
}

// nextFrame waits for one. It is valid until the next call.
func nextFrame(c *amqpclient.Conn) (f frame.Frame, err error) {
	for f, err = c.Next(); err == nil && f.Type == 0; f, err = c.Next() {
		if err := c.Fill(); err != nil {
			return f, err
		}
	}
	return f, err
}

// nextMethod passes over content. The arguments are valid until the next frame is read.
func nextMethod(c *amqpclient.Conn) (frame.MethodID, []byte, error) {
	for {
		f, err := nextFrame(c)
		if err != nil || f.Type == frame.TypeMethod {
			id, args := frame.SplitMethod(f.Payload)
			return id, args, err
		}
	}
}

func checkShort(field, text string) error {
	if len(text) > frame.MaxShortString {
		return badRequest("%s is longer than %d bytes", field, frame.MaxShortString)
	}
	return nil
}
