package catalog

import (
	"iter"

	"leveret.example/leveret/matcher"
)

// Any goroutine may use these iterators. They take no lock and follow no set order. They yield
// whatever exists throughout the loop, and may or may not yield what comes or goes during it.

// VHosts yields the vhosts.
func (c *Catalog) VHosts() iter.Seq[*VHost] { return values(&c.vhosts) }

// Users yields the users.
func (c *Catalog) Users() iter.Seq[*User] { return values(&c.users) }

// GlobalParameters yields the parameters that belong to no vhost.
func (c *Catalog) GlobalParameters() iter.Seq[*Parameter] { return values(&c.globals) }

// Grants yields the users' permissions.
func (v *VHost) Grants() iter.Seq[*Grant] { return values(&v.grants) }

// TopicGrants yields the users' topic permissions.
func (v *VHost) TopicGrants() iter.Seq[*TopicGrant] { return values(&v.topicGrants) }

// Policies yields the policies and the operator policies.
func (v *VHost) Policies() iter.Seq[*Policy] { return values(&v.policies) }

// Parameters yields the runtime parameters.
func (v *VHost) Parameters() iter.Seq[*Parameter] { return values(&v.parameters) }

// Exchanges yields all but the default exchange.
func (v *VHost) Exchanges() iter.Seq[*Exchange] { return values(&v.exchanges) }

// Queues yields all but those behind direct reply-to.
func (v *VHost) Queues() iter.Seq[*Queue] {
	return func(yield func(*Queue) bool) {
		for q := range values(&v.queues) {
			if !q.ReplyTo && !yield(q) {
				return
			}
		}
	}
}

// BindingsFrom yields the bindings of which the exchange is the source.
func (x *Exchange) BindingsFrom() iter.Seq[*Binding] { return values(&x.bindings) }

// BindingsTo yields the bindings that lead to the exchange.
func (x *Exchange) BindingsTo() iter.Seq[*Binding] { return values(&x.destination.incoming) }

// BindingsTo yields the bindings that lead to the queue, without that of the default exchange.
func (q *Queue) BindingsTo() iter.Seq[*Binding] { return values(&q.destination.incoming) }

func values[V any](m *matcher.Map[V]) iter.Seq[*V] {
	return func(yield func(*V) bool) {
		for _, value := range m.All() {
			if !yield(value) {
				return
			}
		}
	}
}
