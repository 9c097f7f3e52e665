package catalog

import (
	"strings"
	"testing"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/shard/mail"
)

func TestSettingsCombineArgumentsAndPolicies(t *testing.T) {
	type settings = mail.Settings
	for name, test := range map[string]struct {
		quorum                      bool
		arguments, policy, operator fields
		want                        func(*settings)
	}{
		"fixed ones": {
			arguments: fields{"x-max-priority": 9, "x-single-active-consumer": true},
			want:      func(s *settings) { s.MaxPriority, s.SingleActiveConsumer = 9, true },
		},
		"the lowest limit wins": {
			arguments: fields{"x-max-length": 1, "x-message-ttl": 9, "x-expires": 9, "x-consumer-timeout": 9},
			policy:    fields{"max-length": 9, "message-ttl": 0, "expires": 8, "consumer-timeout": 4},
			operator:  fields{"max-length": 8, "message-ttl": 8, "expires": 3, "max-length-bytes": 5},
			want:      func(s *settings) { s.MaxLength, s.MessageTTL, s.Expires, s.ConsumerTimeout, s.MaxBytes = 1, 0, 3, 4, 5 },
		},
		"arguments win otherwise": {
			arguments: fields{"x-dead-letter-exchange": "", "x-overflow": "reject-publish-dlx"},
			policy:    fields{"dead-letter-exchange": "x", "dead-letter-routing-key": "k", "overflow": "reject-publish"},
			want: func(s *settings) {
				s.Overflow, s.DeadLetter = mail.RejectPublishDeadLetter, &mail.DeadLetter{Key: "k", HasKey: true}
			},
		},
		"the operator's overflow wins": {
			policy: fields{"overflow": "drop-head"}, operator: fields{"overflow": "reject-publish"},
			want: func(s *settings) { s.Overflow = mail.RejectPublish },
		},
		"a quorum key keeps a policy off a classic queue": {
			policy: fields{"max-length": 1, "delivery-limit": 1}, want: func(*settings) {},
		},
		"mirroring keys are ignored": {
			policy: fields{"ha-mode": "exactly", "ha-params": 2, "max-length": 1}, want: func(s *settings) { s.MaxLength = 1 },
		},
		"a policy's TTL is capped": {
			policy: fields{"message-ttl": 1 << 62}, want: func(s *settings) { s.MessageTTL = maxExpiry },
		},
		"quorum without a delivery limit": {
			quorum: true, arguments: fields{"x-delivery-limit": -5}, want: func(s *settings) { s.DeliveryLimit = mail.Unlimited },
		},
		"a delivery limit beats none": {
			quorum: true, arguments: fields{"x-delivery-limit": -1}, policy: fields{"delivery-limit": 50}, operator: fields{"delivery-limit": -1},
			want: func(s *settings) { s.DeliveryLimit = 50 },
		},
		"at least once, with the policy's overflow": {
			quorum: true, policy: fields{"overflow": "reject-publish"},
			arguments: fields{"x-overflow": "drop-head", "x-dead-letter-exchange": "x", "x-dead-letter-strategy": atLeastOnce},
			want: func(s *settings) {
				s.Overflow, s.DeadLetter = mail.RejectPublish, &mail.DeadLetter{Exchange: "x", AtLeastOnce: true}
			},
		},
		"at least once needs reject-publish": {
			quorum:    true,
			arguments: fields{"x-overflow": "reject-publish-dlx", "x-dead-letter-exchange": "x", "x-dead-letter-strategy": atLeastOnce},
			want:      func(s *settings) { s.DeadLetter = &mail.DeadLetter{Exchange: "x"} },
		},
	} {
		f, want := seeded(t), mail.PlainSettings("/", "q")
		if want.Durable = true; test.quorum {
			f.must(&SetVHost{Name: "/", DefaultQueueType: "quorum"})
			want.Type, want.DeliveryLimit = mail.Quorum, 20
		}
		if test.policy != nil {
			f.must(setPolicy("before", "q", 0, test.policy))
		}
		f.must(declareQueue("q", test.arguments))
		if test.operator != nil {
			f.must(asOperator(setPolicy("after", "q", 0, test.operator)))
		}
		test.want(want)
		assertEqual(t, name, f.queue("q").Settings(), want)
	}
}

func TestOnePolicyApplies(t *testing.T) {
	exchangesOnly := setPolicy("exchanges", "", 9, fields{"max-length": 9})
	exchangesOnly.ApplyTo = applyToExchanges
	f := seeded(t, declareQueue("orders", nil), declareQueue("other", nil), exchangesOnly)
	assertEqual(t, "changed queues", f.changed, nil)
	assertEqual(t, "an exchange's policy", f.exchange("amq.topic").Applied().Policy, "exchanges")

	high := setPolicy("high", `^(?!other)`, 2, fields{"max-length": 2})
	f.must(high, setPolicy("low", "ord", 1, fields{"expires": 1}), asOperator(setPolicy("cap", "ord", 0, fields{"max-length": 5})))
	assertEqual(t, "changed queues", f.changed, []string{"orders"})
	assertEqual(t, "applied", f.queue("orders").Applied(), &Applied{"high", "cap", table(fields{"max-length": 2})})

	f.must(&SetPolicy{high.PolicySpec, true})
	assertEqual(t, "changed queues", f.changed, []string{"orders", "orders"})
	assertEqual(t, "applied", f.queue("orders").Applied(), &Applied{"low", "cap", table(fields{"expires": 1, "max-length": 5})})
}

func TestBadPoliciesAreRefused(t *testing.T) {
	valid := fields{"max-length": 1}
	misapplied := setPolicy("p", "", 0, valid)
	misapplied.ApplyTo = "topics"
	for text, command := range map[string]*SetPolicy{
		"apply-to 'topics'":                   misapplied,
		"name is empty":                       setPolicy("", "", 0, valid),
		"pattern is not a regular expression": setPolicy("p", "(", 0, valid),
		"pattern is longer":                   setPolicy("p", strings.Repeat("a", MaxPatternSize+1), 0, valid),
		"no policy provided":                  setPolicy("p", "", 0, nil),
		"'max-lenght' is not a recognised":    setPolicy("p", "", 0, fields{"max-lenght": 1}), //nolint:misspell // on purpose
		"'0' is not a valid value":            setPolicy("p", "", 0, fields{"expires": 0}),
		"not a recognised operator policy":    asOperator(setPolicy("p", "", 0, fields{"dead-letter-exchange": "x"})),
	} {
		assertRefused(t, seeded(t).execute(command), frame.PreconditionFailed, text)
	}
}

func TestDefaultQueueType(t *testing.T) {
	f := seeded(t, declareQueue("old", nil), &SetVHost{Name: "/", DefaultQueueType: "quorum"},
		declareQueue("new", nil), transientQueue("transient"), declareQueue("exported", fields{queueTypeArgument: unsetQueueType}))
	for name, want := range map[string]string{"old": "classic", "new": "quorum", "transient": "classic", "exported": "quorum"} {
		assertEqual(t, name, f.queue(name).Type(), want)
	}
	assertEqual(t, "redeclared", declareQueue("new", nil).Redeclares(f.VHost("/")), f.queue("new"))
	assertRefused(t, f.execute(declareQueue("old", nil)), frame.PreconditionFailed, "received 'quorum' but current is 'classic'")
	assertRefused(t, f.execute(&SetVHost{Name: "/", DefaultQueueType: "stream"}), frame.PreconditionFailed, "no streams")
	assertRefused(t, f.execute(declareQueue("s", fields{queueTypeArgument: "stream"})), frame.PreconditionFailed, "no streams")
}

func TestReplyQueueStandsApart(t *testing.T) {
	const name = "amq.rabbitmq.reply-to.x"
	reply := transientQueue(name)
	reply.ReplyTo, reply.ServerNamed, reply.Owner, reply.Actor = true, true, Owner{Node: 1}, "stranger"
	f := seeded(t, &SetVHostLimits{"/", LimitsEdit{Set: Limits{MaxQueues: 1}}}, setPolicy("p", "", 0, fields{"max-length": 0}),
		reply, declareQueue("counted", nil), setPolicy("p", "", 0, fields{"max-length": 1}))
	assertEqual(t, "settings", f.queue(name).Settings(), mail.PlainSettings("/", name))
	assertRefused(t, f.execute(bindQueue("amq.direct", name, "")), frame.NotFound, "no queue")
	for q := range f.VHost("/").Queues() {
		assertEqual(t, "listed", q.Name, "counted")
	}
}
