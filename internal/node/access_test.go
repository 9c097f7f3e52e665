package node_test

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"leveret.example/leveret/internal/catalog"
	"leveret.example/leveret/internal/config"
	"leveret.example/leveret/internal/node"
	"leveret.example/leveret/netpoll/testcert"
)

func configured(t *testing.T, text string) node.Config {
	settings, err := config.Load(writeFile(t, "rabbitmq.conf", text), func(string) string { return "" })
	check(t, err)
	return settings.Node
}

// startSecure listens for every protocol, and twice for AMQPS.
func startSecure(t *testing.T, root testcert.Cert, more string) *broker {
	server := root.Leaf("server")
	return start(t, configured(t, fmt.Sprintf(`
		listeners.ssl.1 = 127.0.0.1:0
		listeners.ssl.2 = 127.0.0.1:0
		ssl_options.certfile = %[1]s
		ssl_options.keyfile = %[2]s
		ssl_options.cacertfile = %[3]s
		management.ssl.ip = 127.0.0.1
		management.ssl.port = 0
		management.ssl.certfile = %[1]s
		management.ssl.keyfile = %[2]s
		%[4]s`, server.CertFile(), server.KeyFile(), root.CertFile(), more)))
}

func external() []amqp.Authentication { return []amqp.Authentication{&amqp.ExternalAuth{}} }

func TestMessagesCrossTLSListeners(t *testing.T) {
	t.Parallel()
	root := testcert.Root(t)
	var clients []*client
	for _, address := range startSecure(t, root, "").Addresses(node.AMQPS) {
		c, err := dial(t, "amqps://guest:guest@"+address, amqp.Config{TLSClientConfig: &tls.Config{RootCAs: root.Pool()}})
		check(t, err)
		clients = append(clients, c)
	}
	clients[0].declare("q", nil)
	clients[0].publish("", "q", span(0, 220), func(n int) amqp.Publishing { return persistent(8 + 1<<(n%21))(n) })
	clients[1].drain("q", span(0, 220))
}

func TestACertificateLogsInOnlyWhereExternalIsEnabled(t *testing.T) {
	t.Parallel()
	root := testcert.Root(t)
	const verify = "ssl_options.verify = verify_peer\nssl_options.fail_if_no_peer_cert = false\nssl_cert_login_from = common_name\n"
	logIn := func(b *broker, sasl []amqp.Authentication, certificates ...tls.Certificate) error {
		_, err := dial(t, "amqps://guest:guest@"+b.Addresses(node.AMQPS)[0],
			amqp.Config{SASL: sasl, TLSClientConfig: &tls.Config{RootCAs: root.Pool(), Certificates: certificates}})
		return err
	}
	guest := root.Leaf("guest").TLS

	b := startSecure(t, root, verify+"auth_mechanisms.1 = EXTERNAL")
	check(t, logIn(b, external(), guest))
	expectError(t, logIn(b, external(), root.Leaf("nobody").TLS), "403")
	expectError(t, logIn(b, external()), "SASL")
	expectError(t, logIn(b, nil, guest), "SASL")

	b = startSecure(t, root, verify)
	check(t, logIn(b, nil, guest))
	expectError(t, logIn(b, external(), guest), "SASL")
}

func TestGuestIsRefusedFromElsewhere(t *testing.T) {
	t.Parallel()
	from := func(b *broker, ip string) error {
		_, err := dial(t, guestURL(b.AMQPAddress()), amqp.Config{Dial: func(network, address string) (net.Conn, error) {
			conn, err := net.Dial(network, address)
			if err == nil {
				_, err = fmt.Fprintf(conn, "PROXY TCP4 %s 127.0.0.1 4000 5672\r\n", ip)
			}
			return conn, err
		}})
		return err
	}
	b := start(t, configured(t, "proxy_protocol = true"))
	check(t, from(b, "127.0.0.1"))
	expectError(t, from(b, "192.0.2.7"), "403")
	b.log.await(t, "192.0.2.7:4000")
	if _, err := dial(t, guestURL(b.AMQPAddress()), amqp.Config{}); err == nil {
		t.Error("a client got in without a header")
	}
	check(t, from(start(t, configured(t, "proxy_protocol = true\nloopback_users = none")), "192.0.2.7"))
	if from(start(t, node.Config{}), "127.0.0.1") == nil {
		t.Error("a header was taken although the protocol is off")
	}
}

func TestProfilesAreBehindTheLogin(t *testing.T) {
	t.Parallel()
	root := testcert.Root(t)
	b := startSecure(t, root, "")
	web := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: root.Pool()}}, Timeout: patience}
	defer web.CloseIdleConnections()
	for _, protocol := range []node.Protocol{node.HTTP, node.HTTPS} {
		for login, want := range map[string]int{"": 401, "guest:wrong@": 401, "guest:guest@": 200} {
			response, err := web.Get(fmt.Sprintf("%s://%s%s/debug/pprof/heap", protocol, login, b.Addresses(protocol)[0]))
			check(t, err)
			if check(t, response.Body.Close()); response.StatusCode != want {
				t.Errorf("%s as %q: %s", protocol, login, response.Status)
			}
		}
	}
}

func TestAHealthCheckLogsNothing(t *testing.T) {
	t.Parallel()
	root := testcert.Root(t)
	for _, more := range []string{"", "proxy_protocol = true"} {
		b := startSecure(t, root, more)
		for _, protocol := range node.Protocols {
			for _, reset := range []bool{true, false} {
				conn, err := net.Dial("tcp", b.Addresses(protocol)[0])
				check(t, err)
				if tcp := conn.(*net.TCPConn); reset {
					check(t, tcp.SetLinger(0))
				} else {
					check(t, tcp.CloseWrite())
					_, _ = io.Copy(io.Discard, conn) // until the broker has dealt with it
				}
				check(t, conn.Close())
			}
		}
		if b.stop(); b.log.String() != "" {
			t.Errorf("with %q, something was logged", more)
		}
	}
}

func TestConnectLogsInWithinTheProcess(t *testing.T) {
	t.Parallel()
	b := start(t, configured(t, "proxy_protocol = true\nauth_mechanisms.1 = AMQPLAIN"))
	as := func(user string) (*client, error) {
		return dial(t, "amqp://", amqp.Config{SASL: external(), Dial: func(_, _ string) (net.Conn, error) { return b.Connect(user) }})
	}
	c, err := as("guest")
	check(t, err)
	c.declare("q", nil)
	c.publish("", "q", span(0, 50), bulky)
	c.drain("q", span(0, 50))
	_, err = as("nobody")
	expectError(t, err, "403")
	b.stop()
	if _, err = b.Connect("guest"); !errors.Is(err, node.ErrStopped) {
		t.Fatal(err)
	}
}

const shopDefinitions = `{
	"vhosts": [{"name": "shop"}],
	"users": [{"name": "ann", "password": "hunter2", "tags": []}],
	"permissions": [{"user": "ann", "vhost": "shop", "configure": ".*", "write": ".*", "read": ".*"}],
	"queues": [{"name": "orders", "vhost": "shop", "durable": true, "auto_delete": false, "arguments": {}}],
	"bindings": [{"source": "amq.fanout", "vhost": "shop", "destination": "orders", "destination_type": "queue", "routing_key": ""}]
}`

func TestDefinitionsLoadAtEachStartInPlaceOfGuest(t *testing.T) {
	t.Parallel()
	b := prepare(t, configured(t, "default_queue_type = quorum\nload_definitions = "+writeFile(t, "definitions.json", shopDefinitions)))
	for round := range 2 {
		check(t, b.start())
		c, err := dial(t, "amqp://ann:hunter2@"+b.AMQPAddress()+"/shop", amqp.Config{})
		check(t, err)
		c.publish("amq.fanout", "", []int{round}, small)
		c.expectDepth("orders", round+1)
		c.declare("untyped", nil)
		c.declare("untyped", amqp.Table{"x-queue-type": "quorum"})
		_, err = dial(t, guestURL(b.AMQPAddress()), amqp.Config{})
		expectError(t, err, "403")
		check(t, b.Catalog().Do(&catalog.SetVHost{Name: "later"}))
		if got := b.Catalog().VHost("later").Spec().DefaultQueueType; got != "quorum" {
			t.Errorf("a new vhost's queues are of type %q", got)
		}
		b.stop()
	}
}

func TestFaultyDefinitionsStopTheStartAndLeaveNothing(t *testing.T) {
	t.Parallel()
	faulty := strings.Replace(shopDefinitions, `"arguments": {}`, `"arguments": {"x-max-length": -5}`, 1)
	b := prepare(t, node.Config{Definitions: writeFile(t, "definitions.json", faulty)})
	expectError(t, b.start(), "definitions.json")

	b.config.Definitions = ""
	check(t, b.start())
	b.connect() // guest is created only in a catalog that has never held anything
	_, err := dial(t, "amqp://ann:hunter2@"+b.AMQPAddress()+"/shop", amqp.Config{})
	expectError(t, err, "403")
}
