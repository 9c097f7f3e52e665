package link_test

import (
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

func (s *site) federate(pattern, uri string, fields object) {
	definition := object{"uri": uri, "reconnect-delay": 1}
	maps.Copy(definition, fields)
	s.set("federation-upstream", s.upstream(), definition)
	s.policy(pattern, object{"federation-upstream-set": "all"})
}

// upstream differs between sites, because setting one in RabbitMQ restarts the links of its
// namesakes in every vhost, which drops what waits for them.
func (s *site) upstream() string { return "up" + strings.Trim(s.uri.Vhost, "/") }

const topic = `^amq\.topic$`

func TestOnlySubscribedMessagesCross(t *testing.T) {
	eachPair(t, func(t *testing.T, down, up *site) {
		p := startProxy(t, up.address(), 0)
		down.queue("q", nil, "early.*")
		down.queue("other", nil, "early.*")
		down.federate(topic, up.via(p.address), nil)
		up.awaitRouting("early.1", true)
		down.queue("q", nil, "late")
		up.awaitRouting("late", true)
		must(t, down.QueueUnbind("other", "early.*", "amq.topic", nil))
		must(t, down.QueueUnbind("q", "late", "amq.topic", nil))
		up.awaitRouting("late", false)

		up.send("amq.topic", "late", text("UNWANTED"))
		up.send("amq.topic", "nobody", text("UNWANTED"))
		up.send("amq.topic", "early.2", amqp.Publishing{Body: []byte("SUBSCRIBED"), UserId: up.uri.Username})
		m := down.nextReal()
		entry := m.Headers["x-received-from"].([]any)[0].(amqp.Table)
		if string(m.Body) != "SUBSCRIBED" || m.UserId != "" || entry["exchange"] != "amq.topic" || entry["vhost"] != up.uri.Vhost {
			t.Errorf("got %q from %q with %v", m.Body, m.UserId, m.Headers)
		}
		if wanted, unwanted := p.carried("SUBSCRIBED"), p.carried("UNWANTED"); wanted != 1 || unwanted != 0 {
			t.Errorf("%d wanted and %d unwanted messages crossed", wanted, unwanted)
		}
		down.set("federation-upstream", down.upstream(), nil)
		up.awaitRouting("early.1", false)
	})
}

func TestMessagesWaitUpstream(t *testing.T) {
	eachPair(t, func(t *testing.T, down, up *site) {
		p := startProxy(t, up.address(), 0)
		down.queue("q", nil, "kept", "stale")
		down.federate(topic, up.via(p.address), object{"prefetch-count": 100, "expires": 600_000, "message-ttl": 600_000})
		up.awaitRouting("stale", true)
		down.await("federation-links", "status", "running")
		p.redirect("")
		down.await("federation-links", "status", "error")
		must(t, down.QueueUnbind("q", "stale", "amq.topic", nil))
		up.send("amq.topic", "kept", numbered(1000)...)
		p.budget.Store(50_000)
		p.redirect(up.address())
		up.send("amq.topic", "kept", text("probe"))
		if down.receiveAll("q", 1001); p.cuts.Load() == 0 {
			t.Error("the link was never cut")
		}
		up.awaitRouting("stale", false)
	})
}

// checkRing has each site federate from the next, and every message reach every site once.
func checkRing(t *testing.T, maxHops int, sites ...*site) {
	for i, s := range sites {
		s.queue("q", nil)
		s.federate(topic, sites[(i+1)%len(sites)].remote(), object{"max-hops": maxHops})
		s.await("federation-links", "status", "running")
	}
	for i, s := range sites {
		// Bindings may travel in any order within a batch, so the second key starts after the first has arrived.
		s.queue("q", nil, "all")
		for _, own := range []string{"first." + strconv.Itoa(i), "second." + strconv.Itoa(i)} {
			s.queue("q", nil, own)
			for _, other := range sites {
				other.awaitRouting(own, true)
			}
		}
	}
	for _, origin := range sites {
		// An echo of the first would come before the second has been everywhere and back.
		for _, body := range []string{"first", "second", "third"} {
			origin.send("amq.topic", "all", text(body))
			for i, s := range sites {
				if m := s.nextReal(); string(m.Body) != body {
					t.Fatalf("site %d got %q, want %q: %v", i, m.Body, body, m.Headers)
				}
			}
		}
	}
}

func TestTwoWayPairDoesNotEcho(t *testing.T) {
	eachFar(t, func(t *testing.T, a, b *site) { checkRing(t, 1, a, b) })
}

func TestRingDoesNotLoop(t *testing.T) {
	eachFar(t, func(t *testing.T, a, b *site) { checkRing(t, 10, a, b, leveret(t)) })
}

func TestMaxHopsEndsAChain(t *testing.T) {
	eachFar(t, func(t *testing.T, last, middle *site) {
		first := leveret(t)
		middle.queue("q", nil, "k")
		last.queue("q", nil, "k")
		middle.federate(topic, first.remote(), nil)
		p := startProxy(t, middle.address(), 0)
		last.federate(topic, middle.via(p.address), nil)
		first.awaitRouting("k", true)
		last.await("federation-links", "status", "running")
		first.send("amq.topic", "k", text("TWO HOPS"))
		middle.nextReal()
		middle.send("amq.topic", "k", text("one hop"))
		if m := last.nextReal(); string(m.Body) != "one hop" || p.carried("TWO HOPS") > 0 {
			t.Errorf("got %q, and %d messages went too far", m.Body, p.carried("TWO HOPS"))
		}
	})
}

func TestPoliciesChooseUpstreams(t *testing.T) {
	t.Parallel()
	down, up := leveret(t), leveret(t)
	for _, name := range []string{"east", "west"} {
		down.set("federation-upstream", name, object{"uri": up.remote()})
	}
	down.set("federation-upstream-set", "set", []object{{"upstream": "west", "exchange": "elsewhere"}, {"upstream": "absent"}})
	for _, c := range []struct {
		key, value string
		want       []string
	}{
		{"federation-upstream", "east", []string{"east x"}},
		{"federation-upstream-pattern", "st$", []string{"east x", "west x"}},
		{"federation-upstream-set", "set", []string{"west elsewhere"}},
	} {
		down.policy("^x$", object{c.key: c.value})
		must(t, down.ExchangeDeclare("x", "fanout", false, false, false, false, nil))
		var got []string
		for _, l := range down.links("federation-links") {
			got = append(got, l["upstream"].(string)+" "+l["upstream_exchange"].(string))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", c.key, got, c.want)
		}
	}
	l := down.await("federation-links", "status", "running")
	down.api(http.MethodDelete, "federation-links/vhost/%v/"+l["id"].(string)+"/node/restart", nil, nil)
	must(t, down.ExchangeDelete("x", false, false))
	eventually(t, "the link is gone", func() bool { return len(down.links("federation-links")) == 0 })
}

func TestQueueMovesMessagesToIdleConsumers(t *testing.T) {
	eachPair(t, func(t *testing.T, down, up *site) {
		for _, pair := range [][2]*site{{down, up}, {up, down}} {
			pair[0].queue("work", nil)
			pair[0].federate("^work$", pair[1].remote(), object{"prefetch-count": 10})
			pair[0].await("federation-links", "status", "running")
		}
		up.send("", "work", numbered(500)...)
		if left := up.depth("work"); left != 500 {
			t.Fatalf("%d messages moved with nobody to take them", 500-left)
		}
		busy := down.open()
		must(t, busy.Qos(1, 0, false))
		deliveries, err := busy.Consume("work", "", false, false, false, false, nil)
		must(t, err)
		if m := <-deliveries; m.Headers["x-original-routing-key"] != "work" || m.Headers["x-received-from"] == nil {
			t.Errorf("headers are %v", m.Headers)
		}
		eventually(t, "the link lets go for the busy consumer", func() bool {
			q, err := up.QueueDeclarePassive("work", true, false, false, false, nil)
			return err == nil && q.Consumers == 0
		})
		must(t, busy.Close())
		if repeats := up.receiveAll("work", 500); repeats > 0 {
			t.Errorf("%d repeats: %v %v", repeats, down.links("federation-links"), up.links("federation-links"))
		}
	})
}
