// These tests use a broker through its sockets. They start Leveret, unless AMQP_URL and
// MANAGEMENT_URL name a RabbitMQ, on which their expectations were confirmed.
package catalog_test

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"leveret.example/leveret/internal/catalog"
	"leveret.example/leveret/internal/definitions"
	"leveret.example/leveret/internal/node"
)

// patience bounds every wait. Only a failing test waits this long.
const patience = 20 * time.Second

type object = map[string]any

// tenant is one test's vhost and its user, which have the same name.
type tenant struct {
	*testing.T
	name    string
	uri     amqp.URI         // the administrator's
	leveret *catalog.Catalog // nil on RabbitMQ
}

func newTenant(t *testing.T) *tenant {
	t.Parallel()
	tn := &tenant{T: t, name: "t." + rand.Text()[:8]}
	address := os.Getenv("AMQP_URL")
	if os.Getenv("MANAGEMENT_URL") == "" {
		broker, err := node.Start(node.Config{
			AMQPAddress: "127.0.0.1:0", HTTPAddress: "127.0.0.1:0", DataDir: t.TempDir(), Shards: 2, Logger: slog.New(slog.DiscardHandler),
		})
		tn.must(err)
		t.Cleanup(func() { tn.must(broker.Stop()) })
		tn.leveret, address = broker.Catalog(), "amqp://"+broker.AMQPAddress()
	} else {
		t.Cleanup(func() {
			tn.deleteVHost()
			tn.deleteUser()
		})
	}
	var err error
	tn.uri, err = amqp.ParseURI(address)
	tn.must(err)
	tn.uri.Vhost = tn.name
	tn.define("vhosts", object{"name": tn.name})
	tn.define("permissions", object{"user": tn.uri.Username, "configure": ".*", "write": ".*", "read": ".*"})
	tn.limitUser(nil)
	tn.grant(".*", ".*", ".*")
	return tn
}

func (tn *tenant) must(err error) {
	tn.Helper()
	if err != nil {
		tn.Fatal(err)
	}
}

func (tn *tenant) define(section string, item object) {
	tn.Helper()
	item["vhost"] = tn.name
	document, err := json.Marshal(object{section: []object{item}})
	tn.must(err)
	if tn.leveret != nil {
		tn.must(definitions.Import(tn.leveret, document, definitions.Options{}))
	} else {
		tn.request(http.MethodPost, "definitions", document)
	}
}

func (tn *tenant) remove(path string, command catalog.Command) {
	tn.Helper()
	if tn.leveret != nil {
		tn.must(tn.leveret.Do(command))
	} else {
		tn.request(http.MethodDelete, path, nil)
	}
}

func (tn *tenant) request(method, path string, body []byte) {
	tn.Helper()
	request, err := http.NewRequest(method, os.Getenv("MANAGEMENT_URL")+"/api/"+path, bytes.NewReader(body))
	tn.must(err)
	request.SetBasicAuth(tn.uri.Username, tn.uri.Password)
	request.Header.Set("Content-Type", "application/json")
	response, err := (&http.Client{Timeout: patience}).Do(request)
	tn.must(err)
	defer response.Body.Close()
	if text, _ := io.ReadAll(response.Body); response.StatusCode >= http.StatusBadRequest && response.StatusCode != http.StatusNotFound {
		tn.Fatalf("%s %s: %s", method, path, text)
	}
}

func (tn *tenant) grant(configure, write, read string) {
	tn.define("permissions", object{"user": tn.name, "configure": configure, "write": write, "read": read})
}

func (tn *tenant) limitUser(limits object) {
	user := object{"name": tn.name, "password": "secret", "tags": ""}
	if limits != nil {
		user["limits"] = limits
	}
	tn.define("users", user)
}

func (tn *tenant) limitVHost(limits object) {
	tn.define("parameters", object{"component": "vhost-limits", "name": "limits", "value": limits})
}

func (tn *tenant) deleteUser()  { tn.remove("users/"+tn.name, &catalog.DeleteUser{Name: tn.name}) }
func (tn *tenant) deleteVHost() { tn.remove("vhosts/"+tn.name, &catalog.DeleteVHost{Name: tn.name}) }

func (tn *tenant) revoke() {
	tn.remove("permissions/"+tn.name+"/"+tn.name, &catalog.SetGrant{GrantSpec: catalog.GrantSpec{VHost: tn.name, User: tn.name}, Remove: true})
}

func (tn *tenant) dialAs(user, password string) (*amqp.Connection, error) {
	uri := tn.uri
	uri.Username, uri.Password = user, password
	connection, err := amqp.Dial(uri.String())
	if err == nil {
		tn.Cleanup(func() { _ = connection.Close() })
	}
	return connection, err
}

func (tn *tenant) dial() (*amqp.Connection, error) { return tn.dialAs(tn.name, "secret") }

func (tn *tenant) connect() *amqp.Connection {
	tn.Helper()
	connection, err := tn.dial()
	tn.must(err)
	return connection
}

func (tn *tenant) channel(connection *amqp.Connection) *amqp.Channel {
	tn.Helper()
	ch, err := connection.Channel()
	tn.must(err)
	tn.must(ch.Confirm(false))
	return ch
}

func (tn *tenant) administrator() *amqp.Channel {
	tn.Helper()
	connection, err := tn.dialAs(tn.uri.Username, tn.uri.Password)
	tn.must(err)
	return tn.channel(connection)
}

// expect takes a text in which @ stands for the tenant's name.
func (tn *tenant) expect(err error, code int, text string) {
	tn.Helper()
	text = strings.ReplaceAll(text, "@", tn.name)
	if refusal, _ := errors.AsType[*amqp.Error](err); refusal == nil || refusal.Code != code || !strings.HasSuffix(refusal.Reason, text) {
		tn.Errorf("got %v, want %d %q", err, code, text)
	}
}

func (tn *tenant) eventually(what string, holds func() bool) {
	tn.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			tn.Fatalf("never true: %s", what)
		}
	}
}

func receive[T any](tn *tenant, source <-chan T) (value T) {
	tn.Helper()
	select {
	case value = <-source:
	case <-time.After(patience):
		tn.Fatalf("no %T arrived", value)
	}
	return value
}

func declare(ch *amqp.Channel, queue string, arguments amqp.Table) error {
	_, err := ch.QueueDeclare(queue, true, false, false, false, arguments)
	return err
}

var errNacked = errors.New("the message was refused")

// publish waits for the confirm, or for the close that comes in its place.
func publish(ch *amqp.Channel, exchange, key string, message amqp.Publishing) error {
	closed := ch.NotifyClose(make(chan *amqp.Error, 1))
	confirm, err := ch.PublishWithDeferredConfirm(exchange, key, false, false, message)
	switch {
	case err != nil || confirm.Wait():
		return err
	case ch.IsClosed():
		return <-closed
	}
	return errNacked
}
