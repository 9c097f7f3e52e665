package catalog

import (
	"reflect"
	"slices"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/shard/mail"
)

const (
	defaultDeliveryLimit = 20
	atLeastOnce          = "at-least-once"
)

var overflowNames = []string{
	mail.DropHead: "drop-head", mail.RejectPublish: "reject-publish", mail.RejectPublishDeadLetter: "reject-publish-dlx",
}

// Settings returns the queue's arguments combined with its current policies.
func (q *Queue) Settings() *mail.Settings { return q.settings.Load() }

// refresh applies the vhost's policies, and reports whether the settings changed.
func (q *Queue) refresh(v *VHost) (changed bool) {
	var definition frame.Table
	if !q.ReplyTo {
		definition = q.destination.choosePolicies(v)
	}
	settings := q.combine(sources{q.Arguments, definition})
	settings.Demand, settings.Placement = q.demand(), q.placement
	if changed = !reflect.DeepEqual(settings, q.Settings()); changed {
		q.settings.Store(settings)
	}
	return changed
}

func (s *QueueSpec) combine(from sources) *mail.Settings {
	single, _ := s.Arguments.Get("x-single-active-consumer")
	priority, _ := s.Arguments.Get("x-max-priority")
	maxPriority, _ := priority.Int()
	settings := &mail.Settings{
		VHost: s.VHost, Name: s.Name, Durable: s.Durable, AutoDelete: s.AutoDelete,
		SingleActiveConsumer: single.IsTrue(),
		MaxPriority:          uint8(maxPriority),
		MessageTTL:           min(from.limit("message-ttl", mail.Unlimited), maxExpiry),
		Expires:              min(from.limit("expires", mail.Unlimited), maxExpiry),
		ConsumerTimeout:      min(from.limit("consumer-timeout", mail.Unlimited), maxExpiry),
		MaxLength:            from.limit("max-length", mail.Unlimited),
		MaxBytes:             from.limit("max-length-bytes", mail.Unlimited),
		DeliveryLimit:        mail.Unlimited,
	}
	overflow, _ := from.text("overflow")
	settings.Overflow = mail.Overflow(max(0, slices.Index(overflowNames, overflow)))
	if exchange, found := from.text("dead-letter-exchange"); found {
		settings.DeadLetter = &mail.DeadLetter{Exchange: exchange}
		settings.DeadLetter.Key, settings.DeadLetter.HasKey = from.text("dead-letter-routing-key")
	}
	if s.queueType() == quorum {
		from.adaptToQuorum(settings)
	}
	return settings
}

func (from sources) adaptToQuorum(settings *mail.Settings) {
	settings.Type, settings.DeliveryLimit = mail.Quorum, from.limit("delivery-limit", defaultDeliveryLimit)
	// Here alone a policy overrides the argument.
	if overflow, found := from.definition.Get("overflow"); found {
		settings.Overflow = mail.Overflow(max(0, slices.Index(overflowNames, string(overflow.Data))))
	}
	if settings.Overflow == mail.RejectPublishDeadLetter {
		settings.Overflow = mail.DropHead
	}
	if strategy, _ := from.text("dead-letter-strategy"); settings.DeadLetter != nil {
		settings.DeadLetter.AtLeastOnce = strategy == atLeastOnce && settings.Overflow == mail.RejectPublish
	}
}

// sources are the two places that a setting comes from. An argument is a policy's key after "x-".
type sources struct{ arguments, definition frame.Table }

// text prefers the argument.
func (from sources) text(key string) (text string, found bool) {
	value, found := from.arguments.Get("x-" + key)
	if !found {
		value, found = from.definition.Get(key)
	}
	return string(value.Data), found
}

func (from sources) limit(key string, unset int64) int64 {
	argument, _ := from.arguments.Get("x-" + key)
	policy, _ := from.definition.Get(key)
	if n, ok := stricter(argument, policy).Int(); ok {
		return max(n, mail.Unlimited)
	}
	return unset
}

// stricter returns the lower of two limits, where a negative one does not limit.
// What is not an integer gives way to what is, and otherwise to the second value.
func stricter(a, b frame.Value) frame.Value {
	m, aIsLimit := a.Int()
	n, bIsLimit := b.Int()
	if aIsLimit && (!bIsLimit || uint64(m) < uint64(n)) {
		return a
	}
	return b
}
