package ctl

import (
	"encoding/pem"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/alecthomas/kong"
	amqp "github.com/rabbitmq/amqp091-go"

	"leveret.example/leveret/internal/node"
)

// operator types commands at one broker.
type operator struct {
	*testing.T
	url, input string
}

func (o operator) check(err error) {
	o.Helper()
	if err != nil {
		o.Fatal(err)
	}
}

func start(t *testing.T) (operator, *amqp.Channel) {
	t.Parallel()
	o := operator{T: t}
	broker, err := node.Start(node.Config{
		AMQPAddress: "127.0.0.1:0", HTTPAddress: "127.0.0.1:0", DataDir: t.TempDir(), Shards: 2, Logger: slog.New(slog.DiscardHandler),
	})
	o.check(err)
	t.Cleanup(func() { o.check(broker.Stop()) })
	connection, err := amqp.Dial("amqp://" + broker.AMQPAddress())
	o.check(err)
	t.Cleanup(func() { _ = connection.Close() })
	channel, err := connection.Channel()
	o.check(err)
	o.url = broker.HTTPAddress()
	return o, channel
}

// run takes words apart at spaces only, so that names may hold other white space.
func (o operator) run(line string) (string, error) {
	var grammar struct {
		Options
		Verbs
	}
	command, err := kong.Must(&grammar).Parse(append([]string{"--url", o.url}, strings.Split(line, " ")...))
	if err != nil {
		return "", err
	}
	var out strings.Builder
	client, err := NewClient(o.Context(), grammar.Options, strings.NewReader(o.input), &out)
	if err == nil {
		err = command.Run(client)
	}
	return out.String(), err
}

func (o operator) do(lines ...string) (out string) {
	o.Helper()
	for _, line := range lines {
		var err error
		if out, err = o.run(line); err != nil {
			o.Fatalf("%s: %v", line, err)
		}
	}
	return out
}

func (o operator) prints(line, want string) {
	o.Helper()
	if got := o.do(line); got != want {
		o.Errorf("%s printed %q, want %q", line, got, want)
	}
}

func (o operator) mentions(line, want string) {
	o.Helper()
	if got := o.do(line); !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
		o.Errorf("%s printed %q, want %q in it and no password", line, got, want)
	}
}

func (o operator) fails(line, cause string) {
	o.Helper()
	_, err := o.run(line)
	if err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "hunter2") || strings.Contains(err.Error(), "\n") {
		o.Errorf("%s failed with %v, want one line with %q and no password", line, err, cause)
	}
}

func (o operator) declare(channel *amqp.Channel, name string, arguments amqp.Table) {
	_, err := channel.QueueDeclare(name, true, false, false, false, arguments)
	o.check(err)
}

func (o operator) publish(channel *amqp.Channel, exchange, key, body string) {
	o.check(channel.Confirm(false))
	confirm, err := channel.PublishWithDeferredConfirm(exchange, key, false, false, amqp.Publishing{Body: []byte(body)})
	o.check(err)
	confirm.Wait()
}

func TestListsHaveRabbitMQctlsShape(t *testing.T) {
	o, channel := start(t)
	o.declare(channel, "q", nil)
	o.publish(channel, "", "q", "one")
	o.prints("list_queues", "Listing queues ...\nname\tmessages\nq\t1\n")
	o.prints("-q list_queues durable,name --no-table-headers", "true\tq\n")
	o.prints("list_queues name messages_ready --formatter json", "[\n{\"name\":\"q\",\"messages_ready\":1}\n]\n")
	o.prints("-q list_queues --formatter pretty_table", "name  messages\nq     1\n")
	o.prints("-s list_bindings", "\texchange\tq\tqueue\tq\t{}\n")
	o.prints("-s list_connections user state channels", "guest\trunning\t1\n")
	o.prints("-s list_channels user confirm", "guest\ttrue\n")
	o.mentions("list_exchanges", "amq.topic\ttopic\n")
	o.mentions("status", "messages_ready: 1\n")
	o.fails("list_queues size", "messages_unacknowledged")
	o.fails("delete_queue q --if-empty", "not empty")
	o.do("purge_queue q")
	o.prints("-s list_queues", "q\t0\n")
	_, err := channel.Consume("q", "tag", false, false, false, false, nil)
	o.check(err)
	o.prints("-s list_consumers queue_name consumer_tag ack_required", "q\ttag\ttrue\n")
}

func TestNamesCannotDriveTheTerminal(t *testing.T) {
	o, channel := start(t)
	const name, shown = "a\x1b[2J\t\u009b\u202e/%?#é", `a\u001b[2J\t\u009b\u202e/%?#é`
	o.declare(channel, name, nil)
	o.declare(channel, "..", nil)
	o.do("delete_queue ..")
	o.prints("-s list_queues name", shown+"\n")
	o.prints("list_queues name --formatter json", "[\n{\"name\":\""+shown+"\"}\n]\n")
	o.do("delete_queue " + name)
	o.prints("-s list_queues", "")
}

func TestUsersKeepWhatAVerbDoesNotChange(t *testing.T) {
	o, _ := start(t)
	o.input = "hunter2\n"
	o.mentions("add_user ann", "Added")
	o.fails("add_user ann other", "already exists")
	o.fails("add_user bob two hunter2", "quotes")
	o.do("set_user_tags ann monitoring", "-u ann --password hunter2 ping", "change_password ann new", "-u ann --password new ping")
	o.fails("-u ann --password hunter2 ping", `user "ann" was refused`)
	o.prints("-s list_users", "ann\t[monitoring]\nguest\t[administrator]\n")
	o.do("add_vhost shop --description kept", "add_vhost shop", "set_permissions -p shop ann ^a ^b ^c", "set_topic_permissions -p shop ann amq.topic w r")
	o.mentions("list_vhosts name description", "shop\tkept\n")
	o.prints("-s list_user_permissions ann", "shop\t^a\t^b\t^c\n")
	o.prints("-s list_topic_permissions -p shop", "ann\tamq.topic\tw\tr\n")
	o.do(`set_user_limits ann {"max-channels":3}`)
	o.prints("-s list_user_limits", "ann\t{\"max-channels\":3}\n")
	o.do("clear_user_limits ann all", "clear_topic_permissions -p shop ann", "clear_permissions -p shop ann", "clear_password ann")
	o.prints("-s list_user_permissions ann", "")
	o.fails("-u ann --password new ping", "refused")
	o.do("delete_user ann", "delete_vhost shop")
	o.fails("delete_user ann", "users/ann: Not Found")
}

func TestSettingsSurviveExportAndImport(t *testing.T) {
	o, _ := start(t)
	file := filepath.Join(t.TempDir(), "definitions.json")
	o.do(`set_policy p ^q {"max-length":5} --priority 2 --apply-to queues`, `set_vhost_limits {"max-queues":9}`,
		`set_operator_policy op . {"expires":9000} --apply-to queues`, `set_global_parameter g [1]`,
		`set_parameter federation-upstream u {"uri":"amqp://ann:hunter2@127.0.0.1"}`, "export_definitions "+file,
		"clear_policy p", "clear_operator_policy op", "clear_vhost_limits", "clear_global_parameter g", "clear_parameter federation-upstream u")
	o.prints("-s list_policies", "")
	o.do("import_definitions " + file)
	o.prints("-s list_policies", "/\tp\t^q\tqueues\t{\"max-length\":5}\t2\n")
	o.prints("-s list_operator_policies name", "op\n")
	o.prints("-s list_vhost_limits", "/\t{\"max-queues\":9}\n")
	o.mentions("list_global_parameters", "g\t[1]\n")
	o.mentions("list_parameters", "amqp://ann:****@127.0.0.1")
	o.fails(`set_parameter shovel s {"src-uri":hunter2`, "not valid JSON")
}

func TestExplainBrowseAndRedrive(t *testing.T) {
	o, channel := start(t)
	o.declare(channel, "dead", nil)
	o.declare(channel, "work", amqp.Table{"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "dead"})
	o.check(channel.QueueBind("work", "eu.*", "amq.topic", false, nil))
	o.prints("-s explain amq.topic eu.order", "amq.topic\ttopic\tbound to queue\twork\teu.*\t{}\nReaches [work]\n")
	o.mentions("explain amq.topic us.order", "Reaches no queue")
	o.publish(channel, "amq.topic", "us.order", "lost")
	o.mentions("unroutable", "amq.topic\tus.order\t1\tfalse\tguest")

	o.publish(channel, "amq.topic", "eu.order", "poison")
	delivery, _, err := channel.Get("work", false)
	o.check(err)
	o.check(delivery.Reject(false))
	for deadline := time.Now().Add(time.Minute); !strings.Contains(o.do("browse dead"), "poison"); {
		if time.Now().After(deadline) {
			t.Fatal("the dead letter never showed")
		}
	}
	o.prints("redrive dead", "redriven: 1\nskipped: 0\n")
	o.prints("-s list_queues", "dead\t0\nwork\t1\n")
}

func TestHTTPSAndAddressErrors(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("{}")) }))
	defer server.Close()
	o, roots := operator{T: t, url: server.URL}, filepath.Join(t.TempDir(), "ca.pem")
	o.check(os.WriteFile(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	o.prints("ping --tls-ca "+roots, "Ping succeeded\n")
	o.url = strings.Replace(server.URL, "//", "//ann:hunter2@", 1)
	o.fails("ping", "certificate")
	o.url += ":bad"
	o.fails("ping", "--url")
}
