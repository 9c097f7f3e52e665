package catalog

import (
	"errors"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"leveret.example/leveret/shard/mail"
)

// The names are few, so that commands often meet what earlier ones made.
func drawCommand(t *rapid.T, f *fixture) Command {
	pick := func(choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "choice") }
	flip := func() bool { return rapid.Bool().Draw(t, "flag") }
	vhost, name, other, user := pick("/", "/", "/", "v"), pick("a", "b", "\xff"), pick("a", "b"), pick("guest", "u")
	number, remove := rapid.Int64Range(1, 3).Draw(t, "number"), pick("set", "set", "remove") == "remove"
	switch pick("bind", "queue", "exchange", "bind", "queue", "exchange", "delete queue", "delete exchange", "policy", "release",
		"vhost", "user", "grant", "topic grant", "parameter", "limits", "rewrite", "batch") {
	case "bind":
		return &Bind{BindingSpec: BindingSpec{VHost: vhost, Source: name, Destination: other, ToExchange: flip(), Key: pick("1", "2")}, Remove: remove}
	case "queue":
		spec := QueueSpec{VHost: vhost, Name: name, Durable: flip(), Arguments: table(fields{"x-max-length": number})}
		if !spec.Durable && flip() {
			spec.Owner = Owner{Node: 1}
		}
		return &DeclareQueue{QueueSpec: spec}
	case "exchange":
		return &DeclareExchange{ExchangeSpec: ExchangeSpec{
			VHost: vhost, Name: name, Type: pick(ExchangeTypes...), Durable: flip(), AutoDelete: flip(),
			Arguments: table(fields{delayedTypeArgument: typeDirect}),
		}}
	case "delete queue":
		return &DeleteQueue{ID: rapid.SampledFrom(append(slices.Sorted(maps.Keys(f.live)), 0)).Draw(t, "id")}
	case "delete exchange":
		return &DeleteExchange{VHost: vhost, Name: name}
	case "policy":
		return &SetPolicy{Remove: remove, PolicySpec: PolicySpec{
			VHost: vhost, Name: name, Operator: flip(), Pattern: pick("", "^a"), Priority: number % 2,
			Definition: table(fields{pick("max-length", "expires", "delivery-limit"): number}),
		}}
	case "release":
		return &ReleaseOwner{Owner{Node: 1}}
	case "vhost":
		if remove {
			return &DeleteVHost{vhost}
		}
		return &SetVHost{Name: vhost, Description: name, Tags: []string{other}, DefaultQueueType: pick("", "quorum")}
	case "user":
		if remove {
			return &DeleteUser{user}
		}
		return &SetUser{Name: user, Password: name, Hashing: Hashing(number - 1), Tags: []string{other}}
	case "grant":
		return &SetGrant{GrantSpec{VHost: vhost, User: user, Write: name}, remove}
	case "topic grant":
		return &SetTopicGrant{TopicGrantSpec{VHost: vhost, User: user, Exchange: name, Read: other}, remove}
	case "parameter":
		parameter := Parameter{Name: name, Value: []byte(pick("1", `{"a": 2}`))}
		if flip() {
			parameter.VHost, parameter.Component = vhost, other
		}
		return &SetParameter{Parameter: parameter, Remove: remove}
	case "limits":
		if flip() {
			return &SetUserLimits{user, LimitsEdit{Set: Limits{MaxChannels: number}}}
		}
		return &SetVHostLimits{vhost, LimitsEdit{Set: Limits{MaxQueues: number}}}
	case "rewrite":
		return &Rewrite{}
	}
	steps := []Command{drawCommand(t, f), drawCommand(t, f), drawCommand(t, f)}
	return &Batch{Steps: func(d *Draft) error {
		for _, step := range steps {
			_ = d.Do(step) // a refused step changes nothing
		}
		return nil
	}}
}

func TestReplayEqualsTheLiveState(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f, used := seeded(t), map[mail.QueueID]bool{}
		for range 50 {
			before, liveBefore := f.durableState(), maps.Clone(f.live)
			if rapid.IntRange(0, 9).Draw(t, "fault") == 5 {
				f.journal.failure = errors.New("disk full")
			}
			if f.execute(drawCommand(t, f)) != nil || f.journal.failure != nil {
				assertEqual(t, "state after a refusal or a failed write", f.durableState(), before)
			}
			f.journal.failure = nil
			for id, q := range f.live {
				assertEqual(t, "a new queue has an old id", used[id] && liveBefore[id] != q, false)
				used[id] = true
			}
			replayed := f.restarted()
			assertEqual(t, "replayed state", replayed.durableState(), f.durableState())
			if rapid.IntRange(0, 19).Draw(t, "restart") == 10 {
				f = replayed
			}
		}
	})
}
