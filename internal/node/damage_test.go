package node_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"leveret.example/leveret/internal/node"
)

// damage flips a bit wherever the files of a series hold these bytes.
func (b *broker) damage(series string, victim []byte) {
	paths, err := filepath.Glob(filepath.Join(b.config.DataDir, series+"-*"))
	check(b.t, err)
	hits := 0
	for _, path := range paths {
		data, err := os.ReadFile(path)
		check(b.t, err)
		hits += bytes.Count(data, victim)
		flipped := append([]byte{victim[0] ^ 1}, victim[1:]...)
		check(b.t, os.WriteFile(path, bytes.ReplaceAll(data, victim, flipped), 0o600))
	}
	if hits == 0 {
		b.t.Fatalf("no %s file holds the bytes to damage", series)
	}
}

func (b *broker) expectDamageKeptAside() {
	b.log.await(b.t, "damaged")
	if kept, _ := filepath.Glob(filepath.Join(b.config.DataDir, "*.damaged")); len(kept) == 0 {
		b.t.Error("the damaged bytes were not kept")
	}
}

func TestDamageToTheLogCostsOnlyItsRecord(t *testing.T) {
	t.Parallel()
	b := start(t, node.Config{})
	c := b.connect()
	c.declare("hit", nil)
	c.declare("spared", nil)
	for n := range 10 { // each in a commit of its own
		c.publish("", "hit", []int{n}, small)
		c.publish("", "spared", []int{100 + n}, small)
	}
	b.stop()
	b.damage("log", small(4).Body[50:])
	check(t, b.start())

	c = b.connect()
	intact := slices.Delete(span(0, 10), 4, 5)
	c.receive("hit", len(intact), 100, c.inOrder(intact, c.ack))
	c.expectDepth("hit", 0)
	b.expectDamageKeptAside()
	c.publish("", "hit", []int{10}, small)
	c = b.restart()
	c.drain("hit", []int{10})
	c.drain("spared", span(100, 110))
}

func TestDamageToTheCatalogLosesNoMessage(t *testing.T) {
	t.Parallel()
	b := start(t, node.Config{})
	c := b.connect()
	for i, queue := range []string{"earlier", "the-victim", "later"} {
		c.declare(queue, amqp.Table{"x-max-length": 1000})
		c.publish("", queue, span(10*i, 10*i+10), small)
	}
	b.stop()
	b.damage("catalog", []byte("the-victim"))
	check(t, b.start())
	b.expectDamageKeptAside()

	c = b.restart()
	c.drain("earlier", span(0, 10))
	c.drain("later", span(20, 30))
	c.expectNoQueue("the-victim")
	_, rest, _ := strings.Cut(b.log.String(), " queue=")
	c.drain(strings.Fields(rest + " unnamed")[0], span(10, 20))
}
