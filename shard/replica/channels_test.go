package replica

import (
	"encoding/binary"
	"maps"
	"slices"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/shard/ids"
	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/message"
)

// modelQueue is a queue's definition, and a ledger of what clients have seen of it.
type modelQueue struct {
	id       mail.QueueID
	settings *mail.Settings
	deleted  bool
	sent     []*sent           // a message's body is its position here
	byID     map[uint64]uint64 // the body that each delivered id had
}

// sent is what became of one message.
type sent struct {
	publisher          uint64 // a node's incarnation
	confirmed, refused bool
	id                 uint64
	deliveries         int
	cameAsNew          bool
	done               bool // some consumer has acked it, or took it with no ack
}

func (w *world) declare(replicas []*node, adjust func(*mail.Settings)) *modelQueue {
	q := &modelQueue{id: mail.QueueID(len(w.queues)), settings: mail.PlainSettings("/", "q"), byID: map[uint64]uint64{}}
	placement := &mail.Placement{Home: replicas[0].seat.Node}
	for _, n := range replicas {
		placement.Replicas, placement.Founders = append(placement.Replicas, n.seat.Node), append(placement.Founders, n.seat)
	}
	q.settings.Durable, q.settings.Placement = true, placement
	adjust(q.settings)
	w.queues = append(w.queues, q)
	return q
}

func (q *modelQueue) moveTo(replicas []*node) {
	settings := *q.settings
	settings.Placement = &mail.Placement{Home: replicas[0].seat.Node, Founders: q.settings.Placement.Founders}
	for _, n := range replicas {
		settings.Placement.Replicas = append(settings.Placement.Replicas, n.seat.Node)
	}
	q.settings = &settings
}

func (w *world) queue(id mail.QueueID) *modelQueue { return w.queues[id] }

// channels are a node's clients. They die with it.
type channels struct {
	lastID    uint64
	asked     map[uint64]func(*mail.Letter)
	consumers []*modelConsumer
}

type modelConsumer struct {
	queue     *modelQueue
	id        uint64 // zero for the gets
	noAck     bool
	prefetch  int
	unacked   []uint64
	halted    bool
	cancelled bool
	received  []uint64 // bodies
}

func (n *node) letter(kind mail.Kind, q *modelQueue) *mail.Letter {
	l := mail.New(kind, q.id)
	l.Channel.Channel = 1
	n.box = append(n.box, l)
	return l
}

func (n *node) ask(kind mail.Kind, q *modelQueue, then func(*mail.Letter)) *mail.Letter {
	if n.lastID++; n.asked == nil {
		n.asked = map[uint64]func(*mail.Letter){}
	}
	l := n.letter(kind, q)
	l.Ticket, n.asked[n.lastID] = n.lastID, then
	return l
}

func (n *node) publish(q *modelQueue, count int) {
	first := uint64(len(q.sent))
	l := n.ask(mail.Publish, q, func(confirm *mail.Letter) {
		for body := first; body < first+uint64(count); body++ {
			refused := slices.ContainsFunc(confirm.IDs, func(r ids.Range) bool { return r.First <= body && body < r.End })
			q.sent[body].refused, q.sent[body].confirmed = refused, !refused
		}
	})
	for range count {
		body := uint64(len(q.sent))
		m := message.Message{Body: binary.AppendUvarint(nil, body), Time: n.now}
		m.Properties = frame.NoProperties.AppendWith(nil, frame.Priority, []byte{byte(body % 3)})
		run := message.Run{First: body}
		if n.host.writer.Write(&m, &run); len(l.Runs) == 0 || !l.Runs[len(l.Runs)-1].Extend(&run) {
			l.Runs = append(l.Runs, run.Retained())
		}
		q.sent = append(q.sent, &sent{publisher: n.host.Incarnation})
	}
}

func (n *node) consume(q *modelQueue, prefetch int, noAck bool) *modelConsumer {
	c := &modelConsumer{queue: q, prefetch: prefetch, noAck: noAck}
	l := n.ask(mail.Consume, q, func(answer *mail.Letter) { c.cancelled = c.cancelled || answer.Outcome != mail.OK })
	c.id = l.Ticket
	l.Consumer, l.Count, l.Window, l.Flags = c.id, uint64(prefetch), 200, mail.NoAck.If(noAck)
	n.consumers = append(n.consumers, c)
	return c
}

func (n *node) get(q *modelQueue) {
	c := &modelConsumer{queue: q, cancelled: true}
	n.consumers = append(n.consumers, c)
	n.ask(mail.Get, q, c.take)
}

// takeBack settles or requeues the consumer's oldest deliveries.
func (n *node) takeBack(c *modelConsumer, kind mail.Kind, count int) {
	if count == 0 {
		return
	}
	l := n.letter(kind, c.queue)
	l.Consumer = c.id
	for _, id := range c.unacked[:count] {
		s := c.queue.sent[c.queue.byID[id]]
		l.IDs, s.done = ids.Append(l.IDs, ids.One(id)), s.done || kind != mail.Requeue
	}
	c.unacked = c.unacked[count:]
}

// close is a channel's: halt, requeue, cancel.
func (n *node) close(c *modelConsumer) {
	n.ask(mail.Halt, c.queue, func(*mail.Letter) {
		c.halted = true
		n.takeBack(c, mail.Requeue, len(c.unacked))
		n.ask(mail.Cancel, c.queue, func(*mail.Letter) { c.cancelled = true }).Consumer = c.id
	}).Consumer = c.id
}

func (n *node) consumerOf(l *mail.Letter) *modelConsumer {
	return n.consumers[slices.IndexFunc(n.consumers, func(c *modelConsumer) bool { return c.id == l.Consumer })]
}

// noteAutoAcked counts a delivery without ack as done once it has reached its node.
func (n *node) noteAutoAcked(l *mail.Letter) {
	for i := 0; l.Kind == mail.Deliver && n.consumerOf(l).noAck && i < len(l.Runs); i++ {
		for _, m := range l.Runs[i].All() {
			body, _ := binary.Uvarint(m.Body)
			n.queue(l.Queue).sent[body].done = true
		}
	}
}

func (n *node) receive(l *mail.Letter) {
	defer l.Free()
	switch l.Kind {
	case mail.Deliver:
		c := n.consumerOf(l)
		if c.halted {
			failf("a halted consumer was sent a message")
		}
		c.take(l)
		credit := n.letter(mail.Credit, c.queue)
		credit.Consumer = c.id
		for i := range l.Runs {
			credit.Window += l.Runs[i].Size()
		}
	case mail.Cancelled:
		if n.consumerOf(l).cancelled = true; !n.queue(l.Queue).deleted {
			failf("a consumer was cancelled")
		}
	default:
		then := n.asked[l.Ticket]
		if delete(n.asked, l.Ticket); then == nil {
			failf("ticket %d was answered twice", l.Ticket)
		}
		then(l)
	}
}

func (c *modelConsumer) take(l *mail.Letter) {
	for _, run := range l.Runs {
		for id, m := range run.All() {
			body, _ := binary.Uvarint(m.Body)
			c.queue.noteDelivery(id, body, run.Redelivered)
			if c.received = append(c.received, body); !c.noAck {
				c.unacked = append(c.unacked, id)
			}
		}
	}
	if c.prefetch > 0 && len(c.unacked) > c.prefetch {
		failf("a consumer holds %d messages, with a prefetch of %d", len(c.unacked), c.prefetch)
	}
}

func (q *modelQueue) noteDelivery(id, body uint64, redelivered bool) {
	if body >= uint64(len(q.sent)) {
		failf("message %d was never published", body)
	}
	s := q.sent[body]
	switch other, seen := q.byID[id]; {
	case seen && other != body:
		failf("id %d is both message %d and message %d", id, other, body)
	case s.cameAsNew && !redelivered:
		failf("message %d came twice without being marked as redelivered", body)
	case s.deliveries > 0 && s.id != id && q.settings.Type == mail.Classic: // a quorum queue renumbers what is returned
		failf("message %d is stored twice, as %d and %d", body, s.id, id)
	case s.deliveries == 0:
		s.id = id
	}
	q.byID[id] = body
	s.deliveries, s.cameAsNew = s.deliveries+1, s.cameAsNew || !redelivered
}

// checkDrained is for a queue that has nothing left.
func (q *modelQueue) checkDrained() {
	for body, s := range q.sent {
		if s.confirmed && !s.done {
			failf("message %d of queue %d was confirmed, and is lost", body, q.id)
		}
	}
	type stream struct {
		publisher uint64
		lane      uint8
	}
	last := map[stream]uint64{}
	for _, id := range slices.Sorted(maps.Keys(q.byID)) {
		body := q.byID[id]
		key := stream{q.sent[body].publisher, laneOf(id)}
		if returned := q.settings.Type == mail.Quorum && key.lane == 2; !returned && body < last[key] {
			failf("message %d is stored after message %d of the same publisher", body, last[key])
		}
		last[key] = body
	}
}
