package replica

import (
	"errors"

	"go.etcd.io/raft/v3/raftpb"

	"leveret.example/leveret/shard/mail"
)

// A packet is a queue's id, one of these, and then what its comment lists.
type packetKind uint8

const (
	raftPacket    packetKind = iota // a message of Raft
	blankPacket                     // the sender has no replica
	dismissPacket                   // term: the receiver has left the group
	resignPacket                    // the sender no longer leads
	seekPacket                      // the sender has just learnt of the queue

	invitePacket // term, session
	letterPacket // session, letter
	attachPacket // session, incarnation, the messages that the sender holds, has acked and has rejected
	endPacket    // session

	offerPacket  // transfer, term
	havePacket   // transfer, each lane's next id
	bodiesPacket // transfer, runs
	gotPacket    // transfer, bytes

	proposePacket // version, whether it is a summary, an entry of the catalog
)

var errMalformed = errors.New("malformed packet")

// PacketShard returns the shard that takes a packet.
func PacketShard(packet []byte, shards int) int {
	d := decoder{source: packet}
	return ShardOf(mail.QueueID(d.number()), shards)
}

// outgoing is a packet in the making. A host makes one at a time.
type outgoing struct {
	*encoder
	host *Host
}

func (g *group) begin(kind packetKind, numbers ...uint64) outgoing {
	e := &g.host.packet
	e.reset()
	e.numbers(uint64(g.id), uint64(kind))
	e.numbers(numbers...)
	return outgoing{e, g.host}
}

func (p outgoing) send(to mail.NodeID) { p.host.outside.Transmit(to, *p.encoder) }

func (p outgoing) broadcast() {
	for _, node := range p.host.reachable {
		if node != p.host.Node {
			p.send(node)
		}
	}
}

func (g *group) sendRaft(m *raftpb.Message) {
	if to := mail.NodeID(m.GetTo()); g.host.reaches(to) {
		p := g.begin(raftPacket)
		p.raftMessage(m)
		p.send(to)
	}
}

// Receive takes over a packet. EndBatch must follow before the shard goes idle.
func (h *Host) Receive(from mail.NodeID, packet []byte) {
	d := &decoder{source: packet}
	g := h.groups[mail.QueueID(d.number())]
	if g == nil {
		return // the node seeks the leader once it learns of the queue
	}
	g.touch()
	if g.receive(from, packetKind(d.upTo(uint64(proposePacket))), d); d.failed {
		h.logger.Error("ignoring what a node sent", "queue", g.settings.Name, "error", errMalformed)
	}
}

func (g *group) receive(from mail.NodeID, kind packetKind, d *decoder) {
	switch {
	case d.failed:
	case kind == seekPacket:
		g.sought(from)
	case kind >= invitePacket && kind <= endPacket:
		g.receiveForSession(from, kind, d)
	case g.loading || g.destroyed || !g.replicated():
	case kind == raftPacket:
		if m := d.raftMessage(); !d.failed && m.GetFrom() == uint64(from) {
			g.step(m)
		}
	case kind == blankPacket && g.tenure != nil:
		g.member.isBlank(from)
	case kind == resignPacket && g.member != nil:
		g.member.loseLeader(from)
	case kind == dismissPacket:
		g.dismissed(d.number())
	case kind == proposePacket:
		if version, summary, entry := d.number(), d.number(), d.bytes(); !d.failed {
			g.proposeToCatalog(version, summary != 0, entry)
		}
	case kind >= offerPacket:
		g.receiveForTransfer(from, kind, d)
	}
}

func (g *group) receiveForSession(from mail.NodeID, kind packetKind, d *decoder) {
	if kind == invitePacket {
		if term, id := d.number(), d.number(); !d.failed {
			g.proxy.invited(from, term, id)
		}
		return
	}
	id := d.number()
	toProxy := g.proxy.leader == from && g.proxy.session == id
	var s *session
	if g.tenure != nil {
		s = g.tenure.sessionOf(from, id)
	}
	switch {
	case kind == endPacket && toProxy:
		g.proxy.detach()
	case kind == attachPacket && s != nil:
		if incarnation, held, decided := d.number(), d.set(), (verdicts{d.set(), d.set()}); !d.failed {
			s.attach(incarnation, held, decided)
		}
	case kind == letterPacket:
		switch l := d.letter(g.id, &g.host.writer); {
		case l == nil:
		case l.Kind < mail.Create && s != nil:
			s.receive(l)
		case l.Kind >= mail.Confirm && toProxy:
			g.proxy.receive(l)
		default:
			l.Free()
		}
	}
}
