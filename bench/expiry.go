package bench

import (
	"fmt"
	"time"
)

// wireExpiry moves each queue's bindings to a queue in front of it, which nobody reads. The checks
// stay where they were, so they cover the way through both.
func (p *plan) wireExpiry() {
	for i, q := range p.queues {
		q.front = &queue{name: fmt.Sprintf("%s-expiring-%d", p.prefix, i), fresh: true, arguments: map[string]any{
			"x-message-ttl":             time.Duration(p.config.DeadLetterAfter).Milliseconds(),
			"x-dead-letter-exchange":    "",
			"x-dead-letter-routing-key": q.name,
		}}
		p.fronts = append(p.fronts, q.front)
	}
	for i := range p.bindings {
		p.bindings[i].queue = p.bindings[i].queue.front
	}
}
