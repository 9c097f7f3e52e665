package catalog_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

func errorOf[T any](_ T, err error) error { return err }

func get(ch *amqp.Channel) error {
	_, _, err := ch.Get("q", true)
	return err
}

func consume(ch *amqp.Channel) error {
	return errorOf(ch.Consume("q", "tag", true, false, false, false, nil))
}

func declareTopic(ch *amqp.Channel, name string, arguments amqp.Table) error {
	return ch.ExchangeDeclare(name, "topic", true, false, false, false, arguments)
}

func publishTo(exchange, key string) func(*amqp.Channel) error {
	return func(ch *amqp.Channel) error { return publish(ch, exchange, key, amqp.Publishing{}) }
}

// operations are run where queue q and exchanges x and y exist. Their needs are in the order of checking.
var operations = map[string]struct {
	run   func(*amqp.Channel) error
	needs []string
}{
	"declare a queue":   {func(ch *amqp.Channel) error { return declare(ch, "new", nil) }, []string{"configure queue new"}},
	"redeclare a queue": {func(ch *amqp.Channel) error { return declare(ch, "q", nil) }, []string{"configure queue q"}},
	"declare a queue that dead-letters": {
		func(ch *amqp.Channel) error { return declare(ch, "new", amqp.Table{"x-dead-letter-exchange": ""}) },
		[]string{"configure queue new", "read queue new", "write exchange amq.default"},
	},
	"declare a queue passively": {func(ch *amqp.Channel) error {
		return errorOf(ch.QueueDeclarePassive("q", true, false, false, false, nil))
	}, nil},
	"delete a queue": {
		func(ch *amqp.Channel) error { return errorOf(ch.QueueDelete("q", false, false, false)) }, []string{"configure queue q"},
	},
	"delete an absent queue": {
		func(ch *amqp.Channel) error { return errorOf(ch.QueueDelete("new", false, false, false)) }, []string{"configure queue new"},
	},
	"purge":   {func(ch *amqp.Channel) error { return errorOf(ch.QueuePurge("q", false)) }, []string{"read queue q"}},
	"get":     {get, []string{"read queue q"}},
	"consume": {consume, []string{"read queue q"}},
	"consume direct replies": {func(ch *amqp.Channel) error {
		return errorOf(ch.Consume("amq.rabbitmq.reply-to", "", true, false, false, false, nil))
	}, nil},
	"bind a queue": {
		func(ch *amqp.Channel) error { return ch.QueueBind("q", "k", "x", false, nil) }, []string{"write queue q", "read exchange x"},
	},
	"unbind a queue": {
		func(ch *amqp.Channel) error { return ch.QueueUnbind("q", "k", "x", nil) }, []string{"write queue q", "read exchange x"},
	},
	"declare an exchange":   {func(ch *amqp.Channel) error { return declareTopic(ch, "new", nil) }, []string{"configure exchange new"}},
	"redeclare an exchange": {func(ch *amqp.Channel) error { return declareTopic(ch, "x", nil) }, []string{"configure exchange x"}},
	"declare an exchange with an alternate": {
		func(ch *amqp.Channel) error { return declareTopic(ch, "new", amqp.Table{"alternate-exchange": "y"}) },
		[]string{"configure exchange new", "read exchange new", "write exchange y"},
	},
	"declare an exchange passively": {func(ch *amqp.Channel) error {
		return ch.ExchangeDeclarePassive("x", "topic", true, false, false, false, nil)
	}, nil},
	"delete an exchange": {func(ch *amqp.Channel) error { return ch.ExchangeDelete("x", false, false) }, []string{"configure exchange x"}},
	"bind an exchange": {
		func(ch *amqp.Channel) error { return ch.ExchangeBind("y", "k", "x", false, nil) }, []string{"write exchange y", "read exchange x"},
	},
	"unbind an exchange": {
		func(ch *amqp.Channel) error { return ch.ExchangeUnbind("y", "k", "x", false, nil) }, []string{"write exchange y", "read exchange x"},
	},
	"publish":                         {publishTo("x", "k"), []string{"write exchange x"}},
	"publish to the default exchange": {publishTo("", "q"), []string{"write exchange amq.default"}},
}

func furnishedTenant(t *testing.T) *tenant {
	tn := newTenant(t)
	ch := tn.administrator()
	tn.must(cmp.Or(declare(ch, "q", nil), declareTopic(ch, "x", nil), declareTopic(ch, "y", nil)))
	return tn
}

// Each operation starts with no permission, and is given just the one that it was last refused.
func TestOperationsNeedExactlyThesePermissions(t *testing.T) {
	t.Parallel()
	for name, operation := range operations {
		t.Run(name, func(t *testing.T) {
			tn, granted := furnishedTenant(t), map[string]string{}
			tn.grant("", "", "")
			connection := tn.connect()
			for _, need := range operation.needs {
				words := strings.Fields(need)
				tn.expect(operation.run(tn.channel(connection)), amqp.AccessRefused,
					fmt.Sprintf("%s access to %s '%s' in vhost '@' refused for user '@'", words[0], words[1], words[2]))
				granted[words[0]] = "^" + words[2] + "$"
				tn.grant(granted["configure"], granted["write"], granted["read"])
			}
			tn.must(operation.run(tn.channel(connection)))
		})
	}
}

func TestARefusalDoesNotTellWhatExists(t *testing.T) {
	tn := newTenant(t)
	tn.grant("", "", "")
	connection := tn.connect()
	for _, name := range []string{"purge", "get", "consume", "bind a queue", "bind an exchange", "publish"} {
		tn.expect(operations[name].run(tn.channel(connection)), amqp.AccessRefused, "refused for user '@'")
	}
}

func TestServerNamedQueuesNeedPermission(t *testing.T) {
	tn := newTenant(t)
	tn.grant(`^(?!amq\.).*`, "", "")
	ch := tn.channel(tn.connect())
	tn.must(declare(ch, "q", nil))
	tn.expect(declare(ch, "", nil), amqp.AccessRefused, "refused for user '@'")
}

func TestTopicPermissions(t *testing.T) {
	tn := furnishedTenant(t)
	for _, exchange := range []string{"x", "amq.direct"} {
		tn.define("topic_permissions", object{"user": tn.name, "exchange": exchange, "write": "^{username}-", "read": "^{vhost}$"})
	}
	connection := tn.connect()
	ch, own := tn.channel(connection), tn.name+"-1"
	tn.must(cmp.Or(
		publishTo("x", own)(ch), publishTo("y", "k")(ch), publishTo("amq.direct", "k")(ch), ch.QueueBind("q", tn.name, "x", false, nil),
	))
	const refused = " access to topic 'k' in exchange 'x' in vhost '@' refused for user '@'"
	tn.expect(publishTo("x", "k")(ch), amqp.AccessRefused, "write"+refused)
	for _, name := range []string{"bind a queue", "unbind a queue", "bind an exchange", "unbind an exchange"} {
		tn.expect(operations[name].run(tn.channel(connection)), amqp.AccessRefused, "read"+refused)
	}
	copied := amqp.Publishing{Headers: amqp.Table{"CC": []any{"k"}}}
	tn.expect(publish(tn.channel(connection), "x", own, copied), amqp.AccessRefused, "write"+refused)
	// The dot in the user's name is no wildcard.
	tn.expect(publishTo("x", strings.Replace(own, ".", "_", 1))(tn.channel(connection)), amqp.AccessRefused, "refused for user '@'")
}

func TestOnlyAnImpersonatorSetsAnotherUserID(t *testing.T) {
	tn, message := newTenant(t), amqp.Publishing{UserId: "other"}
	tn.expect(publish(tn.channel(tn.connect()), "", "q", message), amqp.PreconditionFailed,
		"user_id property set to 'other' but authenticated user was '@'")
	tn.define("users", object{"name": tn.name, "password": "secret", "tags": "impersonator"})
	tn.must(publish(tn.channel(tn.connect()), "", "q", message))
}

func TestVHostsShareNothing(t *testing.T) {
	tn := furnishedTenant(t)
	tn.uri.Vhost = "/"
	tn.expect(errorOf(tn.dial()), amqp.NotAllowed, "access to vhost '/' refused for user '@'")
	tn.expect(get(tn.administrator()), amqp.NotFound, "no queue 'q' in vhost '/'")
}
