package conformance

import (
	"testing"
	"time"
)

var oneSecondHeartbeat = tuning{defaultChannelMax, defaultFrameMax, 1}

func TestHeartbeatsKeepAnIdleConnectionOpen(t *testing.T) {
	t.Parallel()
	r := connectRawTuned(t, oneSecondHeartbeat)
	for start := time.Now(); time.Since(start) < 4*time.Second; {
		assertEqual(t, "frame", r.next(), wireFrame{kindHeartbeat, 0, []byte{}})
		r.write(frameBytes(kindHeartbeat, 0, nil))
	}
}

func TestSilentClientIsDropped(t *testing.T) {
	t.Parallel()
	c := connect(t)
	queue := c.filledQueue(1)
	r := connectRawTuned(t, oneSecondHeartbeat)
	r.send(1, basicGet, ticket, queue, noFlags)
	start := time.Now()
	for frame, connected := r.nextOrDisconnect(); connected; frame, connected = r.nextOrDisconnect() {
		if frame.method() == connectionClose || time.Since(start) > 8*time.Second {
			t.Fatalf("got %v after %v, want the socket closed", frame, time.Since(start))
		}
	}
	if silence := time.Since(start); silence < 1500*time.Millisecond {
		t.Errorf("dropped after %v, before two heartbeats were missed", silence)
	}
	c.awaitReady(queue, 1)
	c.expectDrained(queue, "1*")
}

func TestHeartbeatBetweenContentFrames(t *testing.T) {
	t.Parallel()
	queue, r, heartbeat := connect(t).declareQueue(), connectRaw(t), frameBytes(kindHeartbeat, 0, nil)
	r.write(publishFrame(1, queue), heartbeat, headerFrame(1, 2, noProperties),
		heartbeat, bodyFrame(1, "a"), heartbeat, bodyFrame(1, "b"))
	assertEqual(t, "body", string(r.get(queue).body), "ab")
}
