package bench

import (
	"errors"
	"strconv"
	"sync/atomic"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/internal/amqpclient"
)

var errCancelled = errors.New("the broker cancelled the consumer")

// consumer takes deliveries from some queues. It belongs to its client's reading goroutine.
type consumer struct {
	run           *run
	meter         *meter
	subscriptions []subscription
	echo          *echo // set for an RPC server
	replies       bool  // set for an RPC caller
	autoAck, poll bool
	alarm         *alarm // set for one that has to wait
	slow          bool
	pace          schedule
	paced         uint64

	conn       *amqpclient.Conn
	out        []byte
	unanswered int // consumes, and then cancels
	arrivedAt  micros

	current     *subscription // the message being read is from this one
	tag         uint64
	redelivered bool
	polled      int
	unacked     int
	uncommitted int
	lastTaken   uint64

	touched []*subscription
	starts  startTimes
	counts  Counts

	taken, surplus     int64
	reads, readsBehind int64

	cancelled atomic.Bool // cancels have been sent
	sated     atomic.Bool // it has taken its count of messages
	silent    atomic.Bool // no more deliveries can come
	gone      atomic.Bool // its client has ended
}

type subscription struct {
	queue    *queue
	arrivals []arrival
	reached  map[uint32]uint64 // nil where order is not promised
}

func (c *consumer) subscribe(conn *amqpclient.Conn) error {
	config := c.run.config
	c.conn, c.out, c.unacked, c.uncommitted, c.unanswered = conn, c.out[:0], 0, 0, 0
	if c.sated.Load() {
		c.silent.Store(true)
		return nil
	}
	for _, qos := range []frame.BasicQos{
		{PrefetchCount: uint16(config.Prefetch)}, {PrefetchCount: uint16(config.GlobalPrefetch), Global: true},
	} {
		if qos.PrefetchCount > 0 && !c.replies {
			if err := conn.Call(channel, qos, frame.IDBasicQosOK, nil); err != nil {
				return err
			}
		}
	}
	if config.ConsumerTx > 0 {
		if err := selectTransactions(conn); err != nil {
			return err
		}
	}
	if name := c.subscriptions[0].queue.name; c.replies && name != directReplyTo {
		// Not exclusive: after a break the broker may still hold the old connection.
		declare := frame.QueueDeclare{Queue: name, Durable: c.run.topology.durable, AutoDelete: true}
		if err := conn.Call(channel, declare, frame.IDQueueDeclareOK, nil); err != nil {
			return err
		}
	}
	arguments, _ := frame.TableOf(config.ConsumerArgs) // Validate has tried it
	for i, s := range c.subscriptions {
		clear(s.reached)
		if !c.poll {
			consume := frame.BasicConsume{Queue: s.queue.name, ConsumerTag: strconv.Itoa(i), NoAck: c.autoAck, Arguments: arguments}
			c.out = consume.Append(c.out, channel)
			c.unanswered++
		}
	}
	if c.poll {
		c.get()
	}
	return nil
}

func (c *consumer) subscribing() bool { return c.unanswered > 0 && !c.cancelled.Load() }

// appendCancels may be called by either of the client's goroutines, and works only once.
func (c *consumer) appendCancels(out []byte) []byte {
	if c.cancelled.Swap(true) || c.poll {
		return out
	}
	for i := range c.subscriptions {
		out = frame.BasicCancel{ConsumerTag: strconv.Itoa(i)}.Append(out, channel)
	}
	return out
}

// control handles the methods that carry no message.
func (c *consumer) control(id frame.MethodID) error {
	switch id {
	case frame.IDBasicConsumeOK:
		c.unanswered--
	case frame.IDBasicCancelOK:
		if c.unanswered--; c.unanswered == -len(c.subscriptions) {
			c.fallSilent()
		}
	case frame.IDBasicGetEmpty:
		c.pollAgain()
	case frame.IDBasicCancel:
		return errCancelled
	}
	return nil
}

func (c *consumer) fallSilent() {
	c.commit()
	c.endBatch()
	c.silent.Store(true)
}

func (c *consumer) pollAgain() {
	if c.cancelled.Load() {
		c.fallSilent()
		return
	}
	if interval := c.run.config.PollInterval; interval > 0 {
		c.pause(now() + interval.micros())
	}
	c.get()
}

func (c *consumer) get() {
	c.polled = following(c.polled, len(c.subscriptions))
	c.out = frame.BasicGet{Queue: c.subscriptions[c.polled].queue.name, NoAck: c.autoAck}.Append(c.out, channel)
}

// announce handles basic.deliver and basic.get-ok.
func (c *consumer) announce(id frame.MethodID, args []byte) error {
	if id == frame.IDBasicGetOK {
		var got frame.BasicGetOK
		err := got.Decode(args)
		c.current, c.tag, c.redelivered = &c.subscriptions[c.polled], got.DeliveryTag, got.Redelivered
		return err
	}
	var delivery frame.BasicDeliver
	if err := delivery.Decode(args); err != nil {
		return err
	}
	var index uint
	for _, digit := range delivery.ConsumerTag {
		index = 10*index + uint(digit-'0')
	}
	if index >= uint(len(c.subscriptions)) {
		return frame.Errorf(frame.CommandInvalid, "the broker delivered to unknown consumer %q", delivery.ConsumerTag)
	}
	c.current, c.tag, c.redelivered = &c.subscriptions[index], delivery.DeliveryTag, delivery.Redelivered
	return nil
}

// receive takes a whole message.
func (c *consumer) receive(m *inspection) {
	config := c.run.config
	if config.RequeueOnce && !c.redelivered {
		c.out = frame.BasicNack{DeliveryTag: c.tag, Requeue: true}.Append(c.out, channel)
	} else if !c.take(m) {
		return
	}
	if c.poll {
		c.pollAgain()
	}
	if config.WriteEach {
		c.flush()
	}
}

// take checks, counts and acknowledges a message. It returns false for one too many.
func (c *consumer) take(m *inspection) bool {
	config := c.run.config
	if c.echo != nil {
		c.out = c.echo.appendReply(c.out, c.conn.FrameMax())
	} else {
		c.book(m)
	}
	if config.ConsumerMessages > 0 && c.taken == config.ConsumerMessages {
		c.surplus++ // it was on its way before the cancel
		return false
	}
	c.taken++
	if c.echo == nil {
		c.counts.Received++
		c.counts.ReceivedBytes += int64(m.size)
		if m.stamped && !m.damaged {
			c.starts.add(m.sentNear(c.arrivedAt))
		}
	}
	if c.slow {
		c.dawdle()
	}
	c.lastTaken = c.tag
	if c.unacked++; c.unacked >= config.AckEvery {
		c.acknowledge()
	}
	if c.uncommitted++; c.uncommitted == config.ConsumerTx {
		c.commit()
	}
	if c.taken == config.ConsumerMessages {
		c.commit()
		c.out = c.appendCancels(c.out)
		c.endBatch()
		c.sated.Store(true)
	}
	return true
}

// book notes the message for its queue's ledger, which is locked only once a batch.
func (c *consumer) book(m *inspection) {
	s := c.current
	if (!m.stamped || m.damaged) && !s.queue.enterUnsound(m, &c.counts) {
		return
	}
	if len(s.arrivals) == 0 {
		c.touched = append(c.touched, s)
	} else if last := &s.arrivals[len(s.arrivals)-1]; last.first.plus(last.count) == m.id && last.redelivered == c.redelivered {
		last.count++
		return
	}
	s.arrivals = append(s.arrivals, arrival{first: m.id, count: 1, redelivered: c.redelivered})
}

func (c *consumer) acknowledge() {
	if c.unacked > 0 && !c.autoAck {
		c.out = frame.BasicAck{DeliveryTag: c.lastTaken, Multiple: c.unacked > 1}.Append(c.out, channel)
	}
	c.unacked = 0
}

// commit makes the broker forget all that has been taken, with or without transactions.
func (c *consumer) commit() {
	c.acknowledge()
	if c.uncommitted > 0 && c.run.config.ConsumerTx > 0 {
		c.out = frame.TxCommit{}.Append(c.out, channel)
	}
	c.uncommitted = 0
}

// dawdle spends a slow consumer's time on a message.
func (c *consumer) dawdle() {
	config := c.run.config
	until := now() + config.ConsumerLatency.micros()
	if config.ConsumerRate > 0 {
		// Idle time earns no burst, but a late wake-up is made up for.
		if !c.pace.paced() || c.pace.at(c.paced+1) < now()-timerError {
			c.pace, c.paced = newSchedule(now(), config.ConsumerRate, 0), 0
		}
		c.paced++
		until = max(until, c.pace.at(c.paced))
	}
	c.pause(until)
}

// pause is skipped in the drain, which only has to find out what the broker holds.
func (c *consumer) pause(until micros) {
	if !c.run.draining.happened() {
		c.endBatch()
		c.alarm.sleepUntil(until, c.run.draining)
		c.arrivedAt = now()
	}
}

func (c *consumer) beginBatch(readAt micros) {
	c.arrivedAt = readAt
	c.reads++
	if c.conn.Behind() {
		c.readsBehind++
	}
}

func (c *consumer) endBatch() {
	c.flush()
	c.meter.time(deliveryLatency, &c.starts, c.arrivedAt)
	c.meter.count(c.counts)
	// The counts go first: the run ends when the ledgers are complete.
	c.counts = Counts{}
	for _, s := range c.touched {
		s.queue.enter(s.arrivals, s.reached, &c.counts)
		s.arrivals = s.arrivals[:0]
	}
	if c.counts != (Counts{}) {
		c.meter.count(c.counts)
	}
	c.touched, c.counts = c.touched[:0], Counts{}
}

func (c *consumer) flush() {
	if len(c.out) > 0 {
		_ = c.conn.Write(c.out) // the next read meets the same break, and may learn the reason
		c.out = c.out[:0]
	}
}
