package catalog_test

import (
	"cmp"
	"errors"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"leveret.example/leveret/internal/catalog"
)

func closing(connection *amqp.Connection) <-chan *amqp.Error {
	return connection.NotifyClose(make(chan *amqp.Error, 1))
}

func TestDeletingAUserClosesItsConnections(t *testing.T) {
	tn := newTenant(t)
	closed, bystander := closing(tn.connect()), tn.administrator()
	tn.deleteUser()
	tn.expect(receive(tn, closed), amqp.ConnectionForced, "user '@' is deleted")
	tn.expect(errorOf(tn.dial()), amqp.AccessRefused, amqp.ErrCredentials.Reason)
	tn.must(declare(bystander, "q", nil))
}

func TestANamesakeDoesNotKeepADeletedUsersConnections(t *testing.T) {
	tn := newTenant(t)
	if tn.leveret == nil {
		t.Skip("RabbitMQ cannot replace a user in one step")
	}
	closed := closing(tn.connect())
	tn.must(tn.leveret.Do(&catalog.Batch{Steps: func(d *catalog.Draft) error {
		return cmp.Or(d.Do(&catalog.DeleteUser{Name: tn.name}), d.Do(&catalog.SetUser{Name: tn.name}))
	}}))
	tn.expect(receive(tn, closed), amqp.ConnectionForced, "user '@' is deleted")
}

func TestDeletingAVHostClosesItsConnections(t *testing.T) {
	tn := furnishedTenant(t)
	closed := closing(tn.connect())
	tn.deleteVHost()
	tn.expect(receive(tn, closed), amqp.ConnectionForced, "") // RabbitMQ says either "is down" or "is deleted"
	tn.define("vhosts", object{"name": tn.name})
	tn.grant(".*", ".*", ".*")
	tn.expect(get(tn.channel(tn.connect())), amqp.NotFound, "no queue 'q' in vhost '@'")
}

func TestRevokedPermissionsBindAnOpenConnection(t *testing.T) {
	tn := furnishedTenant(t)
	connection := tn.connect()
	tn.grant(".*", ".*", "")
	tn.expect(get(tn.channel(connection)), amqp.AccessRefused, "read access to queue 'q' in vhost '@' refused for user '@'")
	tn.revoke()
	tn.expect(errorOf(tn.dial()), amqp.NotAllowed, "access to vhost '@' refused for user '@'")
}

func TestRevokedPermissionsBindAnOpenChannel(t *testing.T) {
	tn := furnishedTenant(t)
	if tn.leveret == nil {
		t.Skip("RabbitMQ caches a channel's permissions, and never checks a consumer again")
	}
	connection := tn.connect()
	publisher, topicPublisher, consumer := tn.channel(connection), tn.channel(connection), tn.channel(connection)
	tn.must(cmp.Or(publishTo("y", "k")(publisher), publishTo("x", "k")(topicPublisher)))
	deliveries, err := consumer.Consume("q", "", true, false, false, false, nil)
	tn.must(err)

	tn.define("topic_permissions", object{"user": tn.name, "exchange": "x", "write": "", "read": ""})
	tn.expect(publishTo("x", "k")(topicPublisher), amqp.AccessRefused, "topic 'k' in exchange 'x' in vhost '@' refused for user '@'")
	tn.grant(".*", "", "")
	tn.expect(publishTo("y", "k")(publisher), amqp.AccessRefused, "exchange 'y' in vhost '@' refused for user '@'")
	if last := receive(tn, deliveries); last.Acknowledger != nil {
		t.Errorf("got %+v, want the consumer to end", last)
	}
}

func TestConnectionLimits(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		limit func(*tenant, object)
		text  string
	}{
		"vhost": {(*tenant).limitVHost, "access to vhost '@' refused for user '@': connection limit (1) is reached"},
		"user":  {(*tenant).limitUser, "connection refused for user '@': user connection limit (1) is reached"},
	} {
		t.Run(name, func(t *testing.T) {
			tn := newTenant(t)
			test.limit(tn, object{"max-connections": 1})
			first := tn.connect()
			tn.channel(first) // RabbitMQ counts a connection only after answering it
			tn.expect(errorOf(tn.dial()), amqp.NotAllowed, test.text)
			tn.must(first.Close())
			tn.eventually("a closed connection makes room", func() bool { return errorOf(tn.dial()) == nil })
			test.limit(tn, object{"max-connections": -1})
			tn.connect()
		})
	}
}

func TestChannelLimitCountsAllOfAUsersConnections(t *testing.T) {
	tn := newTenant(t)
	tn.limitUser(object{"max-channels": 2})
	first, second := tn.connect(), tn.connect()
	kept := tn.channel(first)
	tn.channel(second)
	tn.expect(errorOf(second.Channel()), amqp.NotAllowed, "has reached the maximum allowed user limit of (2)")

	hasRoom := func() bool { return errorOf(tn.connect().Channel()) == nil }
	tn.eventually("a connection's end gives back its channels", hasRoom)
	tn.must(kept.Close())
	tn.eventually("a closed channel makes room", hasRoom)
}

func TestQueueLimit(t *testing.T) {
	tn := furnishedTenant(t)
	tn.limitVHost(object{"max-queues": 1})
	connection := tn.connect()
	tn.expect(declare(tn.channel(connection), "new", nil), amqp.PreconditionFailed,
		"cannot declare queue 'new': queue limit in vhost '@' (1) is reached")
	ch := tn.channel(connection)
	tn.must(cmp.Or(declare(ch, "q", nil), errorOf(ch.QueueDelete("q", false, false, false)), declare(ch, "new", nil)))
}

func (tn *tenant) awaitLength(ch *amqp.Channel, queue string, want int) {
	tn.Helper()
	tn.eventually(queue+" has the expected length", func() bool {
		state, err := ch.QueueDeclarePassive(queue, true, false, false, false, nil)
		tn.must(err)
		return state.Messages == want
	})
}

func TestPoliciesApplyToAQueueInUse(t *testing.T) {
	tn := furnishedTenant(t)
	ch := tn.channel(tn.connect())
	tn.must(declare(ch, "dropped", nil))
	for range 5 {
		tn.must(publishTo("", "q")(ch))
	}
	tn.define("policies", object{"name": "p", "pattern": "^q$", "definition": object{
		"max-length": 3, "dead-letter-exchange": "", "dead-letter-routing-key": "dropped",
	}})
	tn.awaitLength(ch, "q", 3)
	tn.awaitLength(ch, "dropped", 2)

	operate := func(definition object) {
		tn.define("parameters", object{"component": "operator_policy", "name": "o", "value": object{
			"pattern": "^q$", "priority": 0, "apply-to": "queues", "definition": definition,
		}})
	}
	operate(object{"max-length": 1})
	tn.awaitLength(ch, "q", 1)
	operate(object{"max-length": 1, "overflow": "reject-publish"})
	tn.eventually("publishes are refused", func() bool { return errors.Is(publishTo("", "q")(ch), errNacked) })

	tn.remove("operator-policies/"+tn.name+"/o", &catalog.SetPolicy{
		PolicySpec: catalog.PolicySpec{VHost: tn.name, Name: "o", Operator: true}, Remove: true,
	})
	tn.eventually("publishes are taken", func() bool { return publishTo("", "q")(ch) == nil })
	tn.awaitLength(ch, "q", 2)
}

func TestAPolicyGivesAnExchangeAnAlternate(t *testing.T) {
	tn := furnishedTenant(t)
	ch := tn.channel(tn.connect())
	tn.must(cmp.Or(ch.QueueBind("q", "#", "y", false, nil), publishTo("x", "k")(ch)))
	tn.define("policies", object{"name": "p", "pattern": "^x$", "apply-to": "exchanges", "definition": object{"alternate-exchange": "y"}})
	tn.must(publishTo("x", "k")(ch))
	tn.awaitLength(ch, "q", 1)
}

func TestAVHostChoosesTheTypeOfItsQueues(t *testing.T) {
	tn := newTenant(t)
	tn.define("vhosts", object{"name": tn.name, "metadata": object{"default_queue_type": "quorum"}})
	connection := tn.connect()
	ch := tn.channel(connection)
	tn.must(cmp.Or(declare(ch, "q", nil), errorOf(ch.QueueDeclare("", true, false, true, false, nil))))
	tn.expect(declare(ch, "q", amqp.Table{"x-queue-type": "classic"}), amqp.PreconditionFailed, "received 'classic' but current is 'quorum'")
	tn.expect(declare(tn.channel(connection), "", nil), amqp.PreconditionFailed, "Cannot declare a server-named queue for type rabbit_quorum_queue")
}
