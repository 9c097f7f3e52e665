package catalog

import (
	"slices"

	"leveret.example/leveret/frame"
)

const (
	queueTypeArgument = "x-queue-type"
	// unsetQueueType is how some versions of RabbitMQ export the lack of a type.
	unsetQueueType = "undefined"
)

type queueType struct {
	name string
	// arguments are those that it knows, in the order in which a redeclaration compares them.
	arguments []string
	// foreignKeys keep a whole policy from applying to it.
	foreignKeys []string
}

var classic = &queueType{
	name: "classic",
	arguments: []string{
		"x-expires", "x-message-ttl", "x-dead-letter-exchange", "x-dead-letter-routing-key", "x-max-length",
		"x-max-length-bytes", "x-max-priority", "x-overflow", "x-queue-mode", "x-queue-version",
		"x-single-active-consumer", queueTypeArgument, "x-queue-master-locator", "x-queue-leader-locator",
	},
	foreignKeys: []string{
		"max-age", "stream-max-segment-size-bytes", "initial-cluster-size",
		"delivery-limit", "dead-letter-strategy", "max-in-memory-length", "max-in-memory-bytes", "target-group-size",
	},
}

var quorum = &queueType{
	name: "quorum",
	arguments: []string{
		"x-dead-letter-exchange", "x-dead-letter-routing-key", "x-dead-letter-strategy", "x-expires", "x-max-length",
		"x-max-length-bytes", "x-max-in-memory-length", "x-max-in-memory-bytes", "x-overflow", "x-single-active-consumer",
		queueTypeArgument, "x-quorum-initial-group-size", "x-delivery-limit", "x-message-ttl", "x-queue-leader-locator",
	},
	foreignKeys: []string{
		"max-age", "stream-max-segment-size-bytes", "initial-cluster-size", "queue-mode", "queue-master-locator",
		"ha-mode", "ha-params", "ha-sync-mode", "ha-promote-on-shutdown", "ha-promote-on-failure",
	},
}

var (
	allQueueArguments = slices.Concat(classic.arguments, quorum.arguments,
		[]string{"x-max-age", "x-stream-max-segment-size-bytes", "x-initial-cluster-size"})
	streamConsumeArguments = []string{"x-stream-offset", "x-stream-filter", "x-stream-match-unfiltered"}
)

// module is the type's name in RabbitMQ's error texts.
func (t *queueType) module() string { return "rabbit_" + t.name + "_queue" }

// Type returns "classic" or "quorum".
func (s *QueueSpec) Type() string { return s.queueType().name }

func (s *QueueSpec) queueType() *queueType {
	if value, _ := s.Arguments.Get(queueTypeArgument); string(value.Data) == quorum.name {
		return quorum
	}
	return classic
}

// unfitForQuorum names the property that keeps the queue from being a quorum queue, if any.
func (s *QueueSpec) unfitForQuorum() string {
	switch {
	case s.AutoDelete:
		return "auto-delete"
	case s.Owner != Owner{}:
		return "exclusive-owner"
	case !s.Durable:
		return "non-durable"
	}
	return ""
}

// withType returns the spec with its type spelled out, so that a new default does not change it.
func (s QueueSpec) withType(defaultType string) *QueueSpec {
	if value, found := s.Arguments.Get(queueTypeArgument); found && string(value.Data) != unsetQueueType {
		return &s
	}
	if defaultType == "" || s.unfitForQuorum() != "" {
		defaultType = classic.name
	}
	var arguments frame.Table
	for name, value := range s.Arguments.All() {
		if string(name) != queueTypeArgument {
			arguments = arguments.With(string(name), value)
		}
	}
	s.Arguments = arguments.With(queueTypeArgument, frame.StringValue(defaultType))
	return &s
}
