package node_test

import (
	"runtime"
	"strconv"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"leveret.example/leveret/internal/node"
)

// A backlog is 72 MiB, three times what a node keeps in memory.
const (
	backlogCount = 2304
	bulkySize    = 32 << 10
	// maxHeapGrowth allows for the buffers of the store and the client.
	maxHeapGrowth = 44 << 20
)

var (
	bulky   = persistent(bulkySize)
	backlog = span(0, backlogCount)
)

func always(int) bool { return true }

// watchHeap returns a check that the heap has not grown by much. Its tests cannot run in parallel.
func watchHeap(t *testing.T) func() {
	live := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // the second empties the pools
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before := live()
	return func() {
		t.Helper()
		eventually(t, "the backlog to leave memory", func() bool { return live()-before < maxHeapGrowth })
	}
}

func TestABacklogLeavesMemoryAndComesBackInOrder(t *testing.T) {
	for name, message := range map[string]maker{
		"persistent": bulky, "transient": bulky.with(transientIf(always)), "mixed": bulky.with(transientIf(isOdd)),
	} {
		t.Run(name, func(t *testing.T) {
			c := start(t, node.Config{}).connect()
			expectSmallHeap := watchHeap(t)
			c.declare("q", nil)
			c.publish("", "q", backlog, message)
			expectSmallHeap()
			c.drain("q", backlog)
		})
	}
}

func TestABacklogAcrossManyQueues(t *testing.T) {
	const queues = 255 // odd, so that each gets both kinds of message
	b := start(t, node.Config{})
	c := b.connect()
	expectSmallHeap := watchHeap(t)
	for q := range queues {
		c.declare(strconv.Itoa(q), nil)
	}
	var confirms []*amqp.DeferredConfirmation
	for _, n := range backlog {
		confirms = append(confirms, c.send("", strconv.Itoa(n%queues), bulky.with(transientIf(isOdd))(n)))
	}
	c.awaitAcks(confirms...)
	expectSmallHeap()

	remaining := backlog
	for q := range queues {
		if q == queues/2 { // transient messages that reached the disk do not come back
			c, remaining = b.restart(), without(backlog, isOdd)
		}
		c.drain(strconv.Itoa(q), without(remaining, func(n int) bool { return n%queues != q }))
	}
}

func TestUnackedMessagesLeaveMemoryAndReturnInOrder(t *testing.T) {
	b := start(t, node.Config{})
	c := b.connect()
	expectSmallHeap := watchHeap(t)
	c.declare("q", nil)
	c.publish("", "q", backlog, bulky.with(transientIf(isOdd)))
	tags := make([]uint64, backlogCount)
	c.receive("q", backlogCount, 0, c.inOrder(backlog, func(d amqp.Delivery) { tags[numberOf(d)] = d.DeliveryTag }))
	expectSmallHeap()

	acked := func(n int) bool { return n%3 == 0 }
	for n := backlogCount - 1; n >= 0; n-- {
		if acked(n) {
			check(t, c.Ack(tags[n], false))
		} else if n%3 == 1 {
			check(t, c.Reject(tags[n], true))
		}
	}
	check(t, c.conn.Close()) // returns the last third
	b.connect().drain("q", without(backlog, acked), func(d amqp.Delivery) {
		if !d.Redelivered {
			t.Fatalf("message %d is not marked", numberOf(d))
		}
	})
}
