package catalog

import (
	"slices"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/matcher"
)

// Explanation tells where a message would go, and why.
type Explanation struct {
	Hops   []Hop    // each exchange that it passes, nearest first; none for the default exchange
	Queues []*Queue // those that it reaches, once any delay is over
}

// Hop is what one exchange does with a message.
type Hop struct {
	Exchange  *Exchange
	DelayMS   int64         // how long it holds the message first
	Followed  []BindingSpec // the bindings that match
	Alternate *Exchange     // where it goes because none does
}

// Explain routes a message without publishing it. A nil exchange is the default one.
// Its keys are the routing key, then those of CC and BCC.
func (v *VHost) Explain(x *Exchange, keys [][]byte, properties frame.Properties) Explanation {
	router := Router{ignoresDelay: true}
	if x == nil {
		return Explanation{Queues: router.Route(v, nil, keys[0], keys[1:], properties)}
	}
	var result Explanation
	delay := DelayOf(properties)
	for reached, seen := []*Destination{&x.destination}, map[*Destination]bool{}; len(reached) > 0; reached = reached[1:] {
		switch d := reached[0]; {
		case seen[d]:
		case d.queue != nil:
			result.Queues = append(result.Queues, d.queue)
		default:
			router.reached = nil
			router.enter(v, d.exchange, keys[0], keys[1:], properties)
			hop := d.exchange.explain(router.reached, keys, properties)
			if d.exchange.delayQueue != nil {
				hop.DelayMS, delay = delay, 0
			}
			result.Hops, reached = append(result.Hops, hop), append(reached, router.reached...)
		}
		seen[reached[0]] = true
	}
	return result
}

// explain finds the bindings by which the exchange reached these destinations. Matchers yield
// only targets, so each binding to one is tried in a matcher of its own.
func (x *Exchange) explain(reached []*Destination, keys [][]byte, properties frame.Properties) Hop {
	var scratch matcher.Scratch
	hop, seen := Hop{Exchange: x}, map[*Destination]bool{}
	for _, d := range reached {
		if seen[d] {
			continue
		}
		seen[d] = true
		for b := range values(&d.incoming) {
			if b.source != x {
				continue
			}
			alone, _ := x.newMatcher()
			alone.Bind(&matcher.Binding[Destination]{Key: b.entry.Key, Arguments: b.entry.Arguments, Target: d})
			if slices.ContainsFunc(keys, func(key []byte) bool { return len(alone.Match(nil, key, properties, &scratch)) > 0 }) {
				hop.Followed = append(hop.Followed, b.Spec())
			}
		}
	}
	if len(hop.Followed) == 0 && len(reached) > 0 {
		hop.Alternate = reached[0].exchange
	}
	return hop
}
