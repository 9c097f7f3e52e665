package main

import (
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"leveret.example/leveret/bench"
	"leveret.example/leveret/internal/node"
)

func benchConfigOf(line string) (bench.Config, error) {
	flags, err := parseBenchFlags(strings.Fields(line), io.Discard)
	if err != nil {
		return bench.Config{}, err
	}
	return flags.config()
}

func TestBenchTakesPerfTestCommandLines(t *testing.T) {
	type config = bench.Config
	for _, c := range []struct {
		lines  []string
		adjust func(*config)
	}{
		{[]string{"", "-c -1 -r -1 -R -1", "--auto-delete true"}, func(*config) {}},
		{
			[]string{"-h amqp://a -x 2 -y 4 -u p,q -a -z 30 -s 4000", "--uri=amqp://a -x2 -y4 --queue p,q --autoack -time 30 --size 4000"},
			func(c *config) {
				c.URIs, c.Producers, c.Consumers, c.Queues = []string{"amqp://a"}, 2, 4, []string{"p", "q"}
				c.AutoAck, c.Duration, c.Size = true, bench.Duration(30*time.Second), bench.Bytes(4000)
			},
		},
		{
			[]string{
				"-f persistent mandatory -c 50 -q 20 -A 10 -r 0.5 -C 7 -D 8 -ad false",
				"--flag persistent --flag mandatory --confirm 50 --qos 20 --multi-ack-every 10 --rate 0.5 --pmessages 7 --cmessages 8 --ad false",
			},
			func(c *config) {
				c.Persistent, c.Mandatory, c.Confirm, c.Prefetch, c.AckEvery = true, true, 50, 20, 10
				c.Rate, c.Messages, c.ConsumerMessages, c.AutoDelete = 0.5, 7, 8, false
			},
		},
		{
			[]string{
				"-qq -p -qp q-%02d -qpf 9 -qpt 10 -qa n=10,on=true s=a=b",
				"--quorum-queue --predeclared --queue-pattern q-%02d --queue-pattern-from 9 --queue-pattern-to 10 --queue-args n=10 --queue-args on=true,s=a=b",
			},
			func(c *config) {
				c.Quorum, c.Predeclared, c.Workload, c.Queues = true, true, bench.Lanes, []string{"q-09", "q-10"}
				c.QueueArgs = map[string]any{"n": int64(10), "on": true, "s": "a=b"}
			},
		},
		{[]string{"-m 10 -n 5", "--ptxsize 10 --ctxsize 5"}, func(c *config) { c.ProducerTx, c.ConsumerTx = 10, 5 }},
		{[]string{"--priorities 3 --dead-letter-after 2ms"}, func(c *config) { c.Priorities, c.DeadLetterAfter = 3, 2e6 }},
		{[]string{"-t topic -k a.b"}, func(c *config) { c.Exchange, c.ExchangeType, c.RoutingKey = "topic", "topic", "a.b" }},
		{[]string{"-e amq.default", "--exchange="}, func(c *config) { c.Exchange = bench.DefaultExchange }},
		{[]string{"-H amqp://a,amqp://b -dcr"}, func(c *config) { c.URIs, c.Reconnect = []string{"amqp://a", "amqp://b"}, false }},
		{[]string{"-L 2000 -po -pi 2"}, func(c *config) { c.ConsumerLatency, c.Poll, c.PollInterval = 2e6, true, 2e6 }},
	} {
		for _, line := range c.lines {
			got, err := benchConfigOf(line)
			want := bench.DefaultConfig()
			want.Exchange, want.TLS = "direct", got.TLS
			want.QueueArgs, want.ConsumerArgs, want.Properties = map[string]any{}, map[string]any{}, map[string]any{}
			if c.adjust(&want); err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("%q: %v\n got %+v\nwant %+v", line, err, got, want)
			}
		}
	}
}

func TestBenchRefusesByName(t *testing.T) {
	for line, want := range map[string]string{
		"--stream-queue":           "--stream-queue is not supported",
		"-vr 100:5":                "-vr is not supported",
		"-m 5 -c 5":                "--ptxsize:",
		"-q 70000":                 "--qos:",
		"-u -a":                    "-u needs a value",
		"-r 0":                     "--rate:",
		"-qp q -qpf 1 -qpt 2":      "--queue-pattern:",
		"-qp q%d -qpf 2 -qpt 1":    "--queue-pattern-to:",
		"amqp://user:hunter2@host": "amqp://user:***@host",
		"-x amqp://u:hunter2@host": "--producers:",
	} {
		_, err := benchConfigOf(line)
		if err = hidePasswords(err); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want %s", line, err, want)
		}
	}
}

func TestBenchWritesItsFilesAndFailsOnLoss(t *testing.T) {
	dir := t.TempDir()
	broker, err := node.Start(node.Config{
		AMQPAddress: "127.0.0.1:0", HTTPAddress: "127.0.0.1:0", DataDir: t.TempDir(), Shards: 2, Logger: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = broker.Stop() }()
	run := func(line string) (string, error) {
		arguments := []string{"--uri", "amqp://guest:guest@" + broker.AMQPAddress(), "-C", "100"}
		for _, word := range strings.Fields(line) {
			arguments = append(arguments, strings.ReplaceAll(word, "DIR", dir))
		}
		var out strings.Builder
		err := runBench(t.Context(), arguments, &out)
		return out.String(), err
	}

	if out, err := run("-d first --json DIR/json --hgrm DIR/hgrm --hdr-log DIR/log"); err != nil || !strings.Contains(out, "100 sent, 100 received") {
		t.Errorf("%v\n%s", err, out)
	}
	if out, err := run("--skip-binding-queues --overlay DIR/json --html DIR/html"); err == nil || !strings.Contains(err.Error(), "100 lost") {
		t.Errorf("%v\n%s", err, out)
	}
	for name, want := range map[string]string{"json": `"received": 100`, "hgrm": "Percentile", "log": "HIST", "html": "first on "} {
		text, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil || !strings.Contains(string(text), want) || strings.Contains(string(text), "guest") {
			t.Errorf("%s: %v\n%s", name, err, text)
		}
	}
}
