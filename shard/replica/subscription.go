package replica

import (
	"cmp"
	"maps"
	"slices"

	"leveret.example/leveret/shard/ids"
	"leveret.example/leveret/shard/mail"
)

// shardBits is the part of a subscription's key that holds its channel's shard.
const shardBits = 8

// subscription is a consumer as its proxy has seen it: all that a leader needs to go on serving it.
type subscription struct {
	key      uint64
	channel  mail.Address
	flags    mail.Flags
	autoAck  bool
	halted   bool
	priority int64
	ticket   uint64 // of its Consume, until that is answered
	servedAt int64

	window                  int
	prefetch, unacked, loan uint64
}

// keyOf names a letter's consumer within the node, or is zero for none.
func keyOf(l *mail.Letter) uint64 {
	if l.Consumer == 0 {
		return 0
	}
	return l.Consumer<<shardBits | uint64(l.Channel.Shard)
}

func (p *proxy) subscriptionOf(l *mail.Letter) *subscription { return p.subscriptions[keyOf(l)] }

// subscribers returns them in the order in which a leader should learn of them.
func (p *proxy) subscribers() []*subscription {
	return slices.SortedFunc(maps.Values(p.subscriptions), func(a, b *subscription) int {
		return cmp.Or(cmp.Compare(b.servedAt, a.servedAt), cmp.Compare(a.ticket, b.ticket), cmp.Compare(a.key, b.key))
	})
}

// note follows what a channel tells the queue. It reports whether the letter is owed an answer, and
// if not, whether the queue needs it.
func (p *proxy) note(l *mail.Letter) (answered, relayed bool) {
	s := p.subscriptionOf(l)
	switch l.Kind {
	case mail.Consume:
		p.subscribe(l)
	case mail.Settle, mail.Requeue, mail.Reject:
		p.noteTakenBack(l, s)
		return false, true
	case mail.Credit, mail.Lend, mail.Resize, mail.Recall:
		if s == nil || s.halted && l.Kind == mail.Credit || s.autoAck && l.Kind == mail.Resize {
			return false, false
		}
		s.adjust(l)
		return l.Kind == mail.Recall, true
	case mail.Halt, mail.Cancel:
		if s != nil {
			s.halted = true
		}
	}
	return true, true
}

func (p *proxy) subscribe(l *mail.Letter) {
	s := &subscription{key: keyOf(l), channel: l.Channel, flags: p.flagsFor(l), priority: l.Priority, window: l.Window}
	if s.autoAck = s.flags != l.Flags; !s.autoAck {
		s.prefetch = l.Count
	}
	if p.subscriptions == nil {
		p.subscriptions = map[uint64]*subscription{}
	}
	p.subscriptions[s.key] = s
}

func (s *subscription) adjust(l *mail.Letter) {
	switch l.Kind {
	case mail.Credit:
		s.window += l.Window
	case mail.Lend:
		s.loan += l.Count
	case mail.Resize:
		s.prefetch = l.Count
	default:
		s.flags = s.flags&^mail.Shared | l.Flags&mail.Shared
	}
}

func (p *proxy) noteTakenBack(l *mail.Letter, s *subscription) {
	for _, r := range l.IDs {
		switch p.held.Remove(r); l.Kind {
		case mail.Settle:
			p.verdicts[0].acked.Add(r)
		case mail.Reject:
			p.verdicts[0].rejected.Add(r)
		}
		if s != nil {
			s.unacked -= r.Len()
		}
	}
}

// consume returns the letter that starts the consumer as it is now.
func (s *subscription) consume(id mail.QueueID) *mail.Letter {
	l := mail.New(mail.Consume, id)
	l.Consumer, l.Ticket, l.Flags, l.Priority, l.Count, l.Unacked = s.key, s.ticket, s.flags, s.priority, s.prefetch, s.unacked
	if !s.halted {
		l.Window = s.window
	}
	return l
}

func (p *proxy) resubscribe() {
	for _, s := range p.subscribers() {
		p.relay(s.consume(p.id))
		if s.loan > 0 {
			l := mail.New(mail.Lend, p.id)
			l.Consumer, l.Count = s.key, s.loan
			p.relay(l)
		}
	}
}

func (p *proxy) noteAnswer(asked, reply *mail.Letter) {
	switch s := p.subscriptionOf(asked); {
	case asked.Kind == mail.Get:
		p.noteReceived(reply, asked.Channel, 0, asked.Flags != p.flagsFor(asked))
	case s == nil:
	case asked.Kind == mail.Recall:
		s.loan -= reply.Count
	case asked.Kind == mail.Cancel, asked.Kind == mail.Consume && reply.Outcome != mail.OK:
		p.unsubscribe(s)
	case asked.Kind == mail.Consume:
		s.ticket = 0
	}
}

// unsubscribe also gives up on the consumer's Recalls, which a queue answers only while it has it.
func (p *proxy) unsubscribe(s *subscription) {
	delete(p.subscriptions, s.key)
	for i, w := range p.waiting {
		if w.letter != nil && w.letter.Kind == mail.Recall && keyOf(w.letter) == s.key {
			w.letter.Free()
			p.waiting[i].letter = nil
		}
	}
}

func (p *proxy) receiveForConsumer(l *mail.Letter) {
	s := p.subscriptions[l.Consumer]
	switch {
	case s == nil:
	case l.Kind == mail.Cancelled, l.Kind == mail.Answer && l.Outcome != mail.OK:
		p.cancelled(s)
	case l.Kind != mail.Answer:
		s.spend(l, p.host.now)
		l.Channel, l.Consumer = s.channel, s.key>>shardBits
		p.noteReceived(l, s.channel, l.Consumer, s.autoAck)
		p.host.outside.Send(s.channel.Shard, l)
		return
	}
	l.Free()
}

func (s *subscription) spend(l *mail.Letter, now int64) {
	for i := range l.Runs {
		count := uint64(l.Runs[i].Count)
		s.window, s.servedAt = s.window-l.Runs[i].Size(), now
		s.unacked += count * bit(l.Flags&mail.NoAck == 0)
		s.loan -= count * bit(l.Flags&mail.Shared != 0)
	}
}

// noteReceived follows messages that are about to go to a channel. An ack on its behalf takes the
// way of any other.
func (p *proxy) noteReceived(l *mail.Letter, channel mail.Address, consumer uint64, autoAck bool) {
	if len(l.Runs) == 0 || l.Flags&mail.NoAck != 0 {
		return
	}
	for i := range l.Runs {
		p.held.Add(l.Runs[i].IDs())
	}
	if autoAck {
		ack := mail.New(mail.Settle, p.id)
		ack.Channel, ack.Consumer = channel, consumer
		for i := range l.Runs {
			ack.IDs = ids.Append(ack.IDs, l.Runs[i].IDs())
		}
		p.host.outside.Send(p.host.shard, ack)
	}
}

func (p *proxy) cancelled(s *subscription) {
	p.unsubscribe(s)
	l := mail.New(mail.Cancelled, p.id)
	l.Channel, l.Consumer = s.channel, s.key>>shardBits
	p.host.outside.Send(s.channel.Shard, l)
}
