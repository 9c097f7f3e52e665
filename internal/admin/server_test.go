package admin_test

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"leveret.example/leveret/internal/node"
	"leveret.example/leveret/netpoll/testcert"
)

var hostileNames = []string{`<script>alert(1)</script>`, `a"b\c`, "..", "a/b?c#d%2F+e f", "ünï\u2028\x00", `"} 1`, "{queue}"}

func TestHostileNamesStayText(t *testing.T) {
	a := startParallel(t)
	for _, name := range hostileNames {
		escaped := url.PathEscape(name)
		both := escaped + "/" + escaped
		a.expect(201, "PUT /api/vhosts/"+escaped)
		a.expect(201, "PUT /api/queues/"+both)
		a.expect(201, "PUT /api/exchanges/"+both)
		text, _ := json.Marshal(name)
		quoted := string(text)
		between := "/api/bindings/" + escaped + "/e/" + escaped + "/q/"
		location := a.expect(201, "POST "+between+escaped, `{"routing_key": `+quoted+`, "arguments": {`+quoted+`: 1}}`).Header.Get("Location")
		a.get(between+location).has("routing_key="+name, "destination="+name)
		listed := a.get("/api/queues/"+escaped).has("0.name="+name, "0.vhost="+name)
		if strings.Contains(listed.text, "<") || listed.Header.Get("X-Content-Type-Options") != "nosniff" {
			t.Errorf("a browser could take this for a page: %s", listed.text)
		}
		a.expect(204, "DELETE "+between+location)
		a.expect(204, "DELETE /api/queues/"+both)
	}
}

func TestBadRequestsChangeNothing(t *testing.T) {
	a := startParallel(t)
	long := strings.Repeat("n", 256)
	for _, bad := range []struct {
		status     int
		line, body string
	}{
		{400, "PUT /api/queues/%2F/q", `{"durable": 3}`},
		{400, "PUT /api/queues/%2F/q", `[`},
		{400, "PUT /api/queues/%2F/q", `{"arguments": {"x-message-ttl": "soon"}}`},
		{400, "PUT /api/queues/%2F/" + long, ``},
		{400, "PUT /api/queues/%2F/a%0Ab", ``},
		{401, "PUT /api/queues/%2F/amq.q", ``},
		{404, "PUT /api/queues/absent/q", ``},
		{413, "PUT /api/queues/%2F/q", strings.Repeat(" ", 2<<20+1)},
		{400, "PUT /api/exchanges/%2F/x", `{"type": "unknown"}`},
		{401, "DELETE /api/exchanges/%2F/amq.topic", ``},
		{404, "POST /api/bindings/%2F/e/amq.topic/q/absent", ``},
		{400, "POST /api/bindings/%2F/e/amq.topic/e/amq.direct", `{"routing_key": "` + long + `"}`},
		{400, "PUT /api/users/u", `{"password": "p"}`},
		{400, "PUT /api/users/u", `{"tags": "", "password_hash": "not base64!"}`},
		{400, "PUT /api/users/u", `{"tags": "", "limits": {"unknown": 1}}`},
		{400, "PUT /api/permissions/%2F/guest", `{"configure": "(", "write": "", "read": ""}`},
		{400, "PUT /api/permissions/absent/guest", everything},
		{400, "PUT /api/policies/%2F/p", `{"pattern": ""}`},
		{400, "PUT /api/parameters/vhost-limits/%2F/limits", `{"value": {"max-queues": 1}}`},
		{400, "PUT /api/vhosts/v", `{"tracing": true}`},
		{400, "POST /api/definitions", `{"vhosts": [{"name": "v"}], "queues": [{"name": "q", "vhost": "absent"}]}`},
		{404, "DELETE /api/connections//", ``},
		{404, "GET /api/unknown", ``},
		{405, "POST /api/overview", ``},
	} {
		before := a.get("/api/definitions").text
		if a.expect(bad.status, bad.line, bad.body).at("reason") == "<nil>" || a.get("/api/definitions").text != before {
			t.Errorf("%s gave no reason, or changed something", bad.line)
		}
	}
}

func TestPasswordsReachNoLogOrAnswer(t *testing.T) {
	t.Parallel()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	a := start(t, node.Config{Logger: slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelDebug}))})
	a.expect(201, "PUT /api/users/u", `{"password": "s3cret", "tags": ""}`)
	seen := a.expect(400, "PUT /api/users/u", `{"password": ["s3cret"], "tags": ""}`).text +
		a.expect(400, "PUT /api/users/u", `{"password": s3cret}`).text + a.get("/api/users").text + a.get("/api/auth/hash_password/s3cret").text
	a.as("").with("Authorization", "Basic Z3Vlc3Q6czNjcmV0").expect(401, "GET /api/whoami") // guest:s3cret
	logged, err := os.ReadFile(log.Name())
	a.check(err)
	if seen += string(logged); strings.Contains(seen, "s3cret") || !strings.Contains(seen, "HTTP login refused") {
		t.Error(seen)
	}
}

func TestListsAreSortedFilteredPagedAndNarrowed(t *testing.T) {
	a := startParallel(t)
	c := a.connect()
	for i, name := range []string{"b", "a1", "A2", "c", "a3"} {
		c.declare(name, map[string]any{"x-max-length": 100 - i})
		c.publish("", name, i, transient)
	}
	a.get("/api/queues").has("*.name=[A2 a1 a3 b c]")
	a.get("/api/queues?sort=messages&sort_reverse=true").has("*.name=[a3 c A2 a1 b]")
	a.get("/api/queues?sort=message_stats.publish").has("*.name=[b a1 A2 c a3]")
	a.get("/api/queues?page=2&page_size=2&name=a").has("items.*.name=[a3]", "total_count=5", "filtered_count=3", "page_count=2", "item_count=1")
	a.get("/api/queues?page=1&use_regex=true&name=" + url.QueryEscape("^[bc]$")).has("items.*.name=[b c]")
	a.get("/api/queues?page=1&name=none").has("items.#=0", "page_count=0")
	a.get("/api/queues?columns=name,message_stats.publish,arguments.x-max-length,unknown").
		has("4=map[arguments:map[x-max-length:97] message_stats:map[publish:3] name:c]")
	a.get("/api/overview?columns=queue_totals.messages").has("queue_totals=map[messages:10]", "node=<nil>")
	a.expect(400, "GET /api/queues?page=2").has("error=page_out_of_range")
	for _, query := range []string{"page=0", "page=1&page_size=501", "page=x", "page=1&use_regex=true&name=("} {
		a.expect(400, "GET /api/queues?"+query)
	}
}

func TestHTTPSAndItsCertificatesExpiry(t *testing.T) {
	t.Parallel()
	root := testcert.Root(t)
	secure := &tls.Config{Certificates: []tls.Certificate{root.Leaf("broker").TLS}}
	a := start(t, node.Config{Listeners: []node.Listener{{Protocol: node.HTTPS, Address: anyPort, TLS: secure}}})
	a.base = "https://" + a.node.Addresses(node.HTTPS)[0]
	a.client = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: root.Pool()}}}
	a.get("/api/whoami").has("name=guest", "tags=[administrator]")
	a.get("/api/health/checks/protocol-listener/https,amqp091")
	a.expect(503, "GET /api/health/checks/protocol-listener/amqp,mqtt").has("missing=[mqtt]")
	a.get("/api/health/checks/port-listener/" + a.base[strings.LastIndex(a.base, ":")+1:])
	a.expect(503, "GET /api/health/checks/port-listener/1").has("missing=1")
	a.get("/api/health/checks/certificate-expiration/0/days")
	a.expect(503, "GET /api/health/checks/certificate-expiration/100/years").has("expired.*.protocol=[https]")
}

type gauges struct{ freeDisk atomic.Uint64 }

func (*gauges) UsedMemory() uint64          { return 1234 }
func (g *gauges) FreeDisk() (uint64, error) { return g.freeDisk.Load(), nil }

func TestAnAlarmShowsAndRefusesAPublish(t *testing.T) {
	t.Parallel()
	levels := new(gauges)
	a := start(t, node.Config{Gauges: levels})
	a.expect(503, "GET /api/health/checks/alarms").has("status=failed", "alarms.*.resource=[disk]")
	a.get("/api/nodes").has("0.disk_free_alarm=true", "0.mem_alarm=false", "0.mem_used=1234", "0.disk_free=0")
	a.expect(503, "POST /api/exchanges/%2F/amq.topic/publish", publication("", ""))
	levels.freeDisk.Store(1 << 40)
	a.await("/api/nodes", "0.disk_free_alarm=false")
	a.get("/api/health/checks/alarms").has("status=ok")
}

func TestDefinitionsMoveBetweenBrokers(t *testing.T) {
	from, to := startParallel(t), start(t, node.Config{})
	from.addUser("mover", "monitoring", everything)
	from.expect(201, "PUT /api/queues/%2F/q", `{"durable": true, "arguments": {"x-queue-type": "quorum"}}`)
	from.expect(201, "POST /api/bindings/%2F/e/amq.topic/q/q", `{"routing_key": "a.#"}`)
	exported := from.get("/api/definitions?download=all.json")
	if got := exported.Header.Get("Content-Disposition"); got != "attachment; filename=all.json" {
		t.Error(got)
	}
	form := fmt.Sprintf("--b\r\nContent-Disposition: form-data; name=\"file\"\r\n\r\n%s\r\n--b--\r\n", exported.text)
	to.with("Content-Type", "multipart/form-data; boundary=b").expect(204, "POST /api/definitions", form)
	if again := to.as("guest").get("/api/definitions").text; again != exported.text {
		t.Errorf("exported %s, and then %s", exported.text, again)
	}
	to.expect(201, "PUT /api/vhosts/copy")
	to.expect(204, "POST /api/definitions/copy", from.get("/api/definitions/%2F").text)
	to.as("mover").get("/api/queues/copy/q/bindings").has("*.routing_key=[q a.#]")
}

func TestWhatNServiceBusAsksAtItsStart(t *testing.T) {
	a := startParallel(t)
	a.get("/api/overview").has("rabbitmq_version=4.2.5", "disable_stats=false")
	a.get("/api/feature-flags?page=1&name=stream_queue").has("items.0.state=enabled")
	a.expect(201, "PUT /api/queues/%2F/q", `{"durable": "true", "arguments": {"x-queue-type": "quorum"}}`)
	a.get("/api/queues/%2F/q").has("type=quorum", "effective_policy_definition=map[]", "policy=<nil>")
	policy := `{"pattern": "^q$", "apply-to": "quorum_queues", "priority": 0, "definition": {"delivery-limit": -1}}`
	a.expect(201, "PUT /api/policies/%2F/nsb.q.delivery-limit", policy)
	a.expect(204, "PUT /api/policies/%2F/nsb.q.delivery-limit", policy)
	a.get("/api/queues/%2F/q").has("effective_policy_definition.delivery-limit=-1", "policy=nsb.q.delivery-limit")
	a.get("/api/aliveness-test/%2F").has("status=ok")
}
