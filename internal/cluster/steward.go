package cluster

import (
	"maps"
	"time"

	"leveret.example/leveret/internal/catalog"
	"leveret.example/leveret/shard/client"
	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/replica"
)

const (
	// evictionDelay is how long a node may be silent before its transient queues are deleted.
	evictionDelay = 10 * time.Second
	choreRetry    = 200 * time.Millisecond
)

// steward is the goroutine that acts on the node's standing.
type steward struct {
	*Cluster
	joined    bool // since the start
	draining  bool
	evictions uint64
}

func (c *Cluster) steward() {
	s := steward{Cluster: c}
	for {
		var retry <-chan time.Time
		if unfinished := s.doChores(); unfinished {
			retry = time.After(choreRetry)
		}
		select {
		case <-c.ctx.Done():
			return
		case <-c.wake:
		case <-retry:
		}
	}
}

// do runs a command, and reports whether it succeeded.
func (s *steward) do(command catalog.Command) bool {
	result := make(chan error, 1)
	s.catalog.Submit(command, func(err error) { result <- err })
	select {
	case err := <-result:
		return err == nil
	case <-s.ctx.Done():
		return false
	}
}

func (s *steward) doChores() (unfinished bool) {
	s.dialMembers()
	s.rememberRuns()
	if disowned := s.disowned(); s.joined && (disowned || s.catalog.Member(s.ID()) == nil) {
		s.finishLeaving(disowned)
		return false
	}
	if !s.Current() && !s.join() {
		return true
	}
	s.nameCatalogReplicas()
	unfinished = s.heedOwnEntry()
	if s.Leads(replica.CatalogID) {
		unfinished = s.spread() || unfinished
		unfinished = s.evictAbsent() || unfinished
	}
	return unfinished
}

func (s *steward) nameCatalogReplicas() {
	var members []mail.NodeID
	for _, m := range s.catalog.Members() {
		members = append(members, m.ID())
	}
	s.shards.TellCatalogReplica(func(h *replica.Host) { h.SetCatalogReplicas(members) })
}

func (s *steward) dialMembers() {
	addresses := map[string]string{}
	for _, m := range s.catalog.Members() {
		if addresses[m.Name] = m.Address; s.config.Peers[m.Name] != "" {
			addresses[m.Name] = s.config.Peers[m.Name]
		}
	}
	if !s.joined {
		maps.Copy(addresses, s.config.Peers)
	}
	s.mesh.SetPeers(addresses)
}

// join proves the catalog current. Only then is it known which queues on disk have been deleted.
func (s *steward) join() bool {
	if !s.do(&catalog.Join{
		Name: s.Name(), Address: s.config.Peers[s.Name()], Life: s.seat.Life, Restarted: !s.joined, Salvaged: s.identity.get().isSalvaged(),
	}) {
		return false
	}
	if own := s.catalog.Member(s.ID()); !s.joined && own != nil {
		s.joined, s.evictions = true, own.Evictions
		s.shards.TellReplicas((*replica.Host).DropUnclaimed)
	}
	s.update(func() { s.current = true })
	return s.Current()
}

// heedOwnEntry does what the cluster has decided about this node.
func (s *steward) heedOwnEntry() (unfinished bool) {
	own := s.catalog.Member(s.ID())
	if own == nil {
		return true
	}
	if own.Evictions != s.evictions {
		s.evictions = own.Evictions
		s.disconnect("its exclusive queues were deleted while the node was cut off", func(_ *client.Identity, owner bool) bool { return owner })
	}
	wasDraining := s.draining
	if s.draining = s.Draining(); s.draining && !wasDraining {
		s.disconnect("Node was put into maintenance mode", func(who *client.Identity, _ bool) bool { return !who.InProcess() })
	}
	if own.Leaving {
		if held, err := s.count(s.ctx, (*replica.Host).Held); held == 0 && err == nil {
			s.do(&catalog.RemoveMember{Name: s.Name(), Emptied: true})
		}
	}
	return own.Leaving
}

func (s *steward) disconnect(reason string, chosen client.Choice) {
	_ = s.shards.CloseConnections(s.ctx, chosen, reason) // it fails only at a stop
}

// finishLeaving stays until the catalog's group has done without this node, since that may take its vote.
// One that was removed while it was cut off is told so by the others, who have gone on without it.
func (s *steward) finishLeaving(disowned bool) {
	s.nameCatalogReplicas()
	for deadline := time.Now().Add(catalog.MajorityPatience); !disowned && time.Now().Before(deadline) && s.votes(s.ID()); {
		time.Sleep(probeInterval)
	}
	s.logger.Info("this node has left the cluster")
	s.removed.Store(true)
	<-s.ctx.Done()
}

func (s *steward) spread() (unfinished bool) {
	var due bool
	s.update(func() { due, s.rearranged = s.rearranged, false })
	if unfinished = due && !s.do(&catalog.Spread{}); unfinished {
		s.update(func() { s.rearranged = true })
	}
	return unfinished
}

// evictAbsent acts at once on a node whose process has ended, and waits for one that is only silent.
func (s *steward) evictAbsent() (unfinished bool) {
	for _, m := range s.catalog.Members() {
		var p *peer
		var due bool
		s.update(func() {
			if !s.reaches(m.ID()) && !s.absent(m.ID()).evicted {
				p = s.absent(m.ID())
				due = p.gone || time.Since(p.since) > evictionDelay
			}
		})
		if due && s.do(&catalog.Evict{Name: m.Name}) {
			s.update(func() { p.evicted = true })
		} else if p != nil {
			unfinished = true
		}
	}
	return unfinished
}
