package node_test

import (
	"archive/zip"
	"errors"
	"flag"
	"os"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"leveret.example/leveret/internal/node"
)

var writeFormat = flag.String("write-format", "", "write a sample data folder to this zip file, for a new format version")

// writeSample stores one of each thing whose meaning on disk the broker has to keep.
func writeSample(t *testing.T, path string) {
	b := start(t, node.Config{})
	c := b.connect()
	c.declare("plain", nil)
	check(t, c.QueueBind("plain", "a.#", "amq.topic", false, nil))
	c.publish("amq.topic", "a.b", span(0, 3), small)

	c.declare("priorities", amqp.Table{"x-max-priority": 5})
	c.publish("", "priorities", span(0, 3), small.with(func(n int, m *amqp.Publishing) { m.Priority = uint8(n) }))

	c.declare("quorum", amqp.Table{"x-queue-type": "quorum"})
	c.publish("", "quorum", span(0, 2), small)
	check(t, c.get("quorum", 0).Reject(true))
	c.expectDepth("quorum", 2)

	c.declare("hidden", nil)
	c.declare("dying", amqp.Table{"x-dead-letter-exchange": "amq.direct"})
	c.publish("", "dying", []int{0}, small.with(func(_ int, m *amqp.Publishing) { m.Headers = amqp.Table{"BCC": []any{"blind"}} }))
	check(t, c.QueueBind("hidden", "blind", "amq.direct", false, nil))

	c.declare("delayed", nil)
	check(t, c.ExchangeDeclare("later", "x-delayed-message", true, false, false, false, amqp.Table{"x-delayed-type": "fanout"}))
	check(t, c.QueueBind("delayed", "", "later", false, nil))
	c.publish("later", "", span(0, 2), small.with(func(n int, m *amqp.Publishing) { m.Headers = amqp.Table{"x-delay": 4000 - 1000*n} }))
	b.stop()

	file, err := os.Create(path)
	check(t, err)
	archive := zip.NewWriter(file)
	check(t, errors.Join(archive.AddFS(os.DirFS(b.config.DataDir)), archive.Close(), file.Close()))
}

// The sample is never written again: it stands for the folders that users have.
func TestAFolderOfFormat1OpensWhole(t *testing.T) {
	t.Parallel()
	if *writeFormat != "" {
		writeSample(t, *writeFormat)
	}
	archive, err := zip.OpenReader("testdata/format1.zip")
	check(t, err)
	defer archive.Close()
	b := prepare(t, node.Config{})
	check(t, os.CopyFS(b.config.DataDir, archive))
	check(t, b.start())
	c := b.connect()

	c.publish("amq.topic", "a.c", []int{3}, small)
	c.drain("plain", span(0, 4))
	c.drain("priorities", []int{2, 1, 0})
	c.drain("quorum", span(0, 2), func(d amqp.Delivery) {
		if counted := d.Headers["x-delivery-count"] == int64(1); counted != (numberOf(d) == 0) {
			t.Errorf("message %d has the headers %v", numberOf(d), d.Headers)
		}
	})
	check(t, c.get("dying", 0).Reject(false))
	c.awaitDepth("hidden", 1)
	c.awaitDepth("delayed", 2)
	c.drain("delayed", []int{1, 0})
}
