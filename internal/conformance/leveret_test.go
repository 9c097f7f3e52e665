package conformance

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"log"
	"log/slog"
	"os"
	"strconv"
	"testing"

	"leveret.example/leveret/internal/node"
	"leveret.example/leveret/internal/node/nodetest"
)

func TestMain(m *testing.M) {
	// The tests mostly wait on sockets and timeouts, so one per core is far too few.
	// A -parallel on the command line is parsed later and wins.
	if err := flag.Set("test.parallel", "64"); err != nil {
		log.Fatal(err)
	}
	if url := os.Getenv("AMQP_URL"); url != "" {
		brokerURLs = []string{url}
		m.Run()
		return
	}
	if err := runAgainstLeveret(m); err != nil {
		log.Fatal(err)
	}
}

func runAgainstLeveret(m *testing.M) error {
	shards, err := strconv.Atoi(cmp.Or(os.Getenv("LEVERET_SHARDS"), "4"))
	if err != nil {
		return fmt.Errorf("LEVERET_SHARDS: %w", err)
	}
	dataDir, err := os.MkdirTemp("", "leveret-conformance-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dataDir) }()

	config := node.Config{
		AMQPAddress: "127.0.0.1:0",
		HTTPAddress: "127.0.0.1:0",
		DataDir:     dataDir,
		Shards:      shards,
		// The suite provokes hundreds of warnings on purpose.
		Logger: slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError})),
	}
	var nodes []*node.Node
	if os.Getenv("LEVERET_CLUSTER") == "" {
		nodes = make([]*node.Node, 1)
		nodes[0], err = node.Start(config)
	} else {
		nodes, err = nodetest.StartCluster(config, 3)
	}
	if err != nil {
		return fmt.Errorf("start Leveret: %w", err)
	}
	for _, n := range nodes {
		brokerURLs = append(brokerURLs, "amqp://guest:guest@"+n.AMQPAddress()+"/")
	}
	m.Run()
	for _, n := range nodes {
		err = errors.Join(err, n.Stop())
	}
	return err
}
