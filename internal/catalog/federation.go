package catalog

import (
	"encoding/binary"
	"slices"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/shard/mail"
)

// The keys by which a policy names upstreams. It has at most one of them.
const (
	UpstreamKey        = "federation-upstream"
	UpstreamSetKey     = "federation-upstream-set"
	UpstreamPatternKey = "federation-upstream-pattern"
)

// PurposeArgument marks a queue that a link has made. Such a queue is never federated itself.
const PurposeArgument = "x-internal-purpose"

// Federation is a policy's choice of upstreams. The zero value is none.
type Federation struct{ Key, Value string }

func federationsIn(definition frame.Table) (found []Federation) {
	for _, key := range []string{UpstreamKey, UpstreamSetKey, UpstreamPatternKey} {
		if value, has := definition.Get(key); has {
			found = append(found, Federation{key, string(value.Data)})
		}
	}
	return found
}

func checkFederation(definition frame.Table) (err error) {
	switch found := federationsIn(definition); {
	case len(found) > 1:
		return invalid("definition: cannot specify %s and %s together", found[0].Key, found[1].Key)
	case len(found) == 1 && found[0].Key == UpstreamPatternKey:
		_, err = compilePattern(UpstreamPatternKey, found[0].Value)
	}
	return err
}

// Matching returns the names that the value of an UpstreamPatternKey matches. It reuses the list.
func (f Federation) Matching(names []string) []string {
	p, _ := compilePattern(f.Key, f.Value) // the policy was checked
	return slices.DeleteFunc(names, func(name string) bool { return !p.matches([]byte(name)) })
}

// Federation returns the exchange's upstreams.
func (x *Exchange) Federation() Federation { return x.destination.federation() }

// Federation returns the queue's upstreams.
func (q *Queue) Federation() Federation { return q.destination.federation() }

func (d *Destination) federation() Federation {
	applied := d.applied.Load()
	if applied == nil || d.exchange != nil && d.exchange.Internal {
		return Federation{}
	}
	found := federationsIn(applied.Definition)
	if len(found) == 0 {
		return Federation{}
	}
	if d.queue != nil {
		if _, internal := d.queue.Arguments.Get(PurposeArgument); internal {
			return Federation{}
		}
	}
	return found[0]
}

// demand returns nil unless the queue is federated, and then the same for as long as it is.
func (q *Queue) demand() *mail.Demand {
	if q.Federation() == (Federation{}) {
		return nil
	}
	if old := q.Settings(); old != nil && old.Demand != nil {
		return old.Demand
	}
	return mail.NewDemand()
}

// WatchFederation has Changed called whenever a federated exchange or queue may have come or gone.
// It runs on the catalog's goroutine.
type WatchFederation struct{ Changed func() }

func (cmd *WatchFederation) decide(p *plan) error {
	p.federationChanged = cmd.Changed
	return nil
}

// noteIfFederated is for a queue or an exchange that is being added or removed.
func (c *Catalog) noteIfFederated(d *Destination) {
	c.pending.federation = c.pending.federation || d.federation() != Federation{}
}

// BindingWatcher is called on the catalog's goroutine.
type BindingWatcher interface {
	BindingChanged(b *Binding, removed bool)
}

// WatchBindings hands a watcher the bindings from an exchange: those that exist now, then each
// change. With Stop set, it ends that.
type WatchBindings struct {
	Exchange *Exchange
	Watcher  BindingWatcher
	Stop     bool
}

func (cmd *WatchBindings) decide(*plan) error {
	x := cmd.Exchange
	if cmd.Stop {
		x.watchers = slices.DeleteFunc(x.watchers, func(w BindingWatcher) bool { return w == cmd.Watcher })
		return nil
	}
	x.watchers = append(x.watchers, cmd.Watcher)
	for b := range x.BindingsFrom() {
		cmd.Watcher.BindingChanged(b, false)
	}
	return nil
}

func (b *Binding) tellWatchers(removed bool) {
	for _, w := range b.source.watchers {
		w.BindingChanged(b, removed)
	}
}

// Selector is the same for bindings with the same key and arguments, whatever they join.
func (b *Binding) Selector() string {
	identity := []byte(b.identity)
	_, source := binary.Uvarint(identity)
	_, destination := binary.Uvarint(identity[source:])
	return b.identity[source+destination:]
}
