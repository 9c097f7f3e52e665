package client

import (
	"math"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/shard/budget"
	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/message"
	"leveret.example/leveret/shard/tally"
)

// flushSize is the output that is written at once, while it is still in the cache.
const flushSize = 256 << 10

// consumerWindows are the bytes that queues may send a shard's consumers before they need credit.
var consumerWindows = budget.Budget{Total: 4 << 20, Least: 32 << 10, Most: 512 << 10}

// isCreditor spares a quiet consumer a letter for every message.
func (c *consumer) isCreditor() bool { return c.owed >= c.window/4 }

func (ch *channel) deliver(c *consumer, l *mail.Letter) {
	socket, wasCreditor := ch.conn.socket, c.isCreditor()
	var count uint64
	for i := range l.Runs {
		run := &l.Runs[i]
		count += uint64(run.Count)
		c.owed += run.Size()
		ch.counts.AddDelivery(tally.Delivered, c.noAck, run)
		firstTag := ch.noteDelivered(c, run)
		// A closing channel returns these to their queue. Those that need no ack exist nowhere else.
		if ch.state == open || c.noAck {
			ch.sendRun(c, run, firstTag)
		}
	}
	ch.spend(c, count, l.Flags&mail.Shared != 0)
	if !wasCreditor && c.isCreditor() {
		ch.conn.creditors = append(ch.conn.creditors, c)
	}
	// Among thousands of consumers, output that waited for the end of the turn would all be held at once.
	if socket.Unsent() >= min(flushSize, len(ch.consumers)*c.window/2) {
		socket.Flush()
	}
}

func (ch *channel) sendRun(c *consumer, run *message.Run, tag uint64) {
	out := ch.conn.socket.Output()
	var methods frame.Deliveries
	methods.Begin(ch.number, c.tag, run.Redelivered)
	var m message.Message
	publishedAt, since, dst := run.Front().Time, tag, out.B
	for records := run.Records(); len(records) > 0; tag++ {
		if records = m.Read(records); m.Time != publishedAt {
			ch.host.noteWaited(publishedAt, tag-since)
			publishedAt, since = m.Time, tag
		}
		dst = ch.appendContent(methods.Append(dst, tag, m.Exchange, m.Key), &m, run.Chunk)
	}
	out.B = dst
	ch.host.noteWaited(publishedAt, tag-since)
}

func (ch *channel) deliverGet(run *message.Run, ready uint64) {
	var m message.Message
	m.Read(run.Records())
	ch.counts.AddDelivery(tally.Got, ch.getter.noAck, run)
	ch.host.noteWaited(m.Time, 1)
	ch.send(frame.BasicGetOK{
		DeliveryTag: ch.noteDelivered(ch.getter, run), Redelivered: run.Redelivered,
		Exchange: m.Exchange, RoutingKey: m.Key, MessageCount: countField(ready),
	})
	ch.sendContent(&m, run.Chunk)
	ch.conn.countReply(run.Size())
}

func (ch *channel) sendContent(m *message.Message, chunk *message.Chunk) {
	out := ch.conn.socket.Output()
	out.B = ch.appendContent(out.B, m, chunk)
}

// appendContent adds a message's header and body to dst, which is to be the connection's output.
// A large body is written from its chunk, if it has one.
func (ch *channel) appendContent(dst []byte, m *message.Message, chunk *message.Chunk) []byte {
	number, frameMax := ch.number, ch.conn.frameMax
	dst = frame.AppendContentHeader(dst, number, m.Properties, len(m.Body))
	if len(m.Body) < message.LargeBody || chunk == nil {
		return frame.AppendBody(dst, number, m.Body, frameMax)
	}
	socket := ch.conn.socket
	out := socket.Output()
	out.B = dst
	for body := m.Body; len(body) > 0; {
		size := min(len(body), frameMax-frame.Overhead)
		out.B = frame.AppendHeader(out.B, frame.TypeBody, number, size)
		chunk.Retain()
		socket.Lend(body[:size], chunk)
		out.B, body = append(out.B, frame.End), body[size:]
	}
	return out.B
}

// returnCredit is called from a write, which may come in the middle of a batch, so it skips the outbox.
// Credit may overtake any other letter.
func (c *consumer) returnCredit() {
	h, l := c.channel.host, mail.New(mail.Credit, c.queue.ID)
	window := h.consumerWindows.Share(&c.member, h.now)
	l.Channel, l.Consumer, l.Window = c.channel.address, c.id, c.owed+window-c.window
	c.owed, c.window = 0, window
	h.post.Send(c.queue.Shard, l)
}

func countField(count uint64) uint32 { return uint32(min(count, math.MaxUint32)) }
