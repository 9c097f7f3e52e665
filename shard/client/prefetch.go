package client

import (
	"slices"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/shard/mail"
)

// sharedPrefetch is the limit that a channel's consumers share. Their queues may be on other
// shards, so the channel lends each a part of it, and recalls what lies idle while another waits.
type sharedPrefetch struct {
	limit   uint64 // zero for none
	used    uint64 // unacked deliveries to consumers
	lent    uint64
	waiting []*consumer
}

// borrower is a consumer's standing with its channel's shared prefetch.
type borrower struct {
	loan     uint64
	recalled bool
}

func (c *consumer) sharedFlag() mail.Flags {
	return mail.Shared.If(c.channel.limit > 0 && c.id != 0 && !c.queue.ReplyTo)
}

func (ch *channel) qos(m *frame.BasicQos) error {
	if m.PrefetchSize != 0 {
		return frame.Errorf(frame.NotImplemented, "prefetch_size!=0 (%d)", m.PrefetchSize)
	}
	limit := uint64(m.PrefetchCount)
	if !m.Global {
		ch.prefetch, limit = m.PrefetchCount, 0 // as in RabbitMQ, this lifts the shared limit
		ch.resizeForCelery()
	}
	if limit != ch.limit {
		ch.limit, ch.waiting = limit, nil
		for _, c := range ch.consumers {
			ch.recall(c)
		}
	}
	return ch.reply(false, frame.BasicQosOK{})
}

// resizeForCelery applies a new prefetch to running consumers. A Celery worker raises its prefetch
// for each countdown that it holds, but sets the global flag only for a product named RabbitMQ.
func (ch *channel) resizeForCelery() {
	if product, _ := ch.conn.clientProperties.Get("product"); string(product.Data) != "py-amqp" {
		return
	}
	for _, c := range ch.consumers {
		if c.id != 0 && !c.queue.ReplyTo {
			c.letter(mail.Resize).Count = uint64(ch.prefetch)
		}
	}
}

func (ch *channel) recall(c *consumer) {
	c.recalled = true
	c.letter(mail.Recall).Flags = c.sharedFlag()
}

// spend accounts for deliveries, which were charged to the consumer's loan if onLoan.
func (ch *channel) spend(c *consumer, count uint64, onLoan bool) {
	if !c.noAck {
		ch.used += count
	}
	if onLoan {
		c.loan, ch.lent = c.loan-count, ch.lent-count
		ch.lend(c)
	}
}

func (ch *channel) borrow(c *consumer) {
	if ch.limit > 0 && !slices.Contains(ch.waiting, c) {
		ch.waiting = append(ch.waiting, c)
		ch.lend(nil)
	}
}

func (ch *channel) repay(c *consumer, count uint64) {
	c.loan, c.recalled, ch.lent = c.loan-count, false, ch.lent-count
	ch.lend(nil)
}

// lend shares out what is free among those that wait, or else gives it to a consumer likely to need it.
func (ch *channel) lend(likely *consumer) {
	if ch.limit <= ch.used || ch.state != open {
		return
	}
	ch.waiting = slices.DeleteFunc(ch.waiting, func(c *consumer) bool { return c.stopping })
	free := ch.limit - min(ch.limit, ch.used+ch.lent)
	served := min(free, uint64(len(ch.waiting)))
	for i, c := range ch.waiting[:served] {
		share := free / (served - uint64(i))
		ch.grant(c, share)
		free -= share
	}
	ch.waiting = slices.Delete(ch.waiting, 0, int(served))

	if free > 0 && likely != nil && likely.sharedFlag() != 0 && !likely.stopping {
		ch.grant(likely, free)
	} else if served == 0 && len(ch.waiting) > 0 {
		for _, c := range ch.consumers {
			if c.loan > 0 && !c.recalled {
				ch.recall(c)
			}
		}
	}
}

func (ch *channel) grant(c *consumer, count uint64) {
	c.loan, ch.lent = c.loan+count, ch.lent+count
	c.letter(mail.Lend).Count = count
}
