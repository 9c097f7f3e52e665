package replica

import (
	"bytes"

	"leveret.example/leveret/shard/ids"
	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/message"
)

// CatalogID is the group that holds the catalog's entries. They are its messages, which every node
// reads and none takes, so it is stored, copied and led as any queue is. An entry's id is the
// catalog's version before it.
const CatalogID mail.QueueID = 1<<mail.LaneShift - 1

// catalogReader is how far the node has handed the catalog its entries.
type catalogReader struct {
	version uint64
	reading bool
}

// OpenCatalog starts the catalog's group. With a founder's seat it may start from nothing.
func (h *Host) OpenCatalog(founder mail.Seat) {
	settings := mail.PlainSettings("", "the catalog")
	settings.Placement = &mail.Placement{Founders: []mail.Seat{founder}}
	h.create(CatalogID, settings)
}

// SetCatalogReplicas names the cluster's members.
func (h *Host) SetCatalogReplicas(nodes []mail.NodeID) {
	g := h.groups[CatalogID]
	g.settings.Placement = &mail.Placement{Replicas: nodes}
	g.touch()
}

// CatalogVoter reports whether a node is known here to vote on the catalog.
func (h *Host) CatalogVoter(node mail.NodeID) bool {
	m := h.groups[CatalogID].member
	return m != nil && m.isVoter(node)
}

// ProposeToCatalog offers an entry, which is taken only if the catalog is still at the version.
// So a proposal may be repeated. A summary replaces all entries before it.
func (h *Host) ProposeToCatalog(version uint64, summary bool, entry []byte) {
	switch g := h.groups[CatalogID]; {
	case g.tenure != nil:
		g.proposeToCatalog(version, summary, entry)
	case g.member != nil && g.member.leader != 0 && g.member.leader != h.Node:
		p := g.begin(proposePacket, version, bit(summary))
		p.bytes(entry)
		p.send(g.member.leader)
	}
}

func (g *group) proposeToCatalog(version uint64, summary bool, entry []byte) {
	t := g.tenure
	if t == nil || g.id != CatalogID || t.next[0] != version {
		return
	}
	run := message.Run{First: version, Persistent: true}
	g.host.writer.Write(&message.Message{Body: entry}, &run)
	l := mail.New(mail.Append, g.id)
	l.Runs = append(l.Runs, run.Retained())
	if t.store(l); summary {
		t.forget(ids.Range{End: version})
	}
}

func (g *group) readCatalog() {
	m := g.member
	if g.id != CatalogID || g.reading || m == nil {
		return
	}
	want := m.state.live.First(ids.Range{First: g.version, End: idLimit})
	if want.Empty() {
		return
	}
	g.reading = true
	m.read(want, func(l *mail.Letter) {
		for _, run := range l.Runs {
			for version, entry := range run.All() {
				g.host.outside.CatalogEntry(version, bytes.Clone(entry.Body))
				g.version = version + 1
			}
		}
		if len(l.IDs) > 0 && m.current() {
			g.version = max(g.version, l.IDs[0].End) // the only copy is damaged
		}
		l.Free()
		g.reading = false
		g.readCatalog()
	})
}
