package bench_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"leveret.example/leveret/bench"
)

// A load test that fails when the broker mishandles a message or answers too slowly.
func Example() {
	config := bench.DefaultConfig()
	config.URIs = []string{"amqp://guest:guest@localhost:5672/"}
	config.Workload, config.Producers, config.Consumers = bench.Lanes, 10, 10
	config.Size, config.Persistent, config.Confirm, config.Prefetch = bench.Bytes(1024), true, 100, 100
	config.Rate = 1000
	config.Warmup, config.Duration = bench.Duration(2*time.Second), bench.Duration(30*time.Second)
	config.Hooks.Progress = func(sample bench.Sample) { fmt.Println(sample) }

	result, err := bench.Run(context.Background(), config)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(result.Summary())
	if err := result.Fault(); err != nil {
		log.Fatal(err)
	}
	if result.Latency.P99 > 20_000 {
		log.Fatalf("p99 is %.0f µs", result.Latency.P99)
	}
}
