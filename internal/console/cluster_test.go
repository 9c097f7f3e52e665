//go:build browser

package console_test

import (
	"log/slog"
	"testing"

	"leveret.example/leveret/internal/node"
	"leveret.example/leveret/internal/node/nodetest"
)

const rowOf = `[...document.querySelectorAll('tbody tr')].find((row) => row.cells[0].textContent === %s)`

func (b tab) seesInRow(first, text string) {
	b.Helper()
	b.await(rowOf+`?.innerText.includes(%s)`, first, text)
}

// act presses a row's button, and the same in the dialog that opens.
func (b tab) act(first, label string) {
	b.Helper()
	b.await(`[...`+rowOf+`.querySelectorAll('button')].find((control) => control.textContent === %s && !control.click())`, first, label)
	b.press(label)
	b.await(`!document.querySelector('dialog')`)
}

func TestAClusterIsWatchedAndChanged(t *testing.T) {
	nodes, err := nodetest.StartCluster(node.Config{HTTPAddress: "127.0.0.1:0", DataDir: t.TempDir(), Shards: 1, Logger: slog.New(slog.DiscardHandler)}, 3)
	if err != nil {
		t.Fatal(err)
	}
	for _, n := range nodes {
		t.Cleanup(func() { tab{T: t}.check(n.Stop()) })
	}
	b := openAt(t, nodes[0])
	b.logIn("guest", "guest")
	b.visit("Cluster")
	b.sees("3 of 3")
	b.sees("leads the catalog")
	b.api("PUT", "queues/%2F/orders", `{"durable": true}`)
	b.act("n2", "Drain")
	b.seesInRow("n2", "draining")
	b.check(nodes[2].Stop())
	b.seesInRow("n3", "down")
	b.submit("Add node", "Add", "name", "n4", "address", "127.0.0.1:1")
	b.seesInRow("n4", "joining")

	b.visit("Queues")
	b.press("orders")
	b.seesInRow("n1", "leader")
	b.seesInRow("n3", "down")

	b.visit("Cluster")
	b.seesInRow("n2", "draining")
	b.act("n2", "Revive")
	b.act("n3", "Remove")
	b.act("n4", "Remove")
	b.sees("2 of 2")
	b.seesInRow("n2", "running")
}
