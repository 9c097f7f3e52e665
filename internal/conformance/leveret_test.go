package conformance

import (
	"cmp"
	"flag"
	"fmt"
	"log"
	"log/slog"
	"os"
	"strconv"
	"testing"

	"leveret.example/leveret/internal/node"
)

func TestMain(m *testing.M) {
	// The tests mostly wait on sockets and timeouts, so one per core is far too few.
	// A -parallel on the command line is parsed later and wins.
	if err := flag.Set("test.parallel", "64"); err != nil {
		log.Fatal(err)
	}
	if os.Getenv("AMQP_URL") != "" {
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

	broker, err := node.Start(node.Config{
		AMQPAddress: "127.0.0.1:0",
		HTTPAddress: "127.0.0.1:0",
		DataDir:     dataDir,
		Shards:      shards,
		// The suite provokes hundreds of warnings on purpose.
		Logger: slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError})),
	})
	if err != nil {
		return fmt.Errorf("start Leveret: %w", err)
	}
	if err := os.Setenv("AMQP_URL", "amqp://guest:guest@"+broker.AMQPAddress()+"/"); err != nil {
		return err
	}
	m.Run()
	return broker.Stop()
}
