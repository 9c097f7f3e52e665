package process

import (
	"context"
	"errors"
	"strings"
	"testing"
)

// server is a shell script that logs a ready line, and on SIGTERM runs onStop.
func startServer(t *testing.T, cores []int, onStop string) *Child {
	t.Helper()
	script := `trap '` + onStop + `' TERM; echo 'level=WARN msg=early amqp=no' >&2
		echo 'level=INFO msg="It is ready" amqp=127.0.0.1:1 http=[::1]:2 shards=2' >&2
		while :; do sleep 0.02; done`
	child, err := Start(t.Context(), cores, "sh", "-c", script)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(child.kill)
	return child
}

func TestStartReadsTheAddressesAndStopWaits(t *testing.T) {
	child := startServer(t, nil, "exit 0")
	if child.AMQP != "127.0.0.1:1" || child.HTTP != "[::1]:2" {
		t.Errorf("got addresses %q and %q", child.AMQP, child.HTTP)
	}
	if err := child.Stop(); err != nil || child.command.ProcessState == nil {
		t.Errorf("Stop gave %v, with the state %v", err, child.command.ProcessState)
	}
}

func TestACrashIsReportedWithItsFirstLine(t *testing.T) {
	err := startServer(t, nil, `printf "panic: boom\n\ngoroutine 1\n" >&2; exit 2`).Stop()
	if err == nil || !strings.HasSuffix(err.Error(), "exit status 2: panic: boom") {
		t.Errorf("got %v", err)
	}
}

func TestAFailedStartGivesTheServersReason(t *testing.T) {
	_, err := Start(t.Context(), nil, "sh", "-c", "echo address in use >&2; exit 1")
	if err == nil || !strings.HasSuffix(err.Error(), "address in use") {
		t.Errorf("got %v", err)
	}
}

func TestCancellingEndsAServerThatNeverGetsReady(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Start(ctx, nil, "sleep", "600"); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
