package clustertest

import (
	"sync"
	"time"

	"leveret.example/leveret/bench"
)

// lanes are enough queues for every node to lead some.
var lanes = []string{"a", "b", "c"}

func (c *client) declareLanes() {
	c.t.Helper()
	for _, queue := range lanes {
		c.declare(queue, nil)
	}
}

// underLoad brings about a fault while clients of some nodes use the lanes, and waits for the last message.
// A lane has one consumer, so no message has a reason to come twice unless a connection breaks.
func (c *cluster) underLoad(nodes []*node, reconnect bool, fault func()) *bench.Result {
	c.t.Helper()
	config := bench.DefaultConfig()
	config.URIs = nil
	for _, n := range nodes {
		config.URIs = append(config.URIs, n.uri())
	}
	config.Workload, config.Queues, config.Producers, config.Consumers = bench.Lanes, lanes, len(lanes), len(lanes)
	config.Exchange, config.Persistent, config.AutoDelete, config.Keep = bench.DefaultExchange, true, false, true
	config.Messages, config.Rate, config.Confirm, config.Prefetch, config.Size = 150, 200, 50, 20, bench.Bytes(200)
	config.Reconnect, config.Timeout, config.Drain = reconnect, bench.Duration(patience), bench.Duration(patience)
	config.Interval = bench.Duration(100 * time.Millisecond)
	flowing := make(chan struct{})
	flow := sync.OnceFunc(func() { close(flowing) })
	config.Hooks.Progress = func(s bench.Sample) {
		if s.Received > 0 {
			flow()
		}
	}

	var result *bench.Result
	ended := make(chan error, 1)
	go func() {
		defer flow()
		var err error
		result, err = bench.Run(c.t.Context(), config)
		ended <- err
	}()
	await(c.t, "the load", flowing)
	fault()
	check(c.t, await(c.t, "the load to end", ended))
	check(c.t, result.Fault())
	expect(c.t, "messages that were refused, returned or never read", result.Nacked+result.Returned+result.Unread, 0)
	return result
}

// unnoticedBy is underLoad for a fault that must cost these nodes' clients nothing.
func (c *cluster) unnoticedBy(nodes []*node, fault func()) {
	c.t.Helper()
	result := c.underLoad(nodes, false, fault)
	expect(c.t, "confirmed and received", [2]int64{result.Confirmed, result.Received}, [2]int64{result.Sent, result.Sent})
}
