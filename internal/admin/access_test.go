package admin_test

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"leveret.example/leveret/internal/admin"
)

// A user's name is its tag, and says whether it has permissions in /.
const (
	admins       = "administrator-in administrator-out"
	monitors     = admins + " monitoring-in monitoring-out"
	policymakers = admins + " policymaker-in"
	insiders     = "administrator-in monitoring-in policymaker-in management-in"
	members      = insiders + " administrator-out"
	observers    = members + " monitoring-out"
	managers     = observers + " policymaker-out management-out"
	everyone     = managers + " untagged-in impersonator-in stranger"
)

// admitted says who gets past a route's check, apart from how the routes are registered. The first match counts.
var admitted = []struct{ route, users string }{
	{`/health/checks/(is-in-service|ready-to-serve|below-node|reached-target)`, everyone},
	{`/health/checks/`, managers},
	{`/aliveness-test/|/redrive/`, insiders},
	{`/debug/|/definitions|/all-configuration|/users|permissions|/auth/|/vhosts/{\w+}$|/operator-policies/.*{name}`, admins},
	{`^(PUT|DELETE) /api/(cluster-name|feature-flags|\w+-limits)`, admins},
	{`^DELETE /api/connections/username|/leveret/nodes/`, admins},
	{`^GET /api/(shovels|federation-links)`, monitors},
	{`/connections/username|/user-limits/{user}|/nodes|/metrics|/leveret/(shards|latency)`, monitors},
	{`/parameters/.*{vhost}|/policies/.*{name}|/shovels|/federation-links`, policymakers},
	{`parameters`, policymakers + " policymaker-out"},
	{`/explain/`, observers},
	{`policies/{vhost}|/browse/|^(PUT|POST|DELETE) .*{vhost}`, members},
	{`{vhost}`, observers},
	{``, managers},
}

func TestEveryRouteWithEveryKindOfUser(t *testing.T) {
	a := startParallel(t)
	restore := func() {
		a.call("PUT /api/vhosts/%2F")
		for user := range strings.FieldsSeq(everyone) {
			a.call("DELETE /api/permissions/%2F/" + user)
			if strings.HasSuffix(user, "-in") {
				a.expect(201, "PUT /api/permissions/%2F/"+user, everything)
			}
		}
	}
	for user := range strings.FieldsSeq(strings.TrimSuffix(everyone, " stranger")) {
		tag, _, _ := strings.Cut(user, "-")
		a.addUser(user, strings.TrimPrefix(tag, "untagged"), "")
	}
	restore()

	placeholder := regexp.MustCompile(`{\w+}`)
	for _, pattern := range admin.Patterns() {
		rule := slices.IndexFunc(admitted, func(r struct{ route, users string }) bool { return regexp.MustCompile(r.route).MatchString(pattern) })
		line := placeholder.ReplaceAllString(strings.Replace(pattern, "{vhost}", "%2F", 1), "absent")
		switch {
		case strings.HasSuffix(line, "/profile"), strings.HasSuffix(line, "/trace"):
			line += "?seconds=1"
		case strings.Contains(line, "/redrive/"):
			a.call("PUT /api/queues/%2F/present")
			line = strings.Replace(line, "absent", "present", 1)
		}
		for _, user := range append(strings.Fields(everyone), "") {
			want := slices.Contains(strings.Fields(admitted[rule].users), user) || admitted[rule].users == everyone
			got := a.as(user).call(line, "{")
			if (got.StatusCode != http.StatusUnauthorized) != want || got.StatusCode == http.StatusInternalServerError {
				t.Errorf("%s as %q: %d %.100s", line, user, got.StatusCode, got.text)
			}
			if pattern == "DELETE /api/vhosts/{vhost}" && want {
				restore()
			}
		}
	}
}

func TestNoTagStandsInForAPermission(t *testing.T) {
	a := startParallel(t)
	a.expect(201, "PUT /api/queues/%2F/q")
	a.expect(201, "PUT /api/exchanges/%2F/x")
	a.expect(201, "POST /api/bindings/%2F/e/x/q/q")
	a.expect(200, "POST /api/exchanges/%2F/x/publish", publication("", "secret"))
	for _, user := range []api{
		a.addUser("outsider", "administrator", ""), a.addUser("watcher", "monitoring", ""),
		a.addUser("narrow", "administrator", `{"configure": "^own", "write": "^own", "read": "^own"}`),
	} {
		user.get("/api/queues/%2F/q").has("messages=1")
		user.expect(401, "POST /api/exchanges/%2F/x/publish", publication("", "forged"))
		user.expect(401, "POST /api/queues/%2F/q/get", getting("ack_requeue_false"))
		for _, line := range []string{
			"GET /api/leveret/browse/%2F/q", "POST /api/leveret/redrive/%2F/q", "DELETE /api/queues/%2F/q/contents",
			"DELETE /api/queues/%2F/q", "PUT /api/queues/%2F/new", "PUT /api/exchanges/%2F/new", "DELETE /api/exchanges/%2F/x",
			"POST /api/bindings/%2F/e/amq.topic/q/q", "DELETE /api/bindings/%2F/e/x/q/q/~",
		} {
			user.expect(401, line)
		}
	}
	reader := a.addUser("reader", "management", `{"configure": "", "write": "", "read": ".*"}`)
	reader.get("/api/leveret/browse/%2F/q").has("messages.*.payload=[secret]")
	reader.expect(401, "POST /api/leveret/redrive/%2F/q")
}

func TestAManagementUserSeesOnlyTheirOwn(t *testing.T) {
	a := startParallel(t)
	a.expect(201, "PUT /api/vhosts/other")
	a.expect(201, "PUT /api/queues/other/hidden")
	a.expect(201, "PUT /api/policies/other/hidden", `{"pattern": "", "definition": {"max-length": 5}}`)
	a.expect(201, "PUT /api/parameters/notes/other/hidden", `{"value": 1}`)
	a.expect(204, "PUT /api/vhost-limits/other/max-queues", `{"value": 5}`)
	a.expect(204, "PUT /api/user-limits/guest/max-channels", `{"value": 50}`)
	a.expect(200, "POST /api/exchanges/other/amq.default/publish", publication("hidden", "1"))
	user, watcher := a.addUser("own", "policymaker", everything), a.addUser("watcher", "monitoring", "")
	theirs, mine := a.connect(), user.connect()
	theirs.publish("", "nowhere", 1, transient)

	for _, list := range []string{"queues", "policies", "parameters", "vhost-limits", "user-limits", "bindings", "leveret/unroutable"} {
		user.get("/api/" + list).has("#=0")
	}
	user.get("/api/vhosts").has("*.name=[/]")
	user.get("/api/connections").has("*.user=[own]")
	user.get("/api/channels").has("*.user=[own]")
	user.get("/api/overview").has("object_totals.queues=0", "object_totals.connections=1", "queue_totals.messages=0", "node=<nil>")
	watcher.get("/api/vhosts").has("*.name=[/ other]")
	watcher.get("/api/overview").has("object_totals.queues=1", "object_totals.connections=2", "queue_totals.messages=1")
	watcher.get("/api/policies").has("#=0")
	watcher.get(theirs.path())
	watcher.expect(401, "DELETE "+theirs.path())
	for _, line := range []string{"GET " + theirs.path(), "DELETE " + theirs.path(), "GET " + theirs.path() + "/channels"} {
		user.expect(401, line)
	}
	user.expect(204, "DELETE "+mine.path())
	a.get("/api/connections").has("*.user=[guest]")
}

func TestAnotherSitesPageCannotAct(t *testing.T) {
	a := startParallel(t)
	for _, page := range []api{a.with("Sec-Fetch-Site", "cross-site"), a.with("Sec-Fetch-Site", "same-site"), a.with("Origin", "http://127.0.0.1:1")} {
		page.expect(403, "POST /api/definitions", `{"vhosts": [{"name": "forged"}]}`)
		if allowed := page.get("/api/overview").Header.Get("Access-Control-Allow-Origin"); allowed != "" {
			t.Errorf("%s may read the answer", allowed)
		}
	}
	a.expect(404, "GET /api/vhosts/forged")
	a.with("Sec-Fetch-Site", "same-origin").expect(201, "PUT /api/vhosts/own")
}

func TestOnlyAScriptIsSparedTheLoginDialogue(t *testing.T) {
	a := startParallel(t).as("stranger")
	if a.expect(401, "GET /api/whoami").Header.Get("WWW-Authenticate") == "" {
		t.Error("a browser is not asked for a password")
	}
	if a.with("X-Requested-With", "console").expect(401, "GET /api/whoami").Header.Get("WWW-Authenticate") != "" {
		t.Error("a script would open a dialogue")
	}
}
