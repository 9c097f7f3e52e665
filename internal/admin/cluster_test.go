package admin_test

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"leveret.example/leveret/internal/admin"
	"leveret.example/leveret/internal/alarm"
	"leveret.example/leveret/internal/catalog"
	"leveret.example/leveret/internal/node"
	"leveret.example/leveret/internal/node/nodetest"
)

const checks = "GET /api/health/checks/"

// startCluster returns n1, n2 and n3. A starved node may miss a request, so what another knows is awaited.
func startCluster(t *testing.T, changes ...func(last *node.Config)) (all []api) {
	t.Parallel()
	configs, err := nodetest.Configs(node.Config{
		AMQPAddress: anyPort, HTTPAddress: anyPort, DataDir: t.TempDir(), Shards: 2, Logger: slog.New(slog.DiscardHandler),
	}, 3)
	if err != nil {
		t.Fatal(err)
	}
	for _, change := range changes {
		change(&configs[2])
	}
	nodes, err := nodetest.StartAll(configs)
	if err != nil {
		t.Fatal(err)
	}
	for _, n := range nodes {
		a := api{TB: t, node: n, client: &http.Client{Transport: &http.Transport{}}, base: "http://" + n.HTTPAddress(), user: "guest"}
		t.Cleanup(func() { a.check(n.Stop()) })
		all = append(all, a)
	}
	for _, a := range all {
		a.await("/api/nodes", "*.state=[running running running]")
	}
	return all
}

func (a api) awaitStatus(status int, line string, facts ...string) {
	a.Helper()
	a.eventually(func() string {
		got := a.call(line)
		if got.StatusCode != status {
			return fmt.Sprintf("%s: got %d %.300s, want %d", line, got.StatusCode, got.text, status)
		}
		return got.lacks(facts...)
	})
}

func (a api) awaitMetrics(path string, lines ...string) {
	a.Helper()
	a.eventually(func() string {
		page := a.get(path).text
		if i := slices.IndexFunc(lines, func(line string) bool { return !strings.Contains(page, "\n"+line) }); i >= 0 {
			return "no " + lines[i] + " in " + page
		}
		return ""
	})
}

func TestEveryNodeShowsTheWholeCluster(t *testing.T) {
	nodes := startCluster(t)
	own := nodes[0].addUser("own", "management", everything)
	first, second, third := nodes[0].connect(), nodes[1].as("own").connect(), nodes[2].connect()
	for _, queue := range []string{"a", "b", "c\xff"} {
		first.declare(queue, nil)
		first.publish("", queue, 2, amqp.Publishing{})
	}
	second.publish("", "nowhere", 1, amqp.Publishing{})
	second.declare("single", amqp.Table{"x-single-active-consumer": true})
	for i, c := range []channel{second, third} {
		_, err := c.Consume("single", fmt.Sprint("c", i), false, false, false, false, nil)
		c.check(err)
	}
	_, err := third.QueueDeclare("private", false, false, true, false, nil)
	third.check(err)

	for _, a := range nodes {
		a.await("/api/queues", "*.messages=[2 2 2 0 0]", "*.consumers=[0 0 0 0 2]", "*.state=[running running running running running]",
			"0.members=[n1 n2 n3]", "1.online=[n1 n2 n3]", "2.replicas.*.lag=[0 0 0]", "3.node=n3", "3.members=<nil>")
		a.await("/api/overview", "queue_totals.messages=6", "object_totals.queues=5", "object_totals.connections=3",
			"object_totals.consumers=2", "message_stats.publish=7", "listeners.#=6", "churn_rates.connection_created=3")
		a.await("/api/vhosts", "0.messages=6", "0.message_stats.publish=7", "0.cluster_state.n2=running")
		a.await("/api/exchanges/%2F/amq.default", "message_stats.publish_in=7")
		a.await("/api/connections?sort=node", "*.node=[n1 n2 n3]", "1.client_properties.connection_name=of own")
		a.await("/api/channels?sort=node", "*.consumer_count=[0 1 1]")
		a.await("/api/queues/%2F/private", "owner_pid_details.name="+third.name())
		a.await("/api/leveret/unroutable", "*.connection=["+second.name()+"]")
		a.awaitStatus(200, "GET /api/channels/"+url.PathEscape(third.name()+" (1)"), "consumer_details.*.consumer_tag=[c1]")
		a.eventually(func() string { // a new leader may choose either
			q := a.get("/api/queues/%2F/single")
			active := map[string]string{"c0": "[true false]", "c1": "[false true]"}[q.at("single_active_consumer_tag")]
			return q.lacks("consumer_details.*.channel_details.node=[n2 n3]", "consumer_details.*.active="+active, "leader="+q.at("node"))
		})
	}
	own.await("/api/connections", "*.node=[n2]")
	own.await("/api/overview", "object_totals.connections=1", "object_totals.channels=1")
	own.awaitStatus(401, "DELETE "+third.path())
	closed := third.conn.NotifyClose(make(chan *amqp.Error, 1))
	nodes[0].eventually(func() string {
		if got := nodes[0].with("X-Reason", "enough").call("DELETE " + third.path()); !third.conn.IsClosed() {
			return "the connection is open: " + got.text
		}
		return ""
	})
	if cause := <-closed; !strings.Contains(cause.Reason, "enough") {
		t.Errorf("the client was told %v", cause)
	}
}

func TestEveryNodeActsOnAQueueThatAnotherRuns(t *testing.T) {
	nodes := startCluster(t)
	c := nodes[0].connect()
	c.declare("dead", amqp.Table{"x-queue-type": "quorum", "x-quorum-initial-group-size": 1})
	c.declare("work", amqp.Table{"x-queue-type": "quorum", "x-quorum-initial-group-size": 1, "x-dead-letter-exchange": "", "x-dead-letter-routing-key": "dead"})
	for i, a := range nodes {
		a.expect(200, "POST /api/exchanges/%2F/amq.default/publish", publication("work", "job")).has("routed=true")
		a.expect(200, "POST /api/queues/%2F/work/get", getting("reject_requeue_false")).has("*.payload=[job]")
		a.await("/api/leveret/browse/%2F/dead", "messages.*.payload=[job]")
		a.expect(200, "POST /api/leveret/redrive/%2F/dead").has("redriven=1")
		a.await("/api/queues", "*.messages=[0 1]")
		a.expect(204, "DELETE /api/queues/%2F/work/contents")
		a.await("/api/queues", "*.messages=[0 0]")
		_, err := c.QueueDeclare(fmt.Sprint("brief", i), false, false, false, false, nil)
		a.check(err)
		a.expect(204, fmt.Sprint("DELETE /api/queues/%2F/brief", i))
		nodes[0].awaitStatus(404, fmt.Sprint("GET /api/queues/%2F/brief", i))
	}
}

func TestNodesAreDrainedLostAndRemoved(t *testing.T) {
	nodes := startCluster(t)
	a, last := nodes[0], nodes[2]
	const local = `{"durable": true, "arguments": {"x-queue-type": "quorum", "x-queue-leader-locator": "client-local", "x-quorum-initial-group-size": %d}}`
	last.expect(201, "PUT /api/queues/%2F/alone", fmt.Sprintf(local, 1))
	last.expect(201, "PUT /api/queues/%2F/safe", fmt.Sprintf(local, 3))
	a.await("/api/queues", "*.online=[[n3] [n1 n2 n3]]", "0.leader=n3")
	a.awaitStatus(200, checks+"node-is-quorum-critical")
	last.awaitStatus(503, checks+"node-is-quorum-critical", "queues.*.name=[alone]")
	last.awaitMetrics("/metrics/per-object", "leveret_cluster_members 3", "leveret_cluster_replicas 2", `rabbitmq_raft_term{vhost="/",queue="alone"}`)

	a.expect(204, "PUT /api/leveret/nodes/n3/drain")
	a.await("/api/nodes", "2.state=draining", "2.being_drained=true", "2.movable_leaders=0", "2.leaders=1", "2.catalog_leader=false")
	last.as("").awaitStatus(503, checks+"is-in-service")
	a.expect(204, "DELETE /api/leveret/nodes/n3/drain")
	last.as("").awaitStatus(200, checks+"is-in-service")

	a.check(last.node.Stop())
	a.await("/api/nodes", "*.running=[true true false]", "2.state=down", "2.mem_used=<nil>")
	a.await("/api/queues", "*.state=[minority running]", "*.messages=[<nil> 0]", "*.online=[[] [n1 n2]]", "0.leader=<nil>")
	a.awaitStatus(503, checks+"node-is-quorum-critical", "queues.*.name=[the catalog safe]")
	a.awaitStatus(503, checks+"quorum-queues-without-elected-leaders/all-vhosts", "queues.*.name=[alone]")
	a.addUser("outsider", "management", "").awaitStatus(503, checks+"quorum-queues-without-elected-leaders/all-vhosts", "queues.#=0")
	a.awaitMetrics("/metrics", "rabbitmq_unreachable_cluster_peers_count 1", `leveret_cluster_member_up{member="n3"} 0`)

	if got := a.expect(400, "DELETE /api/leveret/nodes/n3"); !strings.Contains(got.text, "'alone'") || strings.Contains(got.text, "'safe'") {
		t.Errorf("the refusal was %s", got.text)
	}
	a.expect(204, "DELETE /api/leveret/nodes/n3?force=true")
	a.expect(404, "DELETE /api/leveret/nodes/n3")
	a.await("/api/queues", "*.name=[safe]", "0.members=[n1 n2]")

	a.check(nodes[1].node.Stop())
	a.as("").awaitStatus(503, checks+"ready-to-serve-clients")
	a.await("/api/queues", "0.state=minority")
	a.expect(503, "POST /api/exchanges/%2F/amq.default/publish", publication("safe", "refused"))
}

// frozenGauges hold up whoever reads them once frozen is set, until it is closed.
type frozenGauges struct {
	alarm.System
	frozen atomic.Pointer[chan struct{}]
}

func (g *frozenGauges) UsedMemory() uint64 {
	if thaw := g.frozen.Load(); thaw != nil {
		<-*thaw
	}
	return g.System.UsedMemory()
}

func TestAFrozenNodeFailsNoRequest(t *testing.T) {
	gauges, thaw := &frozenGauges{System: alarm.System{Dir: t.TempDir()}}, make(chan struct{})
	defer close(thaw)
	a := startCluster(t, func(last *node.Config) { last.Gauges = gauges })[0]
	gauges.frozen.Store(&thaw)
	a.await("/api/nodes", "*.running=[true true true]", "*.rates_mode=[basic basic <nil>]")
}

func TestAnOutageIs503(t *testing.T) {
	for _, err := range []error{catalog.ErrNoMajority, catalog.Unavailable(new(catalog.Queue))} {
		if status := admin.StatusOf(fmt.Errorf("wrapped: %w", err)); status != http.StatusServiceUnavailable {
			t.Errorf("%v gives %d", err, status)
		}
	}
}
