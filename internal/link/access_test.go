package link_test

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"leveret.example/leveret/internal/catalog"
	"leveret.example/leveret/internal/node"
	"leveret.example/leveret/netpoll/testcert"
)

func TestBadDefinitionNamesItsField(t *testing.T) {
	t.Parallel()
	s := leveret(t)
	check := func(component string, value any, field string) {
		if err := s.setAs("guest", component, "bad", value); err == nil || !strings.Contains(err.Error(), field) || strings.Contains(err.Error(), "4711") {
			t.Errorf("%s %v: got %v, want a complaint about %s", component, value, err, field)
		}
	}
	for field, value := range (object{
		"src-uri": "amqp://u:4711/x@127.0.0.1", "dest-uri": nil, "src-queue": nil, "src-exchange": "x", "dest-queue": 1,
		"ack-mode": "soon", "src-prefetch-count": 65536, "reconnect-delay": -1, "src-delete-after": 1.5, "surprise": true,
		"dest-publish-properties": object{"priority": "high"}, "src-queue-args": "x", "dest-protocol": "stomp",
	}) {
		check("shovel", shovel("amqp://", "amqp://", object{field: value}), field)
	}
	check("shovel", shovel("amqp://?heartbeat=4711x", "amqp://", nil), "heartbeat")
	for field, value := range (object{"uri": []string{}, "max-hops": -1, "expires": 0, "queue-type": "stream", "trust-user-id": 1}) {
		definition := object{"uri": "amqp://"}
		definition[field] = value
		check("federation-upstream", definition, field)
	}
	check("federation-upstream-set", []object{{"exchange": "x"}}, "upstream")
	check("federation-upstream-set", []object{{"upstream": "x", "uri": "amqp://"}}, "uri")
}

func TestLinkHasItsCreatorsPermissions(t *testing.T) {
	t.Parallel()
	s := leveret(t)
	for _, command := range []catalog.Command{
		&catalog.SetVHost{Name: "private"},
		&catalog.SetUser{Name: "maker", Tags: []string{"policymaker"}},
		&catalog.SetGrant{GrantSpec: catalog.GrantSpec{VHost: "/", User: "maker", Configure: ".*", Write: ".*", Read: "^open$"}},
	} {
		must(t, s.node.Catalog().Do(command))
	}
	for uri, want := range map[string]string{
		"amqp:///private": "access to vhost 'private' refused",
		"amqps://" + s.address() + "?cacertfile=" + url.QueryEscape(t.TempDir()): "only an administrator",
	} {
		if err := s.setAs("maker", "shovel", "s", shovel(uri, "amqp://", nil)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", uri, err)
		}
	}
	must(t, s.setAs("maker", "shovel", "s", shovel("amqp://", "amqp://", nil)))
	s.await("shovels", "reason", "read access to queue 'in'")
	must(t, s.setAs("maker", "shovel", "s", shovel("amqp://guest:wrong@", "amqp://", nil)))
	s.await("shovels", "reason", "cannot log in locally")

	// Another user's id would close the channel, and so stop the shovel for good.
	must(t, s.setAs("maker", "shovel", "s", shovel("amqp://", "amqp://", object{"src-queue": "open"})))
	s.await("shovels", "state", "running")
	s.send("", "open", amqp.Publishing{UserId: "guest"})
	if m := s.next("out"); m.UserId != "" {
		t.Errorf("user_id is %q", m.UserId)
	}
}

func TestPasswordIsNeverShown(t *testing.T) {
	t.Parallel()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	must(t, err)
	t.Cleanup(func() { log.Close() })
	config := configFor(t.TempDir())
	config.Logger = slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	s := leveretWith(t, config)
	uri := "amqp://guest:hunter2@" + s.address() + "?password=hunter2"
	s.set("shovel", "s", shovel(uri, "amqp://", nil))
	s.federate(topic, uri, nil)
	shown := fmt.Sprint(s.await("shovels", "reason", "ACCESS_REFUSED"), s.await("federation-links", "error", "ACCESS_REFUSED"))
	logged, err := os.ReadFile(log.Name())
	if shown += string(logged); err != nil || strings.Contains(shown, "hunter2") {
		t.Errorf("%v: %s", err, shown)
	}
}

func TestShovelLogsInByCertificate(t *testing.T) {
	t.Parallel()
	root := testcert.Root(t)
	server, client := root.Leaf("server"), root.Leaf("guest")
	pair, err := tls.LoadX509KeyPair(server.CertFile(), server.KeyFile())
	must(t, err)
	config := configFor(t.TempDir())
	config.Mechanisms = []string{"PLAIN", "EXTERNAL"}
	config.Identify = func(c *x509.Certificate) string { return c.Subject.CommonName }
	config.Listeners = []node.Listener{{Protocol: node.AMQPS, Address: "127.0.0.1:0", TLS: &tls.Config{
		Certificates: []tls.Certificate{pair}, ClientCAs: root.Pool(), ClientAuth: tls.RequireAndVerifyClientCert,
	}}}
	near, far := leveret(t), leveretWith(t, config)
	query := url.Values{"auth_mechanism": {"external"}, "certfile": {client.CertFile()}, "keyfile": {client.KeyFile()}}
	base := "amqps://nobody:none@" + far.node.Addresses(node.AMQPS)[0] + "?"
	near.set("shovel", "s", shovel("amqp://", base+query.Encode(), nil))
	near.await("shovels", "reason", "unknown authority")
	query.Set("cacertfile", root.CertFile())
	near.set("shovel", "s", shovel("amqp://", base+query.Encode(), nil))
	near.await("shovels", "state", "running")
	near.send("", "in", text("secret"))
	far.awaitDepth("out", 1)
}

func TestMetricsTellOfAFailedLink(t *testing.T) {
	t.Parallel()
	s := leveret(t)
	s.set("shovel", "s", shovel("amqp://", "amqp://", object{"src-protocol": "amqp10"}))
	s.await("shovels", "reason", "AMQP 1.0 is not supported")
	response, err := http.Get(strings.Replace(s.management, "//", "//guest:guest@", 1) + "/metrics")
	must(t, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	must(t, err)
	for _, want := range []string{`rabbitmq_shovel_dynamic{status="terminated"} 1`, `name="s",upstream=""} 0`} {
		if !strings.Contains(string(page), want) {
			t.Errorf("no %s", want)
		}
	}
}
