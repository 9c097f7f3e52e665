package shard_test

import (
	"log/slog"
	"testing"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/internal/amqpclient"
	"leveret.example/leveret/internal/node"
	"leveret.example/leveret/shard"
)

func must(t testing.TB, err error) {
	if err != nil {
		t.Helper()
		t.Fatal(err)
	}
}

func startNode(t testing.TB, shards int, placement shard.Placement) *node.Node {
	n, err := node.Start(node.Config{
		AMQPAddress: "127.0.0.1:0", HTTPAddress: "127.0.0.1:0", DataDir: t.TempDir(),
		Shards: shards, Placement: placement, Logger: slog.New(slog.DiscardHandler),
	})
	must(t, err)
	t.Cleanup(func() { must(t, n.Stop()) })
	return n
}

// dial returns a connection with channel 1 open.
func dial(t testing.TB, n *node.Node) *amqpclient.Conn {
	uri, err := amqpclient.ParseURI("amqp://guest:guest@" + n.AMQPAddress())
	must(t, err)
	c, err := amqpclient.Dial(t.Context(), uri, amqpclient.Options{})
	must(t, err)
	t.Cleanup(c.Abort)
	must(t, c.OpenChannel(1))
	return c
}

func encodeMessage(exchange, key string, properties frame.Properties, body []byte) []byte {
	dst := frame.BasicPublish{Exchange: []byte(exchange), RoutingKey: []byte(key)}.Append(nil, 1)
	dst = frame.AppendContentHeader(dst, 1, properties, len(body))
	return frame.AppendBody(dst, 1, body, 128<<10)
}

// await reads up to the next method with this id, and returns its arguments.
func await(t testing.TB, c *amqpclient.Conn, want frame.MethodID) []byte {
	for {
		f, err := c.Next()
		must(t, err)
		if f.Type == 0 {
			must(t, c.Fill())
		} else if id, args := frame.SplitMethod(f.Payload); f.Type == frame.TypeMethod && id == want {
			return args
		}
	}
}
