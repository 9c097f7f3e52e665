package admin_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"leveret.example/leveret/internal/node"
)

const (
	anyPort    = "127.0.0.1:0"
	patience   = 15 * time.Second
	everything = `{"configure": ".*", "write": ".*", "read": ".*"}`
)

// api is a running broker as one user sees it. Every user's password is its name.
type api struct {
	testing.TB
	node    *node.Node
	client  *http.Client
	base    string
	user    string
	headers http.Header
}

func start(t testing.TB, config node.Config) api {
	config.AMQPAddress, config.HTTPAddress, config.DataDir, config.Shards = anyPort, anyPort, t.TempDir(), cmp.Or(config.Shards, 2)
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	n, err := node.Start(config)
	a := api{TB: t, node: n, client: &http.Client{Transport: &http.Transport{}}, user: "guest"}
	a.check(err)
	t.Cleanup(func() { a.check(n.Stop()) })
	a.base = "http://" + n.HTTPAddress()
	return a
}

func startParallel(t *testing.T) api {
	t.Parallel()
	return start(t, node.Config{})
}

func (a api) check(err error) {
	a.Helper()
	if err != nil {
		a.Fatal(err)
	}
}

func (a api) as(user string) api {
	a.user = user
	return a
}

func (a api) with(header, value string) api {
	a.headers = http.Header{header: {value}}
	return a
}

// addUser gives a user permissions in / unless they are empty.
func (a api) addUser(name, tags, permissions string) api {
	a.expect(201, "PUT /api/users/"+name, fmt.Sprintf(`{"password": %q, "tags": %q}`, name, tags))
	if permissions != "" {
		a.expect(201, "PUT /api/permissions/%2F/"+name, permissions)
	}
	return a.as(name)
}

type answer struct {
	testing.TB
	*http.Response
	request, text string
}

// call takes a request such as "GET /api/queues".
func (a api) call(line string, body ...string) answer {
	a.Helper()
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequest(method, a.base+path, strings.NewReader(strings.Join(body, "")))
	a.check(err)
	if a.user != "" {
		request.SetBasicAuth(a.user, a.user)
	}
	for name := range a.headers {
		request.Header.Set(name, a.headers.Get(name))
	}
	response, err := a.client.Do(request)
	a.check(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	a.check(err)
	return answer{a.TB, response, line, string(text)}
}

func (a api) expect(status int, line string, body ...string) answer {
	a.Helper()
	got := a.call(line, body...)
	if got.StatusCode != status {
		a.Fatalf("%s as %q: got %d %.300s, want %d", line, a.user, got.StatusCode, got.text, status)
	}
	return got
}

func (a api) get(path string) answer {
	a.Helper()
	return a.expect(200, "GET "+path)
}

// at prints the value at a path such as items.0.name. A * stands for each element, and # for their number.
func (r answer) at(path string) string {
	r.Helper()
	var value any
	decoder := json.NewDecoder(strings.NewReader(r.text))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		r.Fatalf("%s: %v in %.300s", r.request, err, r.text)
	}
	return fmt.Sprint(follow(value, strings.Split(path, ".")))
}

func follow(value any, path []string) any {
	if len(path) == 0 {
		return value
	}
	list, isList := value.([]any)
	index, err := strconv.Atoi(path[0])
	switch {
	case isList && path[0] == "#":
		return len(list)
	case isList && path[0] == "*":
		for i := range list {
			list[i] = follow(list[i], path[1:])
		}
		return list
	case isList && err == nil && index < len(list):
		return follow(list[index], path[1:])
	}
	object, _ := value.(map[string]any)
	return follow(object[path[0]], path[1:])
}

// lacks returns the first of some facts, each "path=value", that does not hold.
func (r answer) lacks(facts ...string) string {
	r.Helper()
	for _, fact := range facts {
		if path, want, _ := strings.Cut(fact, "="); r.at(path) != want {
			return fmt.Sprintf("%s: %s is %s, want %s", r.request, path, r.at(path), want)
		}
	}
	return ""
}

func (r answer) has(facts ...string) answer {
	r.Helper()
	if fault := r.lacks(facts...); fault != "" {
		r.Fatal(fault)
	}
	return r
}

func (r answer) number(path string) float64 {
	r.Helper()
	n, err := strconv.ParseFloat(r.at(path), 64)
	if err != nil {
		r.Fatalf("%s: %s: %v", r.request, path, err)
	}
	return n
}

// eventually retries until there is no fault.
func (a api) eventually(fault func() string) {
	a.Helper()
	for deadline := time.Now().Add(patience); fault() != ""; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			a.Fatal(fault())
		}
	}
}

// await is for figures that follow from something that has no reply, such as an ack.
func (a api) await(path string, facts ...string) {
	a.Helper()
	a.eventually(func() string { return a.get(path).lacks(facts...) })
}

type channel struct {
	api
	*amqp.Channel
	conn *amqp.Connection
}

// connect opens a channel in / with confirms on.
func (a api) connect() channel {
	conn, err := amqp.DialConfig("amqp://"+a.user+":"+a.user+"@"+a.node.AMQPAddress()+"/",
		amqp.Config{Properties: amqp.Table{"connection_name": "of " + a.user}})
	a.check(err)
	a.Cleanup(func() { _ = conn.Close() })
	ch, err := conn.Channel()
	a.check(err)
	a.check(ch.Confirm(false))
	return channel{a, ch, conn}
}

func (c channel) name() string { return c.conn.LocalAddr().String() + " -> " + c.node.AMQPAddress() }

func (c channel) path() string { return "/api/connections/" + url.PathEscape(c.name()) }

func (c channel) declare(queue string, arguments amqp.Table) {
	_, err := c.QueueDeclare(queue, true, false, false, false, arguments)
	c.check(err)
}

// publish sends count messages, numbered from 0 in their ids, and waits for their confirms.
func (c channel) publish(exchange, key string, count int, message amqp.Publishing) {
	confirms := make([]*amqp.DeferredConfirmation, count)
	for i := range confirms {
		var err error
		message.MessageId = strconv.Itoa(i)
		confirms[i], err = c.PublishWithDeferredConfirm(exchange, key, false, false, message)
		c.check(err)
	}
	for _, confirm := range confirms {
		if !confirm.Wait() {
			c.Fatal("a publish was refused")
		}
	}
}

// receive takes count messages without acking them, and leaves the consumer in place.
func (c channel) receive(queue string, count int) (all []amqp.Delivery) {
	if count == 0 {
		return nil
	}
	deliveries, err := c.Consume(queue, "", false, false, false, false, nil)
	c.check(err)
	for deadline := time.After(patience); len(all) < count; {
		select {
		case d := <-deliveries:
			all = append(all, d)
		case <-deadline:
			c.Fatalf("got %d of %d messages from %s", len(all), count, queue)
		}
	}
	return all
}

func publication(key, payload string) string {
	return fmt.Sprintf(`{"routing_key": %q, "payload": %q, "payload_encoding": "string", "properties": {}}`, key, payload)
}

func getting(mode string) string {
	return fmt.Sprintf(`{"count": 1, "ackmode": %q, "encoding": "auto"}`, mode)
}
