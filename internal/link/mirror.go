package link

import (
	"context"
	"encoding/binary"
	"sync"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/internal/catalog"
)

// boundFromArgument lists the sites that a binding has passed, the latest first.
const boundFromArgument = "x-bound-from"

// mirror repeats a local exchange's bindings upstream, once for each key and arguments.
type mirror struct {
	catalog        *catalog.Catalog
	local          *catalog.Exchange
	crossing       catalog.Crossing
	upstream       catalog.Site
	exchange, gate string // upstream
	origin         string

	lock      sync.Mutex
	selectors map[string]*selector
	unsent    map[*selector]struct{} // changes that cancel out leave nothing here
	changed   signal
}

// selector is the local bindings that have one key and the same arguments.
type selector struct {
	name, key string
	arguments frame.Table // as they go upstream
	bindings  int
	sent      bool // it is bound upstream
}

// argumentsFor returns false for a binding that has come from the upstream, or has come as far as
// a message could go. Its hops count down from the strictest link that it has passed.
func (m *mirror) argumentsFor(local frame.Table) (frame.Table, bool) {
	hops := m.crossing.Max
	trail, _ := local.Get(boundFromArgument)
	for latest := range trail.Elements() {
		value, _ := latest.Table().Get("hops")
		left, _ := value.Int()
		hops = min(hops, max(left, 0)-1)
		break
	}
	if passed, _ := m.upstream.In(trail); passed || hops <= 0 {
		return nil, false
	}
	entry := m.crossing.To.AppendTo(nil).With("exchange", frame.StringValue(m.origin)).
		With("hops", frame.Value{Kind: frame.KindInt16, Data: binary.BigEndian.AppendUint16(nil, uint16(hops))})
	return prepend(nil, local, boundFromArgument, entry), true
}

func (m *mirror) BindingChanged(b *catalog.Binding, removed bool) {
	spec, name := b.Spec(), b.Selector()
	arguments, travels := m.argumentsFor(spec.Arguments)
	if !travels {
		return
	}
	m.lock.Lock()
	defer m.lock.Unlock()
	s := m.selectors[name]
	if s == nil {
		s = &selector{name: name, key: spec.Key, arguments: arguments}
		m.selectors[name] = s
	}
	if removed {
		s.bindings--
	} else {
		s.bindings++
	}
	m.review(s)
}

// review notes whether a selector differs from the upstream, and forgets one that is gone from both.
func (m *mirror) review(s *selector) {
	if s.sent != (s.bindings > 0) {
		m.unsent[s] = struct{}{}
		m.changed.raise()
		return
	}
	if delete(m.unsent, s); !s.sent {
		delete(m.selectors, s.name)
	}
}

// watch counts the bindings afresh, against what has been sent already.
func (m *mirror) watch() (stop func()) {
	if m.selectors == nil {
		m.selectors, m.unsent, m.changed = map[string]*selector{}, map[*selector]struct{}{}, newSignal()
	}
	for _, s := range m.selectors {
		s.bindings = 0
		m.review(s)
	}
	// Neither command can be refused.
	_ = m.catalog.Do(&catalog.WatchBindings{Exchange: m.local, Watcher: m})
	return func() { _ = m.catalog.Do(&catalog.WatchBindings{Exchange: m.local, Watcher: m, Stop: true}) }
}

// changes returns the binds and unbinds that are due. None waits for an answer.
func (m *mirror) changes() (frames []byte) {
	m.lock.Lock()
	defer m.lock.Unlock()
	var unbinds []byte // they go last, so that a key that replaces another leaves no gap
	for s := range m.unsent {
		bind := frame.ExchangeBind{Destination: m.gate, Source: m.exchange, RoutingKey: s.key, NoWait: true, Arguments: s.arguments}
		if s.sent = !s.sent; s.sent {
			frames = bind.Append(frames, channel)
		} else {
			unbinds = frame.ExchangeUnbind(bind).Append(unbinds, channel)
		}
		m.review(s)
	}
	return append(frames, unbinds...)
}

// takeOver gives the gate every binding, and then deletes the other gate.
func (m *mirror) takeOver(source *peer, other string) error {
	m.watch()()
	if err := source.Write(m.changes()); err != nil {
		return err
	}
	return source.deleteExchange(other)
}

func (m *mirror) follow(ctx context.Context, source *peer) {
	defer m.watch()()
	for {
		select {
		case <-m.changed:
			_ = source.Write(m.changes()) // if it fails, the source's reader says why
		case <-ctx.Done():
			return
		}
	}
}
