package catalog

import (
	"leveret.example/leveret/frame"
	"leveret.example/leveret/matcher"
)

// Router finds a message's queues. It is one shard's working memory; the zero value is ready.
type Router struct {
	scratch matcher.Scratch
	reached []*Destination
	queues  []*Queue
	visits  []visit // by slot
	message uint64

	ignoresDelay bool // for Explain
}

// visit notes the last message that reached a slot, and which holder of the slot it reached.
type visit struct{ message, serial uint64 }

// Route returns each queue that a message reaches, once. A nil exchange is the default one.
// extraKeys are those of CC and BCC. The result is valid until the next call.
func (r *Router) Route(v *VHost, x *Exchange, key []byte, extraKeys [][]byte, properties frame.Properties) []*Queue {
	r.queues, r.reached = r.queues[:0], r.reached[:0]
	switch {
	case x != nil:
		r.enter(v, x, key, extraKeys, properties)
	case len(extraKeys) == 0:
		if q := v.Queue(key); q != nil {
			r.queues = append(r.queues, q)
		}
		return r.queues
	default:
		r.reachQueue(v, key)
		for _, extra := range extraKeys {
			r.reachQueue(v, extra)
		}
	}
	if len(r.reached) == 1 && r.reached[0].queue != nil { // the usual case needs no record of visits
		r.queues = append(r.queues, r.reached[0].queue)
		return r.queues
	}
	if r.message++; x != nil {
		r.firstVisit(x.destination.slot)
	}
	for i := 0; i < len(r.reached); i++ {
		switch d := r.reached[i]; {
		case !r.firstVisit(d.slot):
		case d.queue != nil:
			r.queues = append(r.queues, d.queue)
		default:
			r.enter(v, d.exchange, key, extraKeys, properties)
		}
	}
	return r.queues
}

func (r *Router) reachQueue(v *VHost, name []byte) {
	if q := v.Queue(name); q != nil {
		r.reached = append(r.reached, &q.destination)
	}
}

// enter adds where one exchange sends a message: to its delay queue, along the bindings that
// match, or failing those, to its alternate exchange.
func (r *Router) enter(v *VHost, x *Exchange, key []byte, extraKeys [][]byte, properties frame.Properties) {
	if x.delayQueue != nil && !r.ignoresDelay && DelayOf(properties) > 0 {
		r.reached = append(r.reached, &x.delayQueue.destination)
		return
	}
	before := len(r.reached)
	r.reached = x.matcher.Match(r.reached, key, properties, &r.scratch)
	for i := 0; i < len(extraKeys) && x.matchesKeys; i++ {
		r.reached = x.matcher.Match(r.reached, extraKeys[i], properties, &r.scratch)
	}
	if len(r.reached) > before {
		return
	}
	if name := x.alternate.Load(); name != nil {
		if alternate := v.Exchange(*name); alternate != nil {
			r.reached = append(r.reached, &alternate.destination)
		}
	}
}

// firstVisit also turns away a slot's earlier holder, which must have been deleted meanwhile.
func (r *Router) firstVisit(s slot) bool {
	for s.index >= len(r.visits) {
		r.visits = append(r.visits, visit{})
	}
	last := &r.visits[s.index]
	if last.message == r.message && last.serial >= s.serial {
		return false
	}
	*last = visit{r.message, s.serial}
	return true
}
