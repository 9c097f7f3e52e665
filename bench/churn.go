package bench

import (
	"fmt"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/internal/amqpclient"
)

// churner creates and removes one kind of thing, over and over. Its queues are exclusive, so
// they go with its connection however the run ends.
type churner struct {
	caller
	run   *run
	meter *meter
	alarm *alarm
	index int

	cycles   uint64
	anchored *amqpclient.Conn // the connection that has the queue for bindings
	anchor   string
}

func (c *churner) serve() {
	defer c.close()
	select {
	case <-c.run.started:
	case <-c.run.draining:
		return
	}
	config := c.run.config
	plan := newSchedule(c.run.startedAt, config.ChurnRate, float64(c.index)/float64(config.Churners))
	var starts startTimes
	for ; ; c.cycles++ {
		at := now()
		if plan.paced() {
			at = plan.at(c.cycles)
			c.alarm.sleepUntil(at, c.run.draining)
		}
		if c.run.draining.happened() {
			return
		}
		if err := c.persist(); err != nil {
			if !c.run.draining.happened() {
				c.run.fail(fmt.Errorf("%s: %w", c.options.Name, err))
			}
			return
		}
		starts.add(at)
		c.meter.time(churnLatency, &starts, now())
		c.meter.count(Counts{Churned: 1})
	}
}

// persist does one cycle, on a new connection if need be.
func (c *churner) persist() error {
	err := c.use(c.cycle)
	if err == nil || !c.run.config.Reconnect || !transient(err) {
		return err
	}
	c.meter.count(Counts{Reconnects: 1})
	brokeAt := now()
	return c.retry(c.run.draining, func() error {
		if err := c.run.topology.declare(brokeAt); err != nil {
			return err
		}
		return c.use(c.cycle)
	})
}

func (c *churner) cycle(conn *amqpclient.Conn) error {
	switch c.run.config.Churn {
	case ChurnConnections:
		other, err := c.dial()
		if err != nil {
			return err
		}
		return other.Close()
	case ChurnChannels:
		if err := conn.OpenChannel(channel + 1); err != nil {
			return err
		}
		return conn.CloseChannel(channel + 1)
	case ChurnQueues:
		name, err := c.declareQueue(conn)
		if err != nil {
			return err
		}
		return conn.Call(channel, frame.QueueDelete{Queue: name}, frame.IDQueueDeleteOK, nil)
	}
	return c.cycleBinding(conn)
}

func (c *churner) declareQueue(conn *amqpclient.Conn) (name string, err error) {
	var declared frame.QueueDeclareOK
	err = conn.Call(channel, frame.QueueDeclare{Exclusive: true}, frame.IDQueueDeclareOK, &declared)
	return declared.Queue, err
}

// cycleBinding changes the exchange that carries the run's messages, where a binding can match
// none of them.
func (c *churner) cycleBinding(conn *amqpclient.Conn) (err error) {
	if c.anchored != conn {
		if c.anchor, err = c.declareQueue(conn); err != nil {
			return err
		}
		c.anchored = conn
	}
	plan := c.run.topology.plan
	bind := frame.QueueBind{Queue: c.anchor, Exchange: plan.exchange, RoutingKey: fmt.Sprintf("churn.%d.*", c.cycles)}
	if plan.exchange == "" || plan.exchangeType == "fanout" {
		bind.Exchange = "amq.direct"
	} else if plan.exchangeType == "headers" {
		bind.Arguments = frame.Table{}.With("churn", frame.IntValue(int64(c.cycles)))
	}
	if err := conn.Call(channel, bind, frame.IDQueueBindOK, nil); err != nil {
		return err
	}
	unbind := frame.QueueUnbind{Queue: bind.Queue, Exchange: bind.Exchange, RoutingKey: bind.RoutingKey, Arguments: bind.Arguments}
	return conn.Call(channel, unbind, frame.IDQueueUnbindOK, nil)
}
