package link

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/internal/catalog"
)

const maxSetSize = 256

// upstream is a federation-upstream parameter, with any overrides from a set.
type upstream struct {
	transfer
	parameter *catalog.Parameter
	member    string // its entry in a set, as JSON

	exchange, queue, consumerTag string // the first two are empty for the downstream's own name
	maxHops                      int16
	expires, messageTTL          int64
	queueType, cleanupMode       string
	trustsUserID                 bool
}

// parseUpstream checks the creator's access too if it is given a catalog.
func parseUpstream(parameter *catalog.Parameter, c *catalog.Catalog) (*upstream, error) {
	u := &upstream{
		transfer: defaultTransfer, parameter: parameter, maxHops: 1, expires: unlimited, messageTTL: unlimited,
		queueType: "classic", consumerTag: "federation-link-" + parameter.Name,
	}
	u.consumerTag = u.consumerTag[:min(len(u.consumerTag), frame.MaxShortString)]
	f := fieldsOf(parameter.Value)
	u.source, u.destination = f.endpoint("uri", parameter.VHost, parameter.Creator, c), localEndpoint(parameter.VHost, parameter.Creator)
	return u, u.read(f)
}

// read takes the fields that a member of a set may have too.
func (u *upstream) read(f *fields) error {
	f.pacing(&u.transfer)
	f.prefetch(&u.prefetch, "prefetch-count")
	f.name(&u.exchange, "exchange")
	f.name(&u.queue, "queue")
	f.name(&u.consumerTag, "consumer-tag")
	take(f, &u.maxHops, fmt.Sprintf("a number from 0 to %d", math.MaxInt16), func(n int16) bool { return n >= 0 }, "max-hops")
	take(f, &u.expires, "a positive number of milliseconds", func(n int64) bool { return n > 0 }, "expires")
	take(f, &u.messageTTL, "a number of milliseconds", func(n int64) bool { return n >= 0 }, "message-ttl")
	f.flag(&u.trustsUserID, "trust-user-id")
	f.choice(&u.queueType, "queue-type", "classic", "quorum")
	f.choice(&u.cleanupMode, "resource-cleanup-mode", "default", "never")
	// These have no effect here. Definitions from RabbitMQ carry them.
	f.flag(new(bool), "bind-nowait")
	f.choice(new(string), "channel-use-mode", "multiple", "single")
	f.name(new(string), "ha-policy")
	return f.finish()
}

// member is one entry of an upstream set.
type member struct {
	upstream string
	json     json.RawMessage
}

func (m member) override(u *upstream) error {
	f := fieldsOf(m.json)
	f.name(new(string), "upstream")
	u.member = string(m.json)
	return u.read(f)
}

func parseSet(value json.RawMessage) (members []member, err error) {
	var entries []json.RawMessage
	if json.Unmarshal(value, &entries) != nil || len(entries) > maxSetSize {
		return nil, frame.Errorf(frame.PreconditionFailed, "value must be a list of at most %d objects", maxSetSize)
	}
	for _, entry := range entries {
		f, m := fieldsOf(entry), member{json: entry}
		if !f.name(&m.upstream, "upstream") {
			f.refuse("upstream", "is missing")
		}
		if err := new(upstream).read(f); err != nil {
			return nil, err
		}
		members = append(members, m)
	}
	return members, nil
}

func membersOf(v *catalog.VHost, choice catalog.Federation) (members []member) {
	var names []string
	for parameter := range v.Parameters() {
		if parameter.Component == UpstreamComponent {
			names = append(names, parameter.Name)
		}
	}
	switch {
	case choice.Key == catalog.UpstreamKey:
		names = []string{choice.Value}
	case choice.Key == catalog.UpstreamPatternKey:
		names = choice.Matching(names)
	case choice.Value != "all":
		if set := v.Parameter(UpstreamSetComponent, choice.Value); set != nil {
			members, _ = parseSet(set.Value) // it was checked when it was set
		}
		return members
	}
	for _, name := range names {
		members = append(members, member{name, json.RawMessage("{}")})
	}
	return members
}

// upstreamsOf returns those that a policy names and that exist.
func upstreamsOf(v *catalog.VHost, choice catalog.Federation) (all []*upstream) {
	for _, m := range membersOf(v, choice) {
		if parameter := v.Parameter(UpstreamComponent, m.upstream); parameter != nil {
			if u, err := parseUpstream(parameter, nil); err == nil && m.override(u) == nil {
				all = append(all, u)
			}
		}
	}
	return all
}

// trailEntries are the entries of x-received-from for a first delivery and for a later one.
type trailEntries [2]frame.Table

func newTrailEntries(common frame.Table) trailEntries {
	common = slices.Clip(common)
	return trailEntries{common.With("redelivered", frame.BoolValue(false)), common.With("redelivered", frame.BoolValue(true))}
}

func (t *trailEntries) of(e *envelope) frame.Table {
	if e.redelivered {
		return t[1]
	}
	return t[0]
}

// receive marks a message as having come from this upstream.
func (u *upstream) receive(e *envelope, headers, trailEntry frame.Table) {
	e.record(headers, catalog.ReceivedFromHeader, trailEntry)
	if !u.trustsUserID && e.properties.Has(frame.UserID) {
		e.properties = e.properties.Without(frame.UserID)
	}
}
