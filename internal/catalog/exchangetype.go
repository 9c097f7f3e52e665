package catalog

import (
	"math"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/matcher"
)

const (
	typeDirect         = "direct"
	typeFanout         = "fanout"
	typeTopic          = "topic"
	typeHeaders        = "headers"
	typeConsistentHash = "x-consistent-hash"
	typeDelayed        = "x-delayed-message"

	delayedTypeArgument = "x-delayed-type"
	// MaxDelay is the longest x-delay, in milliseconds.
	MaxDelay = math.MaxUint32
)

// ExchangeTypes names the types of exchange.
var ExchangeTypes = []string{typeDirect, typeFanout, typeHeaders, typeTopic, typeConsistentHash, typeDelayed, TypeFederationUpstream}

var hashProperties = map[string]frame.Property{
	"correlation_id": frame.CorrelationID, "message_id": frame.MessageID, "timestamp": frame.Timestamp,
}

// routesAs returns the type whose matcher the exchange has.
func (s *ExchangeSpec) routesAs() string {
	if s.Type != typeDelayed {
		return s.Type
	}
	value, _ := s.Arguments.Get(delayedTypeArgument)
	return string(value.Data)
}

// newMatcher also checks the arguments that the type depends on.
func (s *ExchangeSpec) newMatcher() (matcher.Matcher[Destination], error) {
	switch s.routesAs() {
	case typeDirect:
		return matcher.NewDirect[Destination](), nil
	case typeFanout:
		return matcher.NewFanout[Destination](), nil
	case typeTopic:
		return matcher.NewTopic[Destination](), nil
	case typeHeaders:
		return matcher.NewHeaders[Destination](), nil
	case typeConsistentHash:
		on, err := s.hashOn()
		return matcher.NewConsistentHash(on, (*Destination).identity), err
	case TypeFederationUpstream:
		return s.newHopMatcher()
	case typeDelayed:
		return nil, invalid("Invalid argument, 'x-delayed-message' can't be used for 'x-delayed-type'")
	}
	return nil, invalid("Invalid argument, 'x-delayed-type' must be an existing exchange type")
}

func (s *ExchangeSpec) hashOn() (on matcher.HashOn, err error) {
	header, hasHeader := s.Arguments.Get("hash-header")
	property, hasProperty := s.Arguments.Get("hash-property")
	switch {
	case hasHeader && hasProperty:
		return on, invalid("hash-header and hash-property are mutually exclusive")
	case hasHeader:
		return matcher.HashOn{Property: frame.Headers, Header: string(header.Data)}, checkArgument(s, s.Arguments, "hash-header", anyString)
	case hasProperty:
		if on.Property = hashProperties[string(property.Data)]; on.Property == 0 {
			return on, invalid("Unsupported property: %v", plain(property))
		}
	}
	return on, nil
}

func (s *ExchangeSpec) checkBinding(spec *BindingSpec) (err error) {
	switch s.routesAs() {
	case typeHeaders:
		err = matcher.CheckHeadersBinding(spec.Arguments)
	case typeConsistentHash:
		err = matcher.CheckHashBinding(spec.Key)
	}
	if err != nil {
		return invalid("%v", err)
	}
	return nil
}

// DelayOf returns a message's x-delay, or zero unless that is an integer from 1 to MaxDelay.
func DelayOf(properties frame.Properties) (ms int64) {
	value, _ := properties.Headers().Get("x-delay")
	if ms, _ = value.Int(); ms < 0 || ms > MaxDelay {
		return 0
	}
	return ms
}
