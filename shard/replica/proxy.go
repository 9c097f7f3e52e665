package replica

import (
	"cmp"
	"slices"

	"leveret.example/leveret/shard/ids"
	"leveret.example/leveret/shard/mail"
)

// Times are in milliseconds.
const (
	// requestPatience is how long a request waits for a queue that has no leader. A publish waits on.
	requestPatience = 10_000
	// homePatience is how long anything waits for the only node of a queue that has no replicas.
	homePatience = 500
	// verdictMemory is the least time for which verdicts are kept for the next leader.
	verdictMemory = 5000
)

// proxy stands in for a queue on one node. It keeps what a new leader must be told, so that channels
// never learn that there is one.
type proxy struct {
	*group
	leader        mail.NodeID // zero for none
	term, session uint64
	aloneSince    int64

	lastTicket    uint64
	waiting       []waiter       // by ticket
	unsent        []*mail.Letter // behind a Publish that waits for room
	relayed       int            // bytes of publishes that another node has yet to confirm
	subscriptions map[uint64]*subscription
	held          ids.Set
	verdicts      [2]verdicts // the newer first
	verdictsSince int64
}

// verdicts are what consumers have lately decided, which a leader may not have committed.
type verdicts struct{ acked, rejected ids.Set }

func (v *verdicts) count() uint64 { return v.acked.Len() + v.rejected.Len() }

// waiter is a letter that is owed an answer, or nil once it has had it.
type waiter struct {
	ticket uint64
	letter *mail.Letter
}

func (p *proxy) attached() bool { return p.leader != 0 }

// send takes a letter from a channel.
func (p *proxy) send(l *mail.Letter) {
	switch answered, relayed := p.note(l); {
	case answered:
		p.lastTicket++
		p.waiting = append(p.waiting, waiter{p.lastTicket, l})
		if s := p.subscriptionOf(l); l.Kind == mail.Consume {
			s.ticket = p.lastTicket
			p.relay(s.consume(p.id))
		} else {
			p.relay(p.copyOf(l, p.lastTicket))
		}
	case relayed:
		l.Consumer = keyOf(l)
		p.relay(l)
	default:
		l.Free()
	}
}

func (p *proxy) copyOf(l *mail.Letter, ticket uint64) *mail.Letter {
	c := mail.New(l.Kind, p.id)
	c.Flags, c.Consumer, c.Ticket, c.Count, c.IDs = p.flagsFor(l), keyOf(l), ticket, l.Count, append(c.IDs, l.IDs...)
	for _, run := range l.Runs {
		c.Runs = append(c.Runs, run.Retained())
	}
	return c
}

// flagsFor has the proxy ack for a consumer that does not, or a leader's death would lose the
// messages on their way to it.
func (p *proxy) flagsFor(l *mail.Letter) mail.Flags { return l.Flags &^ mail.NoAck.If(p.replicated()) }

// relay takes over a letter. Without a leader it is dropped, since invited makes up for it.
func (p *proxy) relay(l *mail.Letter) {
	switch p.leader {
	case 0:
	case p.host.Node:
		p.tenure.session(p.session).receive(l)
		return
	default:
		if l.Kind == mail.Credit || l.Kind >= mail.Settle && l.Kind <= mail.Reject {
			p.transmit(l) // these may overtake, and confirms may be waiting for them
		} else {
			p.unsent = append(p.unsent, l)
			p.flush()
		}
		return
	}
	l.Free()
}

func (p *proxy) flush() {
	h, count := p.host, 0
	for _, l := range p.unsent {
		size := sizeOf(l)
		if l.Kind == mail.Publish && !h.relayed.admit(p.group, size, h.limits.relayed) {
			break
		}
		p.relayed += size * int(bit(l.Kind == mail.Publish))
		p.transmit(l)
		count++
	}
	p.unsent = slices.Delete(p.unsent, 0, count)
}

func (p *proxy) transmit(l *mail.Letter) {
	packet := p.begin(letterPacket, p.session)
	packet.letter(l)
	packet.send(p.leader)
	l.Free()
}

// setLeader gives up all that was on its way to the one before.
func (p *proxy) setLeader(leader mail.NodeID, session uint64) {
	for _, l := range p.unsent {
		l.Free()
	}
	p.host.relayed.used -= p.relayed
	p.leader, p.session, p.unsent, p.relayed = leader, session, nil, 0
}

// invited takes up with a new leader, or with the same one after a break.
func (p *proxy) invited(leader mail.NodeID, term, session uint64) {
	if term < p.term || leader == p.leader && session == p.session {
		return
	}
	p.setLeader(leader, session)
	p.term, p.verdictsSince = term, p.host.now
	p.resubscribe()
	for _, w := range p.waiting {
		if w.letter != nil && w.letter.Kind != mail.Consume {
			p.relay(p.copyOf(w.letter, w.ticket))
		}
	}
	var all verdicts
	for i := range p.verdicts {
		addWithin(&all.acked, &p.verdicts[i].acked, ids.Everything)
		addWithin(&all.rejected, &p.verdicts[i].rejected, ids.Everything)
	}
	if leader == p.host.Node {
		p.tenure.session(session).attach(p.host.Incarnation, p.held.Clone(), all)
		return
	}
	packet := p.begin(attachPacket, session, p.host.Incarnation)
	packet.set(&p.held)
	packet.set(&all.acked)
	packet.set(&all.rejected)
	packet.send(leader)
}

// detach follows the end of a session. A deleted queue's proxy then answers for it, and goes.
func (p *proxy) detach() {
	p.setLeader(0, 0)
	p.aloneSince = p.host.now
	p.touch()
	if !p.destroyed {
		return
	}
	delete(p.host.groups, p.id)
	for _, s := range p.subscribers() {
		if s.ticket == 0 {
			p.cancelled(s)
		}
	}
	for _, w := range p.waiting {
		if w.letter != nil {
			w.letter.ReleaseRuns()
			p.host.queues.Handle(w.letter)
		}
	}
	p.waiting = nil
}

// receive takes a letter from the leader.
func (p *proxy) receive(l *mail.Letter) {
	if l.Ticket == 0 {
		p.receiveForConsumer(l)
		return
	}
	i, found := slices.BinarySearchFunc(p.waiting, l.Ticket, func(w waiter, ticket uint64) int { return cmp.Compare(w.ticket, ticket) })
	if found && p.waiting[i].letter != nil {
		p.answer(&p.waiting[i], l)
		p.tidy()
	} else {
		l.Free()
	}
}

// answer readdresses a reply to the channel that asked.
func (p *proxy) answer(w *waiter, reply *mail.Letter) {
	asked := w.letter
	w.letter = nil
	if reply.Kind == mail.Confirm && p.relayed > 0 {
		size := sizeOf(asked)
		p.relayed, p.host.relayed.used = p.relayed-size, p.host.relayed.used-size
	}
	if reply.Kind == mail.Confirm && reply.Outcome == mail.Unavailable {
		for i := range asked.Runs {
			reply.IDs = ids.Append(reply.IDs, asked.Runs[i].IDs())
		}
	}
	p.noteAnswer(asked, reply)
	reply.Queue, reply.Channel, reply.Consumer, reply.Ticket = p.id, asked.Channel, asked.Consumer, asked.Ticket
	asked.Free()
	p.host.outside.Send(reply.Channel.Shard, reply)
}

func (p *proxy) tidy() {
	for len(p.waiting) > 0 && p.waiting[0].letter == nil {
		p.waiting = p.waiting[1:]
	}
}

// tick reports whether the proxy wants another.
func (p *proxy) tick() (again bool) {
	now := p.host.now
	if p.attached() {
		if now >= p.verdictsSince+verdictMemory && p.host.reaches(p.leader) {
			p.verdicts, p.verdictsSince = [2]verdicts{1: p.verdicts[0]}, now
		}
		return p.verdicts[0].count()+p.verdicts[1].count() > 0
	}
	patience := int64(requestPatience)
	if !p.replicated() && !p.host.reaches(p.settings.Placement.Home) {
		patience = homePatience
	}
	if now < p.aloneSince+patience {
		return len(p.waiting) > 0
	}
	p.giveUp()
	return false
}

func (p *proxy) giveUp() {
	for i := range p.waiting {
		w := &p.waiting[i]
		if w.letter == nil || w.letter.Kind == mail.Recall || w.letter.Kind == mail.Publish && p.replicated() {
			continue
		}
		reply := mail.New(mail.Answer, p.id)
		if reply.Outcome = mail.Unavailable; w.letter.Kind == mail.Publish {
			reply.Kind = mail.Confirm
		}
		p.answer(w, reply)
	}
	p.waiting = slices.DeleteFunc(p.waiting, func(w waiter) bool { return w.letter == nil })
}
