package link_test

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/internal/catalog"
	"leveret.example/leveret/internal/node"
)

const patience = 40 * time.Second

type object = map[string]any

// site is a vhost of a Leveret or of a RabbitMQ.
type site struct {
	t          testing.TB
	node       *node.Node // nil for a broker in another process
	uri        amqp.URI
	management string
	*amqp.Channel
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func configFor(dir string) node.Config {
	return node.Config{
		AMQPAddress: "127.0.0.1:0", HTTPAddress: "127.0.0.1:0", DataDir: dir, Shards: 1,
		ClusterName: rand.Text(), Logger: slog.New(slog.DiscardHandler),
	}
}

func leveret(t testing.TB) *site { return leveretWith(t, configFor(t.TempDir())) }

func leveretWith(t testing.TB, config node.Config) *site {
	n, err := node.Start(config)
	must(t, err)
	t.Cleanup(func() { must(t, n.Stop()) })
	s := siteAt(t, n.AMQPAddress(), n.HTTPAddress())
	s.node = n
	return s
}

func siteAt(t testing.TB, address, management string) *site {
	uri, err := amqp.ParseURI("amqp://guest:guest@" + address + "/")
	must(t, err)
	return (&site{t: t, uri: uri, management: "http://" + management}).connect()
}

// rabbitMQ returns a new vhost of the broker that PREFIX_URL and PREFIX_MANAGEMENT_URL name.
func rabbitMQ(prefix string) func(testing.TB) *site {
	return func(t testing.TB) *site {
		if os.Getenv(prefix+"_URL") == "" {
			t.Skipf("%s_URL is not set", prefix)
		}
		uri, err := amqp.ParseURI(os.Getenv(prefix + "_URL"))
		must(t, err)
		uri.Vhost = "links-" + rand.Text()
		s := &site{t: t, uri: uri, management: os.Getenv(prefix + "_MANAGEMENT_URL")}
		s.api(http.MethodPut, "vhosts/%v", object{}, nil)
		t.Cleanup(func() { s.api(http.MethodDelete, "vhosts/%v", nil, nil) })
		return s.connect()
	}
}

// eachPair runs a test with the link on near, and far at its other end.
func eachPair(t *testing.T, test func(t *testing.T, near, far *site)) {
	t.Parallel()
	for name, pair := range map[string][2]func(testing.TB) *site{
		"Leveret": {leveret, leveret}, "RabbitMQ far": {leveret, rabbitMQ("RABBITMQ")}, "RabbitMQ near": {rabbitMQ("RABBITMQ"), leveret},
	} {
		t.Run(name, func(t *testing.T) { test(t, pair[0](t), pair[1](t)) })
	}
}

// eachFar is eachPair for what only Leveret's links do.
func eachFar(t *testing.T, test func(t *testing.T, near, far *site)) {
	t.Parallel()
	for name, far := range map[string]func(testing.TB) *site{"Leveret": leveret, "RabbitMQ far": rabbitMQ("RABBITMQ")} {
		t.Run(name, func(t *testing.T) { test(t, leveret(t), far(t)) })
	}
}

func (s *site) open() *amqp.Channel {
	conn, err := amqp.Dial(s.uri.String())
	must(s.t, err)
	s.t.Cleanup(func() { _ = conn.Close() })
	ch, err := conn.Channel()
	must(s.t, err)
	return ch
}

func (s *site) connect() *site {
	s.Channel = s.open()
	must(s.t, s.Confirm(false))
	return s
}

func (s *site) local() string { return "amqp:///" + url.PathEscape(s.uri.Vhost) }

// remote spells the vhost out, since federation would take a missing one for the downstream's.
func (s *site) remote() string { return s.via(s.address()) }

func (s *site) address() string { return net.JoinHostPort(s.uri.Host, strconv.Itoa(s.uri.Port)) }

func (s *site) via(address string) string {
	return "amqp://" + url.UserPassword(s.uri.Username, s.uri.Password).String() + "@" + address + "/" + url.PathEscape(s.uri.Vhost)
}

// api calls the management API. %v in the path is the vhost.
func (s *site) api(method, path string, body, result any) {
	s.t.Helper()
	encoded, err := json.Marshal(body)
	must(s.t, err)
	path = strings.ReplaceAll(path, "%v", url.PathEscape(s.uri.Vhost))
	request, err := http.NewRequest(method, s.management+"/api/"+path, bytes.NewReader(encoded))
	must(s.t, err)
	request.SetBasicAuth(s.uri.Username, s.uri.Password)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	must(s.t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode >= 300 {
		s.t.Fatalf("%s %s: %s %s %v", method, path, response.Status, answer, err)
	}
	if result != nil {
		must(s.t, json.Unmarshal(answer, result))
	}
}

func (s *site) setAs(actor, component, name string, value any) error {
	encoded, err := json.Marshal(value)
	must(s.t, err)
	return s.node.Catalog().Do(&catalog.SetParameter{
		Parameter: catalog.Parameter{VHost: "/", Component: component, Name: name, Value: encoded}, Remove: value == nil, Actor: actor,
	})
}

// set sets a parameter, or with a nil value, removes it.
func (s *site) set(component, name string, value any) {
	s.t.Helper()
	switch path := "parameters/" + component + "/%v/" + name; {
	case s.node != nil:
		must(s.t, s.setAs("guest", component, name, value))
	case value == nil:
		s.api(http.MethodDelete, path, nil, nil)
	default:
		s.api(http.MethodPut, path, object{"value": value}, nil)
	}
}

func (s *site) policy(pattern string, definition object) {
	if s.node == nil {
		s.api(http.MethodPut, "policies/%v/links", object{"pattern": pattern, "definition": definition}, nil)
		return
	}
	table, err := frame.TableOf(definition)
	must(s.t, err)
	must(s.t, s.node.Catalog().Do(&catalog.SetPolicy{PolicySpec: catalog.PolicySpec{VHost: "/", Name: "links", Pattern: pattern, Definition: table}}))
}

func (s *site) links(path string) (rows []object) {
	s.t.Helper()
	s.api(http.MethodGet, path+"/%v", nil, &rows)
	return rows
}

// await returns the first link that has a field containing the text.
func (s *site) await(path, field, text string) (found object) {
	s.t.Helper()
	eventually(s.t, field+" has "+text, func() bool {
		for _, found = range s.links(path) {
			if value, _ := found[field].(string); strings.Contains(value, text) {
				return true
			}
		}
		return false
	})
	return found
}
