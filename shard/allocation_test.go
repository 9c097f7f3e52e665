//go:build !race

package shard_test

import (
	"testing"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/shard"
)

// Each message travels alone, so that whatever a batch allocates shows as well. The race detector
// makes sync.Pool drop what it is given, so this test is left out under it.
func TestMessagePathDoesNotAllocate(t *testing.T) {
	headers := frame.Table{}.With("region", frame.StringValue("north"))
	transient := frame.NoProperties.WithHeaders(headers).With(frame.ContentType, []byte("text/plain"))
	persistent := transient.With(frame.DeliveryMode, []byte{frame.Persistent})
	for name, test := range map[string]struct {
		shards     int
		exchange   string
		properties frame.Properties
		size       int
	}{
		"one shard":     {1, "amq.direct", transient, 100},
		"across shards": {3, "amq.topic", transient, 100},
		"by headers":    {3, "amq.headers", transient, 0},
		"persistent":    {3, "amq.fanout", persistent, 1000},
		"large":         {3, "amq.direct", transient, 300_000},
	} {
		t.Run(name, func(t *testing.T) {
			n := startNode(t, test.shards, shard.Apart)
			publisher, consumer := dial(t, n), dial(t, n)
			must(t, consumer.Call(1, frame.QueueDeclare{Queue: "q", Durable: true}, frame.IDQueueDeclareOK, nil))
			bind := frame.QueueBind{Queue: "q", Exchange: test.exchange, RoutingKey: "a.b", Arguments: headers}
			must(t, consumer.Call(1, bind, frame.IDQueueBindOK, nil))
			must(t, consumer.Call(1, frame.BasicQos{PrefetchCount: 1}, frame.IDBasicQosOK, nil))
			must(t, consumer.Call(1, frame.BasicConsume{Queue: "q"}, frame.IDBasicConsumeOK, nil))
			must(t, publisher.Call(1, frame.ConfirmSelect{}, frame.IDConfirmSelectOK, nil))

			publish := encodeMessage(test.exchange, "a.b", test.properties, make([]byte, test.size))
			ack := make([]byte, 0, 32)
			allocations := testing.AllocsPerRun(500, func() {
				must(t, publisher.Write(publish))
				var delivery frame.BasicDeliver
				must(t, delivery.Decode(await(t, consumer, frame.IDBasicDeliver)))
				must(t, consumer.Write(frame.BasicAck{DeliveryTag: delivery.DeliveryTag}.Append(ack, 1)))
				await(t, publisher, frame.IDBasicAck)
			})
			// A sync, however many messages it covers, ends with a stat of the lock, which copies its path.
			if allocations > 1 || allocations > 0 && !test.properties.IsPersistent() {
				t.Errorf("%v allocations for a publish, its confirm, its delivery and its ack", allocations)
			}
		})
	}
}
