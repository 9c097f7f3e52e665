package client

import (
	"cmp"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/internal/catalog"
)

// target is an exchange that the connection's user may publish to.
type target struct {
	name       string
	exchange   *catalog.Exchange // nil for the default one
	rule       *catalog.TopicRule
	generation uint64  // of the catalog, when this was found
	published  *uint64 // this shard's count for the exchange
}

func (t *target) checkKeys(key []byte, extraKeys [][]byte) error {
	err := t.rule.Check(key)
	for _, extra := range extraKeys {
		err = cmp.Or(err, t.rule.Check(extra))
	}
	return err
}

func (c *connection) permit(need catalog.Permission, kind, name string) error {
	return c.host.Catalog.CheckResource(c.user, c.vhost.Name, need, kind, name)
}

// targetFor checks a publish once for each exchange, until the catalog changes.
func (ch *channel) targetFor(name []byte) (*target, error) {
	generation := ch.host.Catalog.Generation()
	if t := ch.lastTarget; t != nil && t.generation == generation && t.name == string(name) {
		return t, nil
	}
	c := ch.conn
	t := c.targets[string(name)]
	if t == nil || t.generation != generation {
		var err error
		if t, err = c.findTarget(string(name), generation); err != nil {
			return nil, err
		}
	}
	ch.creditExchange()
	ch.lastTarget = t
	return t, nil
}

func (c *connection) findTarget(name string, generation uint64) (*target, error) {
	if err := c.permit(catalog.Write, catalog.KindExchange, name); err != nil {
		return nil, err
	}
	t := &target{name: name, generation: generation}
	if name != "" {
		if t.exchange = c.vhost.Exchange([]byte(name)); t.exchange == nil {
			return nil, catalog.Missing(catalog.KindExchange, name, c.vhost.Name)
		}
		if t.exchange.Internal {
			return nil, frame.Errorf(frame.AccessRefused, "cannot publish to internal %s", t.exchange)
		}
		t.rule = c.host.Catalog.TopicRule(c.user, c.vhost.Name, name, catalog.Write)
	}
	if c.targets == nil || c.targetsGeneration != generation {
		c.targets, c.targetsGeneration = map[string]*target{}, generation
	}
	t.published = c.host.history.exchanges.of(ExchangeID{c.vhost, t.exchange}, c.host.exchangeExists)
	c.targets[name] = t
	return t, nil
}

// ReviewAccess closes the connections whose user or vhost is gone, and cancels the consumers that
// may no longer read their queues.
func (h *Host) ReviewAccess() {
	for c := range h.connections {
		switch {
		case c.state < tuning || c.state > running:
		case h.Catalog.User(c.user) == nil || c.admission.UserIsGone():
			c.abort(frame.Errorf(frame.ConnectionForced, "user '%s' is deleted", c.user), 0)
		case c.state == running && h.Catalog.VHost(c.vhost.Name) != c.vhost:
			c.abort(frame.Errorf(frame.ConnectionForced, "vhost '%s' is deleted", c.vhost.Name), 0)
		default:
			for _, ch := range c.channels {
				ch.reviewConsumers()
			}
		}
	}
	h.postOutbox()
}

func (ch *channel) reviewConsumers() {
	for _, c := range ch.consumers {
		if c.stopping || c.queue.ReplyTo {
			continue
		}
		err := ch.conn.permit(catalog.Read, catalog.KindQueue, c.queue.Name)
		if err != nil && ch.conn.can("consumer_cancel_notify") {
			ch.stop(c, func() { ch.notifyCancel(c) })
		} else {
			ch.refuse(err, frame.IDBasicConsume)
		}
	}
}
