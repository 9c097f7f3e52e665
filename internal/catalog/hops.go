package catalog

import (
	"leveret.example/leveret/frame"
	"leveret.example/leveret/matcher"
)

const (
	// TypeFederationUpstream is the exchange that a downstream declares in front of its queue: a
	// fanout that drops the messages that may not cross the link.
	TypeFederationUpstream = "x-federation-upstream"
	// ReceivedFromHeader lists the sites that a federated message has left, the latest first.
	ReceivedFromHeader = "x-received-from"

	maxHopsArgument         = "x-max-hops"
	downstreamNameArgument  = "x-downstream-name"
	downstreamVHostArgument = "x-downstream-vhost"
)

// Site is one end of a federation link.
type Site struct{ Cluster, VHost string }

// AppendTo adds the site to an entry of a trail, which is a list of the sites passed.
func (s Site) AppendTo(entry frame.Table) frame.Table {
	return entry.With("cluster-name", frame.StringValue(s.Cluster)).With("vhost", frame.StringValue(s.VHost))
}

// In reports whether a trail has passed the site, and how long it is.
func (s Site) In(trail frame.Value) (passed bool, length int64) {
	for entry := range trail.Elements() {
		cluster, _ := entry.Table().Get("cluster-name")
		vhost, _ := entry.Table().Get("vhost")
		passed = passed || string(cluster.Data) == s.Cluster && string(vhost.Data) == s.VHost
		length++
	}
	return passed, length
}

// Crossing is a link as a message meets it.
type Crossing struct {
	To  Site
	Max int64
}

// Admits turns away a message that has been to the site already, or has come too far.
func (h Crossing) Admits(headers frame.Table) bool {
	trail, _ := headers.Get(ReceivedFromHeader)
	passed, length := h.To.In(trail)
	return length == 0 || !passed && length < h.Max
}

// Arguments returns those of the x-federation-upstream exchange for this hop.
func (h Crossing) Arguments() frame.Table {
	return frame.Table{}.With(maxHopsArgument, frame.IntValue(h.Max)).
		With(downstreamNameArgument, frame.StringValue(h.To.Cluster)).
		With(downstreamVHostArgument, frame.StringValue(h.To.VHost))
}

type hopMatcher struct {
	matcher.Matcher[Destination]
	hop Crossing
}

func (s *ExchangeSpec) newHopMatcher() (matcher.Matcher[Destination], error) {
	limit, given := s.Arguments.Get(maxHopsArgument)
	cluster, _ := s.Arguments.Get(downstreamNameArgument)
	vhost, _ := s.Arguments.Get(downstreamVHostArgument)
	most, isInteger := limit.Int()
	m := &hopMatcher{matcher.NewFanout[Destination](), Crossing{Site{string(cluster.Data), string(vhost.Data)}, most}}
	switch {
	case !given:
		return m, invalid("Argument %s missing", maxHopsArgument)
	case !isInteger:
		return m, invalid("Argument %s must be of type long", maxHopsArgument)
	}
	return m, nil
}

func (m *hopMatcher) Match(dst []*Destination, key []byte, properties frame.Properties, scratch *matcher.Scratch) []*Destination {
	if !m.hop.Admits(properties.Headers()) {
		return dst
	}
	return m.Matcher.Match(dst, key, properties, scratch)
}
