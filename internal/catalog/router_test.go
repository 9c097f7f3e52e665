package catalog

import (
	"slices"
	"testing"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/shard/mail"
)

func routingFixture(t tester) *fixture {
	return seeded(t,
		declareQueue("a", nil), declareQueue("b", nil), declareQueue("spare", nil),
		declareExchange("main", typeDirect, fields{alternateArgument: "fallback"}), declareExchange("fallback", typeFanout, nil),
		declareExchange("loop", typeDirect, fields{alternateArgument: "loop"}),
		declareExchange("hash", typeConsistentHash, fields{"hash-header": "id"}), delayedExchange("delayed"),
		bindQueue("main", "a", "a"), bindQueue("main", "a", "alias"), bindQueue("main", "b", "b"), bindQueue("fallback", "spare", ""),
		bindExchange("main", "loop", "dead end"), bindExchange("main", "delayed", "later"),
		bindQueue("delayed", "b", "#"), bindQueue("delayed", "b", "never"), bindQueue("hash", "a", "1"), bindQueue("amq.direct", "a", "a"),
	)
}

func namesOf(queues []*Queue) (names []string) {
	for _, q := range queues {
		names = append(names, q.Name)
	}
	slices.Sort(names)
	return names
}

func keysOf(texts ...string) (keys [][]byte) {
	for _, text := range texts {
		keys = append(keys, []byte(text))
	}
	return keys
}

func TestRouteWithoutAllocating(t *testing.T) {
	f := routingFixture(t)
	var router Router
	for name, test := range map[string]struct {
		exchange string
		keys     [][]byte
		headers  fields
		want     []string
	}{
		"default exchange":         {"", keysOf("a"), nil, []string{"a"}},
		"default exchange with CC": {"", keysOf("a", "b", "a", "absent"), nil, []string{"a", "b"}},
		"CC to one queue twice":    {"main", keysOf("a", "alias"), nil, []string{"a"}},
		"only CC matches":          {"main", keysOf("absent", "b"), nil, []string{"b"}},
		"alternate":                {"main", keysOf("absent"), nil, []string{"spare"}},
		"a match is not unrouted":  {"main", keysOf("dead end"), nil, nil},
		"hash ignores CC":          {"hash", keysOf("k", "l"), fields{"id": 7}, []string{"a"}},
		"delayed":                  {"delayed", keysOf("k"), fields{"x-delay": 1}, []string{"delayed"}},
		"delayed on the way":       {"main", keysOf("later"), fields{"x-delay": MaxDelay}, []string{"delayed"}},
		"released":                 {"delayed", keysOf("k"), fields{"x-delay": -1}, []string{"b"}},
		"delay out of range":       {"delayed", keysOf("k"), fields{"x-delay": MaxDelay + 1}, []string{"b"}},
	} {
		v, x, properties := f.VHost("/"), f.exchange(test.exchange), withHeaders(test.headers)
		var queues []*Queue
		allocations := testing.AllocsPerRun(10, func() { queues = router.Route(v, x, test.keys[0], test.keys[1:], properties) })
		assertEqual(t, name, namesOf(queues), test.want)
		assertEqual(t, name+": allocations", allocations, 0)
	}
}

func TestAlternateExchangeByPolicy(t *testing.T) {
	f := routingFixture(t)
	route := func(exchange string) []string {
		return namesOf(new(Router).Route(f.VHost("/"), f.exchange(exchange), []byte("absent"), nil, frame.NoProperties))
	}
	policy := setPolicy("p", "^(main|amq.direct)$", 0, fields{alternateArgument: "hash"})
	f.must(policy)
	assertEqual(t, "by policy", route("amq.direct"), []string{"a"})
	assertEqual(t, "the argument wins", route("main"), []string{"spare"})
	f.must(&SetPolicy{policy.PolicySpec, true})
	assertEqual(t, "without the policy", route("amq.direct"), nil)
}

func TestDelayQueueComesAndGoesWithItsExchange(t *testing.T) {
	f := seeded(t, delayedExchange("x"), setPolicy("all", "", 0, fields{"max-length": 1}))
	hidden, want := f.exchange("x").DelayQueue(), mail.PlainSettings("/", "x")
	want.Type, want.Durable = mail.Delay, true
	assertEqual(t, "settings", hidden.Settings(), want)
	assertEqual(t, "queue of that name", f.queue("x"), nil)
	assertEqual(t, "id after a restart", f.restarted().exchange("x").DelayQueue().ID, hidden.ID)
	generation := f.Generation()
	f.must(&DeleteExchange{VHost: "/", Name: "x"})
	assertEqual(t, "queues", len(f.live), 0)
	assertEqual(t, "the generation rose", f.Generation() > generation, true)

	for _, arguments := range []fields{nil, {delayedTypeArgument: "bogus"}, {delayedTypeArgument: typeDelayed}} {
		assertRefused(t, f.execute(declareExchange("x", typeDelayed, arguments)), frame.PreconditionFailed, delayedTypeArgument)
	}
}

func TestExplain(t *testing.T) {
	f := routingFixture(t)
	v, main := f.VHost("/"), f.exchange("main")
	followed := func(b *Bind) []BindingSpec { return []BindingSpec{b.BindingSpec} }

	got := v.Explain(main, keysOf("later"), withHeaders(fields{"x-delay": 50}))
	assertEqual(t, "queues", namesOf(got.Queues), []string{"b"})
	assertEqual(t, "hops", got.Hops, []Hop{
		{Exchange: main, Followed: followed(bindExchange("main", "delayed", "later"))},
		{Exchange: f.exchange("delayed"), DelayMS: 50, Followed: followed(bindQueue("delayed", "b", "#"))},
	})
	assertEqual(t, "hops of an unrouted message", v.Explain(main, keysOf("absent"), frame.NoProperties).Hops, []Hop{
		{Exchange: main, Alternate: f.exchange("fallback")},
		{Exchange: f.exchange("fallback"), Followed: followed(bindQueue("fallback", "spare", ""))},
	})
	assertEqual(t, "default exchange", namesOf(v.Explain(nil, keysOf("a", "b"), frame.NoProperties).Queues), []string{"a", "b"})
}

func BenchmarkRoute(b *testing.B) {
	f := routingFixture(b)
	v, x, key := f.VHost("/"), f.exchange("amq.direct"), []byte("a")
	var router Router
	for b.Loop() {
		router.Route(v, x, key, nil, frame.NoProperties)
	}
}
