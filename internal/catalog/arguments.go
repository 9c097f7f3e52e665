package catalog

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"leveret.example/leveret/frame"
)

// maxExpiry is RabbitMQ's longest TTL: ten years in milliseconds.
const maxExpiry = 315_360_000_000

// A rule returns its complaint about a value, as RabbitMQ words it, or nothing.
type rule func(frame.Value) string

func integer(lowest, highest int64, tooHigh string) rule {
	return func(v frame.Value) string {
		switch n, ok := v.Int(); {
		case !ok:
			return fmt.Sprintf(`"expected integer, got %s"`, v.Kind)
		case n < lowest && n == 0:
			return "{value_zero,0}"
		case n < lowest:
			return fmt.Sprintf("{value_negative,%d}", n)
		case n > highest:
			return fmt.Sprintf(tooHigh, n)
		}
		return ""
	}
}

func atLeast(lowest int64) rule { return integer(lowest, math.MaxInt64, "") }

func expiry(lowest int64) rule { return integer(lowest, maxExpiry, "{value_too_large,%d}") }

func ofKind(kind frame.Kind) rule {
	return func(v frame.Value) string {
		if v.Kind != kind {
			return fmt.Sprintf("{unacceptable_type,%s}", v.Kind)
		}
		return ""
	}
}

func oneOf(complain func(word string) string, words ...string) rule {
	return func(v frame.Value) string {
		if v.Kind == frame.KindString && !slices.Contains(words, string(v.Data)) {
			return complain(string(v.Data))
		}
		return anyString(v)
	}
}

func saying(complaint string) func(string) string { return func(string) string { return complaint } }

func unsupported(what string) func(string) string {
	return func(word string) string { return fmt.Sprintf(`"unsupported %s '%s'"`, what, word) }
}

func knownQueueVersion(v frame.Value) string {
	if n, ok := v.Int(); ok && (n == 0 || n > 2) {
		return unsupported("queue version")(fmt.Sprint(n))
	}
	return atLeast(0)(v)
}

func knownQueueType(v frame.Value) string {
	if string(v.Data) == "stream" {
		return "Leveret has no streams; use a classic or a quorum queue"
	}
	return oneOf(unsupported("queue type"), classic.name, quorum.name)(v)
}

var (
	anyString          = ofKind(frame.KindString)
	anyInteger         = atLeast(math.MinInt64)
	knownStrategy      = oneOf(saying("invalid_dlx_strategy"), "at-most-once", atLeastOnce)
	knownOverflow      = oneOf(saying("invalid_overflow"), overflowNames...)
	knownQueueMode     = oneOf(unsupported("queue mode"), "default", "lazy")
	knownLeaderLocator = oneOf(saying("invalid_queue_locator_arg"), "client-local", "balanced", "random", "least-leaders", "min-masters")
)

// queueArgumentRules are in the order in which RabbitMQ checks them.
var queueArgumentRules = []struct {
	name  string
	check rule
}{
	{"x-expires", expiry(1)},
	{"x-message-ttl", expiry(0)},
	{"x-dead-letter-exchange", shortString},
	{"x-dead-letter-routing-key", shortString},
	{"x-dead-letter-strategy", knownStrategy},
	{"x-max-length", atLeast(0)},
	{"x-max-length-bytes", atLeast(0)},
	{"x-max-in-memory-length", atLeast(0)},
	{"x-max-in-memory-bytes", atLeast(0)},
	{"x-max-priority", integer(0, math.MaxUint8, "{max_value_exceeded,%d}")},
	{"x-overflow", knownOverflow},
	{"x-queue-mode", knownQueueMode},
	{"x-queue-version", knownQueueVersion},
	{"x-single-active-consumer", ofKind(frame.KindBool)},
	{"x-quorum-initial-group-size", atLeast(1)},
	{"x-queue-leader-locator", knownLeaderLocator},
}

// shortString is for what a delivery must be able to carry as its exchange or routing key.
func shortString(v frame.Value) string {
	if len(v.Data) > frame.MaxShortString {
		return cmp.Or(anyString(v), fmt.Sprintf("longer than %d bytes", frame.MaxShortString))
	}
	return anyString(v)
}

func checkArgument(resource fmt.Stringer, arguments frame.Table, name string, check rule) error {
	if value, found := arguments.Get(name); found {
		if complaint := check(value); complaint != "" {
			return invalid("invalid arg '%s' for %s: %s", name, resource, complaint)
		}
	}
	return nil
}

func (s *QueueSpec) checkArguments() error {
	err := checkArgument(s, s.Arguments, queueTypeArgument, knownQueueType)
	own := s.queueType().arguments
	_, hasExchange := s.Arguments.Get("x-dead-letter-exchange")
	for _, argument := range queueArgumentRules {
		if slices.Contains(own, argument.name) {
			err = cmp.Or(err, checkArgument(s, s.Arguments, argument.name, argument.check))
		}
	}
	if !hasExchange {
		err = cmp.Or(err, checkArgument(s, s.Arguments, "x-dead-letter-routing-key", func(frame.Value) string {
			return "routing_key_but_no_dlx_defined"
		}))
	}
	return cmp.Or(err, s.refuseForeign(s.Arguments, func(name string) bool {
		return slices.Contains(allQueueArguments, name) && !slices.Contains(own, name)
	}))
}

// refuseForeign refuses the arguments that only another type of queue knows.
func (s *QueueSpec) refuseForeign(arguments frame.Table, isForeign func(name string) bool) error {
	for name := range arguments.All() {
		if isForeign(string(name)) {
			return invalid("invalid arg '%s' for %s of queue type %s", name, s, s.queueType().module())
		}
	}
	return nil
}

// CheckConsumeArguments refuses the arguments of a basic.consume that the queue cannot take.
func CheckConsumeArguments(q *Queue, arguments frame.Table) error {
	return cmp.Or(
		checkArgument(q, arguments, "x-priority", anyInteger),
		q.refuseForeign(arguments, func(name string) bool { return slices.Contains(streamConsumeArguments, name) }),
	)
}
