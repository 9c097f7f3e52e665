package replica

import (
	"maps"
	"slices"

	"leveret.example/leveret/shard/ids"
	"leveret.example/leveret/shard/mail"
)

// getter stands for the consumer of a Get. No subscription has so low a key.
const getter = 1

// session is the leader's side of one node's proxy. It lasts until the link or the tenure ends.
type session struct {
	tenure      *tenure
	id          uint64
	node        mail.NodeID
	incarnation uint64

	attached, serving, closing bool
	wasActive                  bool           // it had lately been sent messages
	early                      []*mail.Letter // those that came before it was served
	held                       ids.Set        // unacked
	consumers                  map[uint64]struct{}
}

func (t *tenure) session(id uint64) *session {
	for _, s := range t.sessions {
		if s.id == id {
			return s
		}
	}
	return nil
}

func (t *tenure) sessionOf(node mail.NodeID, id uint64) *session {
	if s := t.session(id); s != nil && s.node == node {
		return s
	}
	return nil
}

func (t *tenure) invite(node mail.NodeID) {
	h := t.host
	if t.member != nil {
		t.member.dismissIfStranger(node)
	}
	if !t.running {
		return
	}
	i := slices.IndexFunc(t.sessions, func(s *session) bool { return s.node == node })
	if i < 0 {
		i, t.sessions = len(t.sessions), append(t.sessions, &session{tenure: t, id: h.newID(), node: node})
	}
	switch s := t.sessions[i]; {
	case s.attached:
	case node == h.Node:
		t.proxy.invited(node, t.term, s.id)
	default:
		t.begin(invitePacket, t.term, s.id).send(node)
	}
}

// attach follows the letters with which a proxy takes up where it left off.
func (s *session) attach(incarnation uint64, held ids.Set, decided verdicts) {
	t := s.tenure
	if s.attached {
		return
	}
	s.attached, s.incarnation, s.wasActive = true, incarnation, held.Len()+decided.count() > 0
	if p := t.senders[s.node]; p == nil || p.incarnation != incarnation {
		t.senders[s.node] = &publisher{sender: sender{incarnation: incarnation}}
	}
	var done ids.Set
	t.host.queues.Claim(t.id, &decided.acked, &done)
	t.takeBack(mail.Settle, &done)
	t.host.queues.Claim(t.id, &decided.rejected, &done)
	t.takeBack(mail.Reject, &done)
	t.host.queues.Claim(t.id, &held, &s.held)
	if t.opensAt == 0 {
		s.open()
	}
	t.openIfDue()
}

func (s *session) open() {
	early := s.early
	s.serving, s.early = true, nil
	for _, l := range early {
		s.receive(l)
	}
}

// receive hands a proxy's letter to the queue.
func (s *session) receive(l *mail.Letter) {
	if !s.serving {
		s.early = append(s.early, l)
		return
	}
	l.Channel = mail.Address{Shard: s.tenure.host.shard, Session: s.id}
	switch l.Kind {
	case mail.Publish:
		s.dropRepeat(l)
	case mail.Settle, mail.Requeue, mail.Reject:
		s.keepHeld(l)
	case mail.Get:
		l.Consumer = getter
	case mail.Consume:
		if s.consumers == nil {
			s.consumers = map[uint64]struct{}{}
		}
		s.consumers[l.Consumer] = struct{}{}
	case mail.Cancel:
		delete(s.consumers, l.Consumer)
	}
	s.tenure.host.queues.Handle(l)
}

// dropRepeat empties a Publish that the queue has had. It still goes in, to keep its place in line.
func (s *session) dropRepeat(l *mail.Letter) {
	p := s.tenure.senders[s.node]
	l.Channel.Channel, l.Epoch = uint64(s.node), s.incarnation
	if l.Ticket <= p.arrived {
		l.ReleaseRuns()
		l.Flags |= mail.Repeat
	}
	p.arrived = max(p.arrived, l.Ticket)
}

// keepHeld leaves out the messages that the queue has taken back from this node.
func (s *session) keepHeld(l *mail.Letter) {
	named := len(l.IDs)
	for _, r := range l.IDs[:named] {
		l.Unacked += r.Len()
		for held := range s.held.Ranges(r) {
			l.IDs = append(l.IDs, held)
		}
		l.Unacked -= s.held.Remove(r)
	}
	l.IDs = slices.Delete(l.IDs, 0, named)
}

func (t *tenure) noteDelivered(l *mail.Letter) {
	holder := &t.strays
	if s := t.session(l.Channel.Session); s != nil {
		holder = &s.held
	}
	for i := 0; i < len(l.Runs) && l.Flags&mail.NoAck == 0; i++ {
		holder.Add(l.Runs[i].IDs())
	}
}

// send takes a letter to the proxy.
func (s *session) send(l *mail.Letter) {
	t := s.tenure
	if l.Flags&mail.Repeat != 0 && l.Ticket <= t.senders[s.node].refused {
		l.Outcome = mail.Unavailable // which of its messages were refused is not on record
	}
	switch {
	case s.closing:
	case s.node != t.host.Node:
		p := t.begin(letterPacket, s.id)
		p.letter(l)
		p.send(s.node)
	case t.proxy.leader == s.node && t.proxy.session == s.id:
		t.proxy.receive(l)
		return
	}
	l.Free()
}

// dropSession takes back all that a node holds, in the order in which a closing channel gives it back.
func (t *tenure) dropSession(node mail.NodeID) {
	i := slices.IndexFunc(t.sessions, func(s *session) bool { return s.node == node })
	if i < 0 {
		return
	}
	s := t.sessions[i]
	s.closing = true
	consumers := slices.Sorted(maps.Keys(s.consumers))
	tellAll := func(kind mail.Kind) {
		for _, key := range consumers {
			l := mail.New(kind, t.id)
			l.Consumer, l.Flags = key, mail.Stopping
			s.receive(l)
		}
	}
	tellAll(mail.Halt)
	t.takeBack(mail.Requeue, &s.held)
	tellAll(mail.Cancel)
	if len(consumers) > 0 && t.settings.AutoDelete {
		t.abandonedAt = t.host.now
	}
	s.end()
	t.sessions = slices.Delete(t.sessions, i, i+1)
	t.openIfDue()
}

func (s *session) end() {
	t := s.tenure
	for _, l := range s.early {
		l.Free()
	}
	switch s.early = nil; {
	case s.closing:
	case s.node != t.host.Node:
		t.begin(endPacket, s.id).send(s.node)
	case t.proxy.leader == s.node:
		t.proxy.detach()
	}
}
