package link_test

import (
	"net/http"
	"slices"
	"strconv"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"leveret.example/leveret/internal/node"
	"leveret.example/leveret/internal/node/nodetest"
)

// cluster is the nodes of one site that are running.
type cluster []*site

// startCluster gives each node another cluster_name, of which only the founder's may count.
func startCluster(t *testing.T) (c cluster) {
	t.Parallel()
	configs, err := nodetest.Configs(configFor(t.TempDir()), 3)
	must(t, err)
	for i := range configs {
		configs[i].ClusterName = "site " + strconv.Itoa(i+1)
	}
	return clusterOf(t, configs)
}

func clusterOf(t *testing.T, configs []node.Config) (c cluster) {
	nodes, err := nodetest.StartAll(configs)
	must(t, err)
	for _, n := range nodes {
		t.Cleanup(func() { must(t, n.Stop()) })
		s := siteAt(t, n.AMQPAddress(), n.HTTPAddress())
		s.node, c = n, append(c, s)
	}
	for _, s := range c {
		eventually(t, "all nodes have joined", func() bool {
			var rows []object
			s.api(http.MethodGet, "nodes", nil, &rows)
			return !slices.ContainsFunc(rows, func(row object) bool { return row["state"] != "running" })
		})
	}
	return c
}

// runner waits until every node lists one link, running on the same node, and returns that and the others.
func (c cluster) runner(path string) (runner *site, others cluster) {
	eventually(c[0].t, "one node runs the link", func() bool {
		var names []any
		for _, s := range c {
			rows := s.links(path)
			if len(rows) != 1 || rows[0]["state"] != "running" && rows[0]["status"] != "running" {
				return false
			}
			names = append(names, rows[0]["node"])
		}
		i := slices.IndexFunc(c, func(s *site) bool { return s.node.Cluster().Name() == names[0] })
		runner, others = c[i], slices.Delete(slices.Clone(c), i, i+1)
		return len(slices.Compact(names)) == 1
	})
	return runner, others
}

func (s *site) awaitVoters(queue string) {
	eventually(s.t, queue+" has three voters", func() bool {
		var q struct {
			Leader string
			Online []string
		}
		s.api(http.MethodGet, "queues/%v/"+queue, nil, &q)
		return q.Leader != "" && len(q.Online) == 3
	})
}

// collect returns a function that waits until every number below a count has come from a queue.
func (s *site) collect(queue string) (await func(count int)) {
	deliveries, err := s.open().Consume(queue, "", false, false, false, false, nil)
	must(s.t, err)
	seen := map[string]bool{}
	return func(count int) {
		s.t.Helper()
		eventually(s.t, strconv.Itoa(count)+" messages have come", func() bool {
			for {
				select {
				case d, open := <-deliveries:
					if !open {
						s.t.Fatal("the consumer has ended")
					}
					seen[string(d.Body)] = true
					must(s.t, d.Ack(false))
				case <-time.After(10 * time.Millisecond):
					return len(seen) >= count
				}
			}
		})
	}
}

const stream = 2000

func TestAShovelMovesWhenItsNodeStops(t *testing.T) {
	c, far := startCluster(t), leveret(t)
	c[0].queue("out", nil)
	c[0].awaitVoters("out")
	far.queue("in", nil)
	c[0].set("shovel", "s", object{"src-uri": "amqp://", "src-queue": "out", "dest-uri": far.remote(), "dest-queue": "in", "src-prefetch-count": 10})
	runner, others := c.runner("shovels")
	messages := numbered(stream)
	others[0].send("", "out", messages[:stream/2]...)
	must(t, runner.node.Stop())
	others[0].send("", "out", messages[stream/2:]...)
	far.collect("in")(stream)
	others.runner("shovels")
}

func TestAFederatedExchangeKeepsItsUpstreamQueueUntilRemoved(t *testing.T) {
	const queue = "federation: amq.topic -> site 1"
	c, up := startCluster(t), leveret(t)
	upstreamQueues := func() (names []string) {
		for _, q := range up.links("queues") {
			names = append(names, q["name"].(string))
		}
		return names
	}
	c[0].queue("q", nil, "key")
	c[0].awaitVoters("q")
	c[0].federate(topic, up.remote(), object{"prefetch-count": 10})
	runner, others := c.runner("federation-links")
	eventually(t, "the binding is upstream", func() bool {
		return slices.ContainsFunc(up.links("bindings"), func(b object) bool { return b["routing_key"] == "key" })
	})
	messages := numbered(stream)
	up.send("amq.topic", "key", messages[:stream/2]...)
	runner.api(http.MethodPut, "leveret/nodes/"+runner.node.Cluster().Name()+"/drain", nil, nil)
	eventually(t, "the link has left", func() bool { return len(runner.node.Links().Statuses()) == 0 })
	up.send("amq.topic", "key", messages[stream/2:]...)
	must(t, runner.node.Stop())
	others[0].collect("q")(stream)
	if names := upstreamQueues(); !slices.Equal(names, []string{queue}) {
		t.Errorf("the upstream has %q", names)
	}
	others[0].set("federation-upstream", others[0].upstream(), nil)
	eventually(t, "the upstream queue has gone", func() bool { return len(upstreamQueues()) == 0 })
}

func TestAFederatedQueuesLinkFollowsItsLeader(t *testing.T) {
	c, up := startCluster(t), leveret(t)
	up.queue("jobs", nil)
	c[0].queue("jobs", nil)
	c[0].awaitVoters("jobs")
	c[0].federate("^jobs$", up.remote(), object{"prefetch-count": 100})
	runner, others := c.runner("federation-links")
	await, messages := others[0].collect("jobs"), numbered(stream/2)
	up.send("", "jobs", messages[:stream/4]...)
	await(1)
	must(t, runner.node.Stop())
	up.send("", "jobs", messages[stream/4:]...)
	await(len(messages))
}

func TestAGrownNodeKeepsItsName(t *testing.T) {
	t.Parallel()
	configs, err := nodetest.Configs(configFor(t.TempDir()), 2)
	must(t, err)
	configs[1].ClusterName = ""
	alone := configs[1]
	alone.Cluster = nil
	nameOf := func(s *site) any {
		conn, err := amqp.Dial(s.uri.String())
		must(t, err)
		defer conn.Close()
		var answer object
		if s.api(http.MethodGet, "cluster-name", nil, &answer); answer["name"] != conn.Properties["cluster_name"] {
			t.Errorf("the API says %v, and AMQP %v", answer["name"], conn.Properties["cluster_name"])
		}
		return answer["name"]
	}
	single := leveretWith(t, alone)
	former := nameOf(single)
	must(t, single.node.Stop())
	for _, s := range clusterOf(t, configs) {
		if name := nameOf(s); name != former {
			t.Errorf("%v has become %v", former, name)
		}
	}
}
