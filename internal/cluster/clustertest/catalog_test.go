package clustertest

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

func TestDeclarationsThatRaceOnAllNodesMakeOneQueue(t *testing.T) {
	t.Parallel()
	const rounds = 10
	c, n1, _, _ := start(t, options{})
	var clients []*client
	for _, n := range c.nodes {
		clients = append(clients, n.connect())
	}
	for round := range rounds {
		same, contested := fmt.Sprint("same", round), fmt.Sprint("contested", round)
		failures, refusals := make([]error, len(clients)), make([]error, len(clients))
		var racing sync.WaitGroup
		for i, client := range clients {
			rival := client.sibling()
			racing.Go(func() {
				_, failures[i] = client.QueueDeclare(same, true, false, false, false, nil)
				_, refusals[i] = rival.QueueDeclare(contested, true, false, false, false, amqp.Table{"x-max-length": i})
			})
		}
		racing.Wait()
		check(t, errors.Join(failures...))
		winners := 0
		for i, client := range clients {
			if client.publish("", same, []int{i}, small); refusals[i] == nil {
				winners++
			} else {
				expectError(t, refusals[i], "PRECONDITION_FAILED")
			}
		}
		expect(t, "declarations that won", winners, 1)
		clients[0].drain(same, span(0, len(clients)))
	}
	expect(t, "queues", len(n1.list("queues")), 2*rounds)
}

func TestAChangeHoldsOnEveryNodeOnceItIsAnswered(t *testing.T) {
	t.Parallel()
	c, _, _, _ := start(t, options{})
	var clients []*client
	for _, n := range c.nodes {
		clients = append(clients, n.connect())
	}
	clients[0].declare("q", nil)
	for round := range 30 {
		binder, publisher := clients[round%3], clients[(round+1+round/3%2)%3]
		check(t, binder.QueueBind("q", "key", "amq.direct", false, nil))
		publisher.publish("amq.direct", "key", []int{round}, small)
		check(t, binder.QueueUnbind("q", "key", "amq.direct", nil))
		publisher.publish("amq.direct", "key", []int{1000}, small)
	}
	clients[0].drain("q", span(0, 30))
}

// declareExchanges makes x0, x1 and so on. Over a thousand make the catalog write a summary.
func (n *node) declareExchanges(count int) {
	var exchanges []object
	for i := range count {
		exchanges = append(exchanges, object{"vhost": "/", "name": fmt.Sprint("x", i), "type": "fanout", "durable": true})
	}
	check(n.t, n.call(http.MethodPost, "definitions", object{"exchanges": exchanges}, nil))
}

func TestANodeThatMissedThousandsOfChangesEndsWithTheSameCatalog(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"killed", "cut off"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c, n1, n2, n3 := start(t, options{wired: true})
			n1.fill()
			client := n1.connect()
			for _, queue := range []string{"deleted", "replaced"} {
				client.declare(queue, nil)
				client.publish("", queue, []int{0}, small)
			}
			n1.put("vhosts/old", nil)
			n1.put("users/bob", object{"password": "his", "tags": ""})
			n1.put("permissions/%2F/bob", object{"configure": ".*", "write": ".*", "read": ".*"})
			bob, err := n3.dial("bob:his", "")
			check(t, err)
			closed := bob.conn.NotifyClose(make(chan *amqp.Error, 1))
			if name == "killed" {
				n3.kill()
			} else {
				n3.cut(n1, n2)
			}

			n1.delete("users/bob")
			n1.delete("vhosts/old")
			n1.delete("queues/%2F/deleted")
			n1.delete("queues/%2F/replaced")
			client.declare("replaced", amqp.Table{"x-max-priority": 2})
			client.publish("", "replaced", span(1, 3), ranked)
			n1.declareExchanges(3000)
			client.declare("last", nil)
			// So much traffic forces a checkpoint, which drops the entries before the summary.
			client.publish("", "last", span(0, 200), sized(64<<10))

			if c.heal(); name == "killed" {
				n3.start()
			}
			_ = await(t, "the deleted user's connection to end", closed)
			eventually(t, "the last queue", func() bool { return slices.Contains(n3.list("queues"), "last") })
			for _, listing := range []string{"users", "vhosts", "queues", "exchanges"} {
				expect(t, listing, n3.list(listing), n1.list(listing))
			}
			n3.awaitReplicasOn(c.nodes...)
			n1.kill()
			n3.connect().drain("replaced", []int{2, 1})
			n3.expectFilled()
		})
	}
}
