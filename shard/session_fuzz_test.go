package shard_test

import (
	"testing"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/internal/amqpclient"
	"leveret.example/leveret/shard"
)

// steps are well-formed frames, which the fuzzer puts in any order between bytes of its own.
func steps() (all [][]byte) {
	arguments := func(entries map[string]any) frame.Table {
		t, _ := frame.TableOf(entries)
		return t
	}
	for _, channel := range []uint16{1, 2} {
		for _, method := range []frame.Method{
			frame.ChannelOpen{}, frame.ChannelClose{}, frame.ChannelCloseOK{}, frame.ConfirmSelect{},
			frame.TxSelect{}, frame.TxCommit{}, frame.TxRollback{},
			frame.QueueDeclare{Queue: "a", AutoDelete: true},
			frame.QueueDeclare{Queue: "b", Exclusive: true, Arguments: arguments(map[string]any{
				"x-max-length": 2, "x-max-priority": 2, "x-dead-letter-exchange": "amq.fanout", "x-single-active-consumer": true,
			})},
			frame.QueueBind{Exchange: "amq.fanout"}, frame.QueuePurge{}, frame.QueueDelete{},
			frame.BasicQos{PrefetchCount: 1}, frame.BasicQos{PrefetchCount: 2, Global: true},
			frame.BasicConsume{ConsumerTag: "c"}, frame.BasicConsume{NoAck: true}, frame.BasicCancel{ConsumerTag: "c"},
			frame.BasicConsume{Queue: "amq.rabbitmq.reply-to", NoAck: true}, frame.BasicGet{},
			frame.BasicAck{DeliveryTag: 1}, frame.BasicAck{Multiple: true}, frame.BasicNack{Multiple: true},
			frame.BasicRecover{Requeue: true},
		} {
			all = append(all, method.Append(nil, channel))
		}
	}
	return append(all,
		encodeMessage("amq.fanout", "", frame.NoProperties, []byte("small")),
		encodeMessage("amq.fanout", "", frame.NoProperties.With(frame.Expiration, []byte("0")), make([]byte, 200_000)),
	)
}

func readToTheEnd(c *amqpclient.Conn) {
	for {
		if f, _ := c.Next(); f.Type == 0 && c.Fill() != nil {
			return
		}
	}
}

// Whatever one client sends, its connection ends and another is still served.
func FuzzSession(f *testing.F) {
	f.Add([]byte{8, 9, 13, 14, 46, 47, 46, 46, 21, 22, 1}, []byte{})
	f.Add([]byte{4, 7, 9, 46, 5, 18, 19, 23, 30, 37, 47, 6, 11}, []byte{1, 0, 1, 0, 0, 0, 4, 0, 60, 0, 40, 0xCE})
	n, pieces := startNode(f, 3, shard.Apart), steps()
	bystander := dial(f, n)
	f.Fuzz(func(t *testing.T, order, tail []byte) {
		var input []byte
		for _, index := range order[:min(len(order), 64)] {
			input = append(input, pieces[int(index)%len(pieces)]...)
		}
		c := dial(t, n)
		go func() {
			_ = c.Write(append(input, tail...)) // the broker may hang up first
			_ = c.Socket().CloseWrite()
		}()
		readToTheEnd(c)
		must(t, bystander.Call(1, frame.QueueDeclare{Queue: "bystander"}, frame.IDQueueDeclareOK, nil))
	})
}
