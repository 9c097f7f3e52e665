package cluster

import (
	"time"

	"leveret.example/leveret/netpoll"
)

// A process that has been paused wakes up believing its catalog current, while the others may have gone on
// without it. So it routes only under a lease, which runs out sooner than they would give up on it.

// renewalsPerSilence times the lease, which lasts for all but one of them.
const renewalsPerSilence = 5

// Outdated says why a publish must wait, if the catalog may lack bindings. now is netpoll's.
func (c *Cluster) Outdated(now int64) (reason string) {
	if now >= c.routesUntil.Load() {
		return cutOff
	}
	return ""
}

func (c *Cluster) leaseFromNow() int64 {
	return netpoll.Now() + (c.config.Silence * (renewalsPerSilence - 1) / renewalsPerSilence).Milliseconds()
}

// renewLease looks at the clock again afterwards, since a shard may have seen the lease run out meanwhile.
func (c *Cluster) renewLease() (lapsed bool) {
	c.lock.Lock()
	defer c.lock.Unlock()
	until := c.routesUntil.Load()
	if c.current && netpoll.Now() < until {
		c.routesUntil.Store(c.leaseFromNow())
	}
	return c.current && netpoll.Now() >= until
}

func (c *Cluster) keepLease() {
	renewals := time.NewTicker(c.config.Silence / renewalsPerSilence)
	defer renewals.Stop()
	for {
		select {
		case <-c.ctx.Done():
			return
		case <-renewals.C:
		}
		if c.renewLease() {
			c.logger.Warn("this node was held up, and checks its catalog before it takes more messages")
			c.alert(func() { c.current = false })
		}
	}
}
