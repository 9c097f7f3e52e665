package bench

import (
	"errors"
	"fmt"
	"sync"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/internal/amqpclient"
)

var errClosed = errors.New("closed as asked")

// client is a connection that carries messages. An RPC caller has both halves, others have one.
// One goroutine reads and keeps the connection alive; a second publishes and says goodbye.
type client struct {
	dialer
	run      *run
	meter    *meter
	producer *producer
	consumer *consumer

	conn     *amqpclient.Conn
	readAt   micros
	content  frame.MethodID // the method whose content is being read
	message  inspection
	inBody   bool
	awaiting bool // a content header
}

// connect returns once the broker is ready to deliver to the client and take its publishes.
func (c *client) connect() (err error) {
	if c.conn, err = c.dial(); err != nil {
		return err
	}
	c.awaiting, c.inBody = false, false
	if c.producer != nil {
		err = c.producer.prepare(c.conn)
	}
	if c.consumer != nil && err == nil {
		err = c.consumer.subscribe(c.conn)
		if err == nil {
			err = c.conn.Within(func() error { return c.readWhile(c.consumer.subscribing) })
		}
	}
	if err != nil {
		c.conn.Abort()
		return fmt.Errorf("%s: %w", c.options.Name, err)
	}
	return nil
}

// serve keeps the client going until the run closes it, or fails the run.
func (c *client) serve() {
	if c.consumer != nil {
		defer c.consumer.gone.Store(true)
	}
	for {
		err := c.converse()
		if errors.Is(err, errClosed) || c.run.stopping.happened() {
			return
		}
		if c.run.config.Reconnect && transient(err) {
			c.meter.count(Counts{Reconnects: 1})
			c.run.breaks.Add(1)
			err = c.reconnect()
		} else {
			err = fmt.Errorf("%s: %w", c.options.Name, err)
		}
		if err != nil {
			if !c.run.stopping.happened() {
				c.run.fail(err)
			}
			return
		}
	}
}

func (c *client) reconnect() error {
	return c.retry(c.run.stopping, func() error {
		if err := c.run.topology.declare(c.readAt); err != nil {
			return err
		}
		defer func() { c.readAt = now() }() // after a failure, declare again
		return c.connect()
	})
}

// converse returns why the connection ended.
func (c *client) converse() error {
	var writer sync.WaitGroup
	writer.Go(c.write)
	err := c.readWhile(func() bool { return true })
	c.conn.Abort()
	writer.Wait()
	if c.producer != nil {
		c.producer.confirms.abandon()
	}
	c.readAt = now()
	return err
}

// write ignores its errors: the reader meets the same break, and may learn the reason.
func (c *client) write() {
	reached := func(e event) bool {
		select {
		case <-e:
			return true
		case <-c.conn.Ended():
			return false
		}
	}
	if c.producer != nil && reached(c.run.started) {
		c.producer.publish(c.conn)
	}
	if c.consumer != nil && reached(c.run.stopping) {
		_ = c.conn.Write(c.consumer.appendCancels(nil))
	}
	if reached(c.run.closing) {
		_ = c.conn.Send(0, frame.ConnectionClose{Code: frame.ReplySuccess})
	}
}

// readWhile handles a read's frames together, with one look at the clock and one write back.
func (c *client) readWhile(wanted func() bool) error {
	for {
		err := c.readBuffered()
		if c.producer != nil {
			c.producer.confirms.endBatch(c.readAt)
		}
		if c.consumer != nil {
			c.consumer.endBatch()
		}
		if err != nil || !wanted() {
			return err
		}
		if err := c.conn.Fill(); err != nil {
			return err
		}
		c.readAt = now()
		if c.consumer != nil {
			c.consumer.beginBatch(c.readAt)
		}
	}
}

func (c *client) readBuffered() error {
	for {
		f, err := c.conn.Next()
		switch {
		case f.Type == frame.TypeBody && c.inBody:
			c.readBody(f.Payload)
		case f.Type == frame.TypeHeader && c.awaiting:
			err = c.readHeader(f.Payload)
		case f.Type == frame.TypeMethod && !c.awaiting && !c.inBody:
			err = c.readMethod(frame.SplitMethod(f.Payload))
		case f.Type == 0:
			return err
		default:
			err = frame.Errorf(frame.UnexpectedFrame, "the broker sent a frame of type %d out of turn", f.Type)
		}
		if err != nil {
			return err
		}
	}
}

func (c *client) readMethod(id frame.MethodID, args []byte) error {
	c.content = id
	switch {
	case c.consumer != nil && (id == frame.IDBasicDeliver || id == frame.IDBasicGetOK):
		c.awaiting = true
		return c.consumer.announce(id, args)
	case c.producer != nil && (id == frame.IDBasicAck || id == frame.IDBasicNack):
		return c.producer.confirms.settle(id, args)
	case c.producer != nil && id == frame.IDTxCommitOK:
		c.producer.confirms.committed()
	case c.producer != nil && id == frame.IDBasicReturn:
		c.awaiting = true
	case c.producer != nil && id == frame.IDBasicQosOK:
		c.producer.finished.Store(true)
	case id == frame.IDConnectionCloseOK:
		return errClosed
	case c.consumer != nil:
		return c.consumer.control(id)
	}
	return nil
}

func (c *client) readHeader(payload []byte) error {
	var header frame.ContentHeader
	if err := header.Decode(payload); err != nil {
		return err
	}
	c.awaiting, c.inBody = false, true
	c.message.begin(int(min(header.BodySize, maxSize+1)))
	if c.consumer != nil && c.consumer.echo != nil {
		c.consumer.echo.begin(header.Properties)
	}
	if header.BodySize == 0 {
		c.readBody(nil)
	}
	return nil
}

func (c *client) readBody(part []byte) {
	c.message.add(part)
	if c.consumer != nil && c.consumer.echo != nil {
		c.consumer.echo.add(part)
	}
	if !c.message.complete() {
		return
	}
	c.inBody = false
	if c.content == frame.IDBasicReturn {
		c.producer.returned(&c.message)
	} else {
		c.consumer.receive(&c.message)
	}
}
