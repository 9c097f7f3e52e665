package link_test

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// shovel moves queue "in" to queue "out", unless the fields say otherwise. A nil one is left out.
func shovel(from, to any, fields object) object {
	definition := object{"src-uri": from, "src-queue": "in", "dest-uri": to, "dest-queue": "out", "reconnect-delay": 1}
	maps.Copy(definition, fields)
	maps.DeleteFunc(definition, func(_ string, value any) bool { return value == nil })
	return definition
}

func (s *site) awaitNoShovels() {
	s.t.Helper()
	eventually(s.t, "the shovel is gone", func() bool { return len(s.links("shovels")) == 0 })
}

func TestShovelKeepsOrderAndContent(t *testing.T) {
	eachPair(t, func(t *testing.T, near, far *site) {
		far.queue("in", nil)
		near.queue("out", nil)
		bodies := [][]byte{nil, []byte("small"), bytes.Repeat([]byte("0123456789"), 100_000), []byte("last")}
		for _, mode := range []string{"on-confirm", "on-publish", "no-ack"} {
			for _, body := range bodies {
				far.send("", "in", amqp.Publishing{Body: body, MessageId: mode, Headers: amqp.Table{"h": "v"}})
			}
			uris := []string{far.remote() + "?frame_max=8192&heartbeat=5"}
			near.set("shovel", "s", shovel(uris, near.local(), object{"ack-mode": mode}))
			for _, body := range bodies {
				if m := near.next("out"); !bytes.Equal(m.Body, body) || m.MessageId != mode || m.Headers["h"] != "v" {
					t.Fatalf("%s: got %d bytes, %q and %v, want %d bytes", mode, len(m.Body), m.MessageId, m.Headers, len(body))
				}
			}
			eventually(t, "all are counted", func() bool { return near.node == nil || near.links("shovels")[0]["forwarded"] == 4.0 })
			near.set("shovel", "s", nil)
			eventually(t, "the consumer is gone", func() bool {
				q, err := far.QueueDeclarePassive("in", true, false, false, false, nil)
				return err == nil && q.Consumers == 0
			})
			if near.node == nil {
				break // RabbitMQ may stop before its last ack
			}
		}
	})
}

func TestShovelAddsHeaders(t *testing.T) {
	eachPair(t, func(t *testing.T, near, far *site) {
		far.queue("out", nil, "new")
		near.set("shovel", "s", shovel(near.local(), far.remote(), object{
			"src-queue": nil, "src-exchange": "amq.topic", "src-exchange-key": "a.*",
			"dest-queue": nil, "dest-exchange": "amq.topic", "dest-exchange-key": "new",
			"dest-add-forward-headers": true, "dest-add-timestamp-header": true,
			"dest-publish-properties": object{"app_id": "app", "delivery_mode": 2},
		}))
		near.awaitRouting("a.b", true)
		m := far.next("out")
		entry := m.Headers["x-shovelled"].([]any)[0].(amqp.Table)
		got := fmt.Sprint(entry["shovel-name"], entry["src-exchange-key"], entry["dest-uri"], m.AppId, m.RoutingKey)
		want := "sa.*" + strings.Replace(far.remote(), far.uri.Username+":"+far.uri.Password+"@", "", 1) + "appnew"
		if got != want || m.Headers["x-shovelled-timestamp"] == nil {
			t.Errorf("got %s and %v, want %s", got, m.Headers, want)
		}
	})
}

func TestShovelLosesNothingWhenCut(t *testing.T) {
	eachFar(t, func(t *testing.T, near, far *site) {
		const count = 3000
		p := startProxy(t, far.address(), 0)
		p.budget.Store(50_000)
		near.queue("in", nil)
		near.queue("back", nil)
		near.send("", "in", numbered(count)...)
		near.set("shovel", "there", shovel(near.local(), far.via(p.address), object{"src-prefetch-count": 100}))
		near.set("shovel", "back", shovel(far.via(p.address), near.local(), object{"src-queue": "out", "dest-queue": "back", "src-prefetch-count": 100}))
		if near.receiveAll("back", count); p.cuts.Load() < 2 {
			t.Errorf("only %d cuts", p.cuts.Load())
		}
	})
}

func TestShovelKeepsWhatCannotBeRouted(t *testing.T) {
	eachFar(t, func(t *testing.T, near, far *site) {
		near.queue("in", amqp.Table{"x-queue-type": "quorum", "x-delivery-limit": 1}, "#")
		far.queue("out", nil, "known")
		near.send("amq.topic", "unknown", text("kept"))
		near.send("amq.topic", "known", numbered(50)...)
		near.set("shovel", "s", shovel(near.local(), far.remote(), object{"dest-queue": nil, "reconnect-delay": 0.1}))
		near.await("shovels", "last_error", "cannot route")
		if repeats := far.receiveAll("out", 50); repeats > 0 {
			t.Errorf("%d routed messages were repeated", repeats)
		}
		eventually(t, "the rest are acknowledged", func() bool { return near.links("shovels")[0]["pending"] == 1.0 })
		near.set("shovel", "s", nil)
		near.awaitDepth("in", 1)

		near.set("shovel", "s", shovel(near.local(), far.remote(), object{"dest-queue": nil, "dest-exchange": "amq.topic", "dest-exchange-key": "late"}))
		near.await("shovels", "last_error", "cannot route")
		far.queue("out", nil, "late")
		if m := far.next("out"); string(m.Body) != "kept" {
			t.Errorf("got %q", m.Body)
		}
	})
}

func TestShovelRetriesWhatIsRefused(t *testing.T) {
	eachFar(t, func(t *testing.T, near, far *site) {
		near.queue("in", nil)
		far.queue("out", amqp.Table{"x-max-length": 10, "x-overflow": "reject-publish"})
		near.send("", "in", numbered(30)...)
		near.set("shovel", "s", shovel(near.local(), far.remote(), object{"reconnect-delay": 0.1}))
		near.await("shovels", "last_error", "refused")
		if repeats := far.receiveAll("out", 30); repeats > 0 {
			t.Errorf("%d repeats", repeats)
		}
	})
}

func TestShovelRedeclaresItsDestination(t *testing.T) {
	eachFar(t, func(t *testing.T, near, far *site) {
		near.set("shovel", "s", shovel(near.local(), []string{far.via(startProxy(t, "", 0).address), far.remote()}, nil))
		near.await("shovels", "state", "running")
		_, err := far.QueueDelete("out", false, false, false)
		must(t, err)
		near.send("", "in", text("kept"))
		eventually(t, "it is forwarded", func() bool { return near.links("shovels")[0]["forwarded"] == 1.0 })
		if m := far.next("out"); string(m.Body) != "kept" {
			t.Errorf("got %q", m.Body)
		}
	})
}

func TestShovelDeletesItself(t *testing.T) {
	eachFar(t, func(_ *testing.T, near, far *site) {
		far.queue("in", nil)
		far.send("", "in", numbered(100)...)
		for _, step := range []struct {
			after any
			moved int
		}{{0, 0}, {30, 30}, {"queue-length", 100}, {"queue-length", 100}} {
			near.set("shovel", "s", shovel(far.remote(), near.local(), object{"src-delete-after": step.after, "src-prefetch-count": 7}))
			near.awaitNoShovels()
			far.awaitDepth("in", 100-step.moved)
			near.awaitDepth("out", step.moved)
		}
	})
}

func TestShovelIsPipelined(t *testing.T) {
	t.Parallel()
	near, far := leveret(t), leveret(t)
	near.queue("in", nil)
	far.queue("out", nil)
	// A round trip for each message would take longer than the test's patience.
	near.send("", "in", numbered(3000)...)
	near.set("shovel", "s", shovel(near.local(), far.via(startProxy(t, far.address(), 50*time.Millisecond).address), nil))
	eventually(t, "it is under way", func() bool { return far.depth("out") > 0 })
	near.api(http.MethodDelete, "shovels/vhost/%v/s/restart", nil, nil)
	far.receiveAll("out", 3000)
	near.api(http.MethodDelete, "shovels/vhost/%v/s", nil, nil)
	near.awaitNoShovels()
}
