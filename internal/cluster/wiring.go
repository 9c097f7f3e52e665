package cluster

import (
	"encoding/json"
	"time"

	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/replica"
)

// wiring is the cluster as the mesh, the shards and the catalog see it.
type wiring struct{ *Cluster }

// From the mesh.

func (w wiring) Up(node mail.NodeID, name string) {
	w.shards.TellReplicas(func(h *replica.Host) { h.SetReachable(node, true) })
	w.alert(func() { w.peers[node] = &peer{name: name, up: true} })
}

func (w wiring) Down(node mail.NodeID) {
	w.shards.TellReplicas(func(h *replica.Host) { h.SetReachable(node, false) })
	w.alert(func() { w.peers[node] = &peer{name: w.peers[node].name, since: time.Now()} })
}

func (w wiring) Gone(node mail.NodeID) {
	var known bool
	if w.update(func() { known, w.absent(node).gone = w.absent(node).gone, true }); !known {
		w.alert(func() {})
	}
}

// absent returns a node that is down, and may never have been up.
func (c *Cluster) absent(node mail.NodeID) *peer {
	if c.peers[node] == nil {
		c.peers[node] = &peer{since: c.startedAt}
	}
	return c.peers[node]
}

func (w wiring) Received(from mail.NodeID, kind byte, data []byte) {
	var latest report
	if kind == replicaFrame {
		w.shards.Receive(from, data)
	} else if json.Unmarshal(data, &latest) == nil {
		var before report
		w.update(func() { before, w.peers[from].report, w.peers[from].tardy = w.peers[from].report, latest, false })
		if before.Run != latest.Run {
			w.alert(func() {})
		}
	}
}

// From the shards.

func (w wiring) Transmit(to mail.NodeID, packet []byte) { w.mesh.Send(to, replicaFrame, packet) }

func (w wiring) Congested(node mail.NodeID) bool { return w.mesh.Congested(node) }

func (w wiring) CatalogEntry(version uint64, entry []byte) { w.catalog.Committed(version, entry) }

func (w wiring) LeadingChanged(id mail.QueueID, leading bool) {
	var changed func()
	w.alert(func() {
		if changed = w.leadingChanged; leading {
			w.leading[id] = true
		} else {
			delete(w.leading, id)
		}
		w.rearranged = w.rearranged || id == replica.CatalogID
	})
	if changed != nil {
		changed()
	}
}

// From the catalog.

func (w wiring) Propose(version uint64, summary bool, entry []byte) {
	w.shards.TellCatalogReplica(func(h *replica.Host) { h.ProposeToCatalog(version, summary, entry) })
}

func (w wiring) Applied(version uint64) { w.update(func() { w.version = version }) }

func (w wiring) Rearranged() { w.alert(func() { w.rearranged = true }) }

func (w wiring) ClaimTurn(claiming bool) { w.update(func() { w.claiming = claiming }) }

func (w wiring) TurnClaimed() bool {
	w.lock.Lock()
	defer w.lock.Unlock()
	for _, p := range w.peers {
		if p.Claiming && !p.tardy {
			return true
		}
	}
	return false
}

func (w wiring) AfterAll(version uint64, then func()) {
	timer := time.AfterFunc(max(applyPatience, w.config.Silence), func() {
		w.update(func() {
			for _, p := range w.awaited(version) {
				p.tardy = true
			}
		})
	})
	w.update(func() { w.waiters = append(w.waiters, &waiter{version, then, timer}) })
}
