package client

import (
	"leveret.example/leveret/frame"
	"leveret.example/leveret/internal/catalog"
	"leveret.example/leveret/shard/message"
)

// replyQueue is the name by which a channel consumes its direct replies. Behind it lies a hidden
// queue of the channel's own, whose name replaces this one in the reply-to of each request.
const replyQueue = "amq.rabbitmq.reply-to"

type directReplies struct {
	replyConsumer *consumer
	replyAddress  []byte
	rewritten     frame.Properties
}

func (ch *channel) consumeReplies(m *frame.BasicConsume) error {
	switch {
	case !m.NoAck:
		return frame.Errorf(frame.PreconditionFailed, "reply consumer cannot acknowledge")
	case ch.replyConsumer != nil:
		return frame.Errorf(frame.PreconditionFailed, "reply consumer already set")
	}
	c := ch.conn
	c.ownsQueues = true
	command := &catalog.DeclareQueue{ServerNamed: true, Shard: ch.host.shard, QueueSpec: catalog.QueueSpec{
		VHost: c.vhost.Name, Name: generatedName(replyQueue + "."), AutoDelete: true, Owner: c.owner(), ReplyTo: true,
	}}
	return ch.submit(command, frame.IDBasicConsume, func() error {
		q, err := ch.namedQueue(command.Name)
		if err == nil {
			ch.replyConsumer, ch.replyAddress = ch.subscribe(q, m), []byte(q.Name)
		}
		return err
	})
}

func (ch *channel) addressReplies(m *message.Message) error {
	if ch.replyConsumer == nil {
		return frame.Errorf(frame.PreconditionFailed, "fast reply consumer does not exist")
	}
	ch.rewritten = m.Properties.AppendWith(ch.rewritten[:0], frame.ReplyTo, ch.replyAddress)
	m.Properties = ch.rewritten
	return nil
}

// declareReplyQueue is how a server asks whether its requester is still there.
func (ch *channel) declareReplyQueue(name string, noWait bool) error {
	if name != replyQueue && ch.conn.vhost.Queue([]byte(name)) == nil {
		return catalog.Missing(catalog.KindQueue, name, ch.conn.vhost.Name)
	}
	ch.lastQueue = name
	return ch.reply(noWait, frame.QueueDeclareOK{Queue: name, ConsumerCount: 1})
}
