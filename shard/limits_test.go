package shard_test

import (
	"errors"
	"testing"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/internal/amqpclient"
	"leveret.example/leveret/shard"
)

func expectRefusal(t *testing.T, c *amqpclient.Conn, want frame.ReplyCode) {
	err := c.Call(1, frame.BasicQos{}, frame.IDBasicQosOK, nil)
	if e, ok := errors.AsType[*frame.Exception](err); !ok || e.Code != want {
		t.Fatalf("got %v, want %s", err, want)
	}
}

func TestUnfinishedBodiesAreLimited(t *testing.T) {
	c := dial(t, startNode(t, 1, shard.Near))
	for channel := uint16(2); channel <= 34; channel++ {
		must(t, c.OpenChannel(channel))
		start := frame.AppendContentHeader(frame.BasicPublish{}.Append(nil, channel), channel, frame.NoProperties, 16<<20)
		must(t, c.Write(frame.AppendBody(start, channel, []byte("a little"), 4096)))
	}
	expectRefusal(t, c, frame.ResourceError)
}

func TestUncommittedPublishesAreLimited(t *testing.T) {
	c := dial(t, startNode(t, 1, shard.Near))
	must(t, c.Call(1, frame.TxSelect{}, frame.IDTxSelectOK, nil))
	publish := encodeMessage("", "nowhere", frame.NoProperties, make([]byte, 16<<20))
	fill := func(count int) {
		for range count {
			must(t, c.Write(publish))
		}
	}
	fill(15)
	must(t, c.Call(1, frame.TxRollback{}, frame.IDTxRollbackOK, nil))
	fill(15)
	must(t, c.Call(1, frame.BasicQos{}, frame.IDBasicQosOK, nil))
	fill(1)
	expectRefusal(t, c, frame.PreconditionFailed)
}
