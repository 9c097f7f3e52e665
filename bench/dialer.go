package bench

import (
	"context"
	"errors"
	"fmt"
	"time"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/internal/amqpclient"
)

// channel is the one channel of each connection.
const channel = 1

const (
	firstRetryDelay = 10 * time.Millisecond
	maxRetryDelay   = 500 * time.Millisecond
)

// dialer opens one of a run's connections, as often as it takes.
type dialer struct {
	// lifetime ends the connection, whatever it is waiting for.
	lifetime context.Context
	uris     []amqpclient.URI
	next     int
	options  amqpclient.Options
}

// dial tries each URI once, from the one whose turn it is, and opens the channel.
func (d *dialer) dial() (conn *amqpclient.Conn, err error) {
	for range d.uris {
		uri := d.uris[d.next%len(d.uris)]
		d.next++
		if conn, err = amqpclient.Dial(d.lifetime, uri, d.options); err == nil || !transient(err) {
			break
		}
	}
	if err != nil {
		return nil, err
	}
	over := d.lifetime.Done()
	go func() {
		select {
		case <-over:
			conn.Abort()
		case <-conn.Ended():
		}
	}()
	if err := conn.OpenChannel(channel); err != nil {
		conn.Abort()
		return nil, err
	}
	return conn, nil
}

// transient tells a broker that is down or going down from one that refuses what was asked.
func transient(err error) bool {
	refusal, refused := errors.AsType[*frame.Exception](err)
	return !refused || refusal.Code == frame.ConnectionForced || refusal.Code == frame.InternalError
}

// retry repeats work until it succeeds, the timeout passes or stop closes. It retries refusals
// too: a broker that is starting gives them for queues that it has yet to recover.
func (d *dialer) retry(stop <-chan struct{}, work func() error) error {
	deadline := time.Now().Add(d.options.Timeout)
	for delay := firstRetryDelay; ; delay = min(2*delay, maxRetryDelay) {
		err := work()
		if err == nil {
			return nil
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("the broker did not come back in %v: %w", d.options.Timeout, err)
		}
		select {
		case <-time.After(delay):
		case <-stop:
			return err
		}
	}
}

// caller is a connection for synchronous calls, which is dialled when it is needed.
type caller struct {
	dialer
	conn *amqpclient.Conn
}

func (c *caller) use(work func(*amqpclient.Conn) error) (err error) {
	if c.conn == nil {
		if c.conn, err = c.dial(); err != nil {
			return err
		}
	}
	if err = work(c.conn); err != nil {
		c.close()
	}
	return err
}

func (c *caller) close() {
	if c.conn != nil {
		_ = c.conn.Close() // it only says goodbye
		c.conn = nil
	}
}
