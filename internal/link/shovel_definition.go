package link

import (
	"cmp"
	"errors"
	"math"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/internal/catalog"
)

var errAMQP10 = errors.New("AMQP 1.0 is not supported: this shovel is kept but does not run")

// The values of delete-after besides a count.
const (
	never       = -1
	queueLength = -2
)

// side is the queue or the exchange at one end of a shovel.
type side struct {
	queue, exchange, key string
	hasExchange, hasKey  bool
	arguments            frame.Table
	predeclared          bool
	protocol             string
}

func (f *fields) side(prefix string) side {
	s := side{arguments: f.table(prefix + "queue-args")}
	f.name(&s.queue, prefix+"queue")
	s.hasExchange, s.hasKey = f.name(&s.exchange, prefix+"exchange"), f.name(&s.key, prefix+"exchange-key")
	f.flag(&s.predeclared, prefix+"predeclared")
	f.choice(&s.protocol, prefix+"protocol", "amqp091", "local", "amqp10")
	if s.queue != "" && s.hasExchange {
		f.refuse(prefix+"exchange", "cannot be given together with %squeue", prefix)
	}
	return s
}

// names returns the side's fields as pairs for texts.
func (s *side) names(prefix string) (pairs []string) {
	if s.queue != "" {
		return []string{prefix + "queue", s.queue}
	}
	if s.hasExchange {
		pairs = append(pairs, prefix+"exchange", s.exchange)
	}
	if s.hasKey {
		pairs = append(pairs, prefix+"exchange-key", s.key)
	}
	return pairs
}

// parseShovel checks the creator's access too if it is given a catalog.
func parseShovel(parameter *catalog.Parameter, c *catalog.Catalog) (*shovel, error) {
	f := fieldsOf(parameter.Value)
	s := &shovel{parameter: parameter, transfer: defaultTransfer}
	s.source, s.destination = f.endpoint("src-uri", "/", parameter.Creator, c), f.endpoint("dest-uri", "/", parameter.Creator, c)
	s.from, s.to = f.side("src-"), f.side("dest-")
	if s.from.protocol == "amqp10" || s.to.protocol == "amqp10" {
		return s, cmp.Or(f.err, errAMQP10)
	}
	if s.from.queue == "" && !s.from.hasExchange {
		f.refuse("src-queue", "or src-exchange must be given")
	}
	f.pacing(&s.transfer)
	s.givesUp = s.reconnectDelay == 0
	f.prefetch(&s.prefetch, "prefetch-count", "src-prefetch-count")
	s.consumerArguments = f.table("src-consumer-args")
	f.flag(&s.addsTrail, "add-forward-headers", "dest-add-forward-headers")
	f.flag(&s.addsTimestamp, "add-timestamp-header", "dest-add-timestamp-header")
	s.overrides = f.overrides("publish-properties", "dest-publish-properties")
	if s.deleteAfter = f.deleteAfter(); s.deleteAfter >= 0 && s.ackMode == noAck {
		f.refuse("src-delete-after", "cannot be a number with ack-mode no-ack")
	}
	// RabbitMQ marks the shovels that its own plugins make.
	f.flag(new(bool), "internal")
	f.table("internal_owner")
	return s, f.finish()
}

func (f *fields) deleteAfter() int64 {
	var value any = "never"
	take(f, &value, "never, queue-length or a count", func(v any) bool {
		n, isNumber := v.(float64)
		return v == "never" || v == "queue-length" || isNumber && n >= 0 && n <= 1<<53 && n == math.Trunc(n)
	}, "delete-after", "src-delete-after")
	if n, isNumber := value.(float64); isNumber {
		return int64(n)
	} else if value == "never" {
		return never
	}
	return queueLength
}

// override is a property that a shovel sets on every message.
type override struct {
	property frame.Property
	value    []byte
}

var propertyNames = map[string]frame.Property{
	"content_type": frame.ContentType, "content_encoding": frame.ContentEncoding, "delivery_mode": frame.DeliveryMode,
	"priority": frame.Priority, "correlation_id": frame.CorrelationID, "reply_to": frame.ReplyTo,
	"expiration": frame.Expiration, "message_id": frame.MessageID, "timestamp": frame.Timestamp,
	"type": frame.MessageType, "user_id": frame.UserID, "app_id": frame.AppID, "cluster_id": frame.ClusterID,
}

func (f *fields) overrides(oldName, name string) (all []override) {
	for key, value := range f.table(oldName, name).All() {
		o := override{propertyNames[string(key)], value.Data}
		n, valid := value.Int()
		switch o.property {
		case frame.DeliveryMode, frame.Priority:
			o.value, valid = []byte{byte(n)}, valid && n >= 0 && n <= math.MaxUint8
		case frame.Timestamp:
			o.value = frame.TimestampValue(n).Data
		default:
			valid = o.property != 0 && value.Kind == frame.KindString && len(value.Data) <= frame.MaxShortString
		}
		if !valid {
			f.refuse(name, "has an unknown or invalid %s", key)
		}
		all = append(all, o)
	}
	return all
}
