package client

import (
	"strings"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/internal/catalog"
	"leveret.example/leveret/shard/mail"
)

// withoutLineBreaks cleans the names in declares, deletes and binds, as RabbitMQ does.
var withoutLineBreaks = strings.NewReplacer("\r", "", "\n", "").Replace

// queueName expands an empty name to the channel's last declared queue.
func (ch *channel) queueName(name string) (string, error) {
	switch {
	case name != "":
		return name, nil
	case ch.lastQueue == "":
		return "", frame.Errorf(frame.NotFound, "no previously declared queue")
	}
	return ch.lastQueue, nil
}

func (ch *channel) readableQueue(name string) (*catalog.Queue, error) {
	name, err := ch.queueName(name)
	if err == nil {
		err = ch.conn.permit(catalog.Read, catalog.KindQueue, name)
	}
	if err != nil {
		return nil, err
	}
	return ch.namedQueue(name)
}

func (ch *channel) namedQueue(name string) (*catalog.Queue, error) {
	q := ch.conn.vhost.Queue([]byte(name))
	if q == nil {
		return nil, catalog.Missing(catalog.KindQueue, name, ch.conn.vhost.Name)
	}
	return q, q.CheckAccess(ch.conn.owner())
}

func outcomeError(answer *mail.Letter, q *catalog.Queue) error {
	switch answer.Outcome {
	case mail.NoQueue:
		return catalog.Missing(catalog.KindQueue, q.Name, q.VHost)
	case mail.Unavailable:
		return catalog.Unavailable(q)
	case mail.InUse:
		return frame.Errorf(frame.PreconditionFailed, "%s in use", q)
	case mail.NotEmpty:
		return frame.Errorf(frame.PreconditionFailed, "%s not empty", q)
	}
	return nil
}

func (ch *channel) declareQueue(m *frame.QueueDeclare) error {
	name := withoutLineBreaks(m.Queue)
	if strings.HasPrefix(name, replyQueue) {
		return ch.declareReplyQueue(name, m.NoWait)
	}
	if m.Passive {
		q, err := ch.namedQueue(name)
		if err == nil {
			ch.describeQueue(q, m)
		}
		return err
	}

	command := &catalog.DeclareQueue{ServerNamed: name == "", Shard: ch.host.shard, Actor: ch.conn.user}
	if command.ServerNamed {
		name = generatedName("amq.gen-")
	}
	command.QueueSpec = catalog.QueueSpec{
		VHost: ch.conn.vhost.Name, Name: name,
		Durable: m.Durable && !m.Exclusive, AutoDelete: m.AutoDelete, Arguments: m.Arguments,
	}
	if m.Exclusive {
		command.Owner, ch.conn.ownsQueues = ch.conn.owner(), true
	}
	if q := command.Redeclares(ch.conn.vhost); q != nil {
		ch.describeQueue(q, m)
		return nil
	}
	return ch.submit(command, frame.IDQueueDeclare, func() error {
		if !command.Created {
			return ch.declareQueue(m) // someone else has just declared it
		}
		ch.lastQueue = name
		return ch.reply(m.NoWait, frame.QueueDeclareOK{Queue: name})
	})
}

// describeQueue answers the declare of a queue that exists.
func (ch *channel) describeQueue(q *catalog.Queue, m *frame.QueueDeclare) {
	ch.ask(q, mail.Inspect, frame.IDQueueDeclare, func(answer *mail.Letter) error {
		if answer.Outcome == mail.NoQueue && ch.state == open {
			return ch.declareQueue(m) // it was deleted under us
		}
		if answer.Outcome == mail.Unavailable {
			return catalog.Unavailable(q)
		}
		ch.lastQueue = q.Name
		return ch.reply(m.NoWait, frame.QueueDeclareOK{
			Queue: q.Name, MessageCount: countField(answer.Count), ConsumerCount: uint32(answer.Consumers),
		})
	})
}

func (ch *channel) purgeQueue(m *frame.QueuePurge) error {
	q, err := ch.readableQueue(m.Queue)
	if err != nil {
		return err
	}
	ch.ask(q, mail.Purge, frame.IDQueuePurge, func(answer *mail.Letter) error {
		if err := outcomeError(answer, q); err != nil {
			return err
		}
		return ch.reply(m.NoWait, frame.QueuePurgeOK{MessageCount: countField(answer.Count)})
	})
	return nil
}

func (ch *channel) deleteQueue(m *frame.QueueDelete) error {
	name, err := ch.queueName(m.Queue)
	if name = withoutLineBreaks(name); err == nil {
		err = ch.conn.permit(catalog.Configure, catalog.KindQueue, name)
	}
	if err != nil {
		return err
	}
	q, err := ch.namedQueue(name)
	if q == nil {
		return ch.reply(m.NoWait, frame.QueueDeleteOK{})
	} else if err != nil {
		return err
	}
	ch.ask(q, mail.Delete, frame.IDQueueDelete, func(answer *mail.Letter) error {
		deleted := frame.QueueDeleteOK{MessageCount: countField(answer.Count)}
		if answer.Outcome == mail.Unavailable && !m.IfUnused && !m.IfEmpty {
			// Otherwise a queue whose nodes are gone for good would keep its name for ever.
			return ch.change(&catalog.DeleteQueue{ID: q.ID}, frame.IDQueueDelete, m.NoWait, deleted)
		}
		if err := outcomeError(answer, q); err != nil && answer.Outcome != mail.NoQueue {
			return err
		}
		return ch.reply(m.NoWait, deleted)
	}).Flags = mail.IfUnused.If(m.IfUnused) | mail.IfEmpty.If(m.IfEmpty)
	return nil
}
