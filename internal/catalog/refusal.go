package catalog

import (
	"fmt"

	"leveret.example/leveret/frame"
)

// The kinds of resource, as error texts name them.
const (
	KindExchange = "exchange"
	KindQueue    = "queue"
)

// Describe names a resource as RabbitMQ's error texts do.
func Describe(kind, name, vhost string) string {
	return fmt.Sprintf("%s '%s' in vhost '%s'", kind, name, vhost)
}

// Missing is the refusal for a resource that does not exist.
func Missing(kind, name, vhost string) *frame.Exception {
	return frame.Errorf(frame.NotFound, "no %s", Describe(kind, name, vhost))
}

// Unavailable is the refusal for a queue that no node of the cluster serves.
func Unavailable(q *Queue) *frame.Exception {
	return frame.Errorf(frame.NotFound, "%s is unavailable: too few of its nodes can be reached", q)
}

func invalid(format string, args ...any) error {
	return frame.Errorf(frame.PreconditionFailed, format, args...)
}

// checkName bounds a name by what AMQP can carry.
func checkName(field, name string) error {
	if name == "" {
		return invalid("%s is empty", field)
	}
	return checkSize(field, len(name), frame.MaxShortString)
}

func checkSize(field string, size, limit int) error {
	if size > limit {
		return invalid("%s is longer than %d bytes", field, limit)
	}
	return nil
}
