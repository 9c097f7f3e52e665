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
}

// visit notes the last message that reached a slot, and which holder of the slot it reached.
type visit struct{ message, serial uint64 }

// Route returns each queue that a message reaches, once. A nil exchange is the default one.
// The result is valid until the next call.
func (r *Router) Route(v *VHost, x *Exchange, key []byte, properties frame.Properties) []*Queue {
	r.queues = r.queues[:0]
	if x == nil {
		if q := v.Queue(key); q != nil {
			r.queues = append(r.queues, q)
		}
		return r.queues
	}
	r.message++
	r.reached = append(r.reached[:0], &x.destination)
	for i := 0; i < len(r.reached); i++ {
		switch d := r.reached[i]; {
		case !r.firstVisit(d.slot):
		case d.queue != nil:
			r.queues = append(r.queues, d.queue)
		default:
			r.reached = d.exchange.matcher.Match(r.reached, key, properties, &r.scratch)
		}
	}
	return r.queues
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
