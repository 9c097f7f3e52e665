package amqpclient_test

import (
	"bytes"
	"errors"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/internal/amqpclient"
)

// scripted is a server that says its piece, whatever it is told, and then only listens. What it
// heard comes on the channel once the client has gone.
func scripted(t *testing.T, script []byte) (amqpclient.URI, <-chan []byte) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	heard := make(chan []byte, 1)
	go func() {
		defer close(heard)
		if socket, err := listener.Accept(); err == nil {
			defer socket.Close()
			_, _ = socket.Write(script)
			all, _ := io.ReadAll(socket)
			heard <- all
		}
	}()
	uri, _ := amqpclient.ParseURI("amqp://" + listener.Addr().String())
	return uri, heard
}

func greeting() []byte {
	script := frame.ConnectionStart{Minor: 9, Mechanisms: "AMQPLAIN PLAIN"}.Append(nil, 0)
	script = frame.ConnectionTune{Heartbeat: 60}.Append(script, 0)
	return frame.ConnectionOpenOK{}.Append(script, 0)
}

func dial(t *testing.T, script []byte, options amqpclient.Options) (*amqpclient.Conn, <-chan []byte) {
	t.Helper()
	uri, heard := scripted(t, script)
	conn, err := amqpclient.Dial(t.Context(), uri, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Abort)
	return conn, heard
}

func TestDialNamesWhatIsNoBroker(t *testing.T) {
	t.Parallel()
	for script, cause := range map[string]string{"HTTP/1.1 400 Bad Request\r\n\r\n": "no AMQP 0-9-1 greeting", "": "no answer"} {
		uri, _ := scripted(t, []byte(script))
		_, err := amqpclient.Dial(t.Context(), uri, amqpclient.Options{Timeout: 200 * time.Millisecond})
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q: got %v, want %s", script, err, cause)
		}
	}
}

func TestHeartbeatsAreSentAndExpected(t *testing.T) {
	t.Parallel()
	conn, heard := dial(t, greeting(), amqpclient.Options{Heartbeat: time.Second})
	if err := conn.Fill(); err == nil || !strings.Contains(err.Error(), "no heartbeat") {
		t.Errorf("silence gave %v", err)
	}
	if !bytes.HasSuffix(<-heard, frame.AppendHeartbeat(nil)) {
		t.Error("no heartbeat was sent")
	}
}

func TestFramesOfEverySizeComeWhole(t *testing.T) {
	t.Parallel()
	var bodies [][]byte
	script := greeting()
	for i, size := range []int{1, 4088, 5000, amqpclient.MaxFrameMax - frame.Overhead, 3, 700_000, 700_000, 700_000, 9} {
		bodies = append(bodies, bytes.Repeat([]byte{byte(i)}, size))
		script = frame.AppendHeartbeat(frame.AppendBody(script, 1, bodies[i], amqpclient.MaxFrameMax))
	}
	conn, _ := dial(t, script, amqpclient.Options{})
	for len(bodies) > 0 {
		f, err := conn.Next()
		switch {
		case err != nil:
		case f.Type == 0:
			err = conn.Fill()
		case bytes.Equal(f.Payload, bodies[0]):
			bodies = bodies[1:]
		default:
			t.Fatalf("a body of %d bytes came wrong", len(bodies[0]))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestRefusalClosesOnlyItsChannel(t *testing.T) {
	t.Parallel()
	script := frame.ConnectionBlocked{Reason: "low on disk"}.Append(greeting(), 0)
	script = frame.ChannelClose{Code: frame.NotFound, Text: "two\nlines"}.Append(script, 1)
	script = frame.ConnectionCloseOK{}.Append(script, 0)
	var blocked string
	conn, heard := dial(t, script, amqpclient.Options{Blocked: func(reason string) { blocked = reason }})

	refusal, _ := errors.AsType[*frame.Exception](conn.OpenChannel(1))
	if refusal == nil || refusal.Code != frame.NotFound || strings.Contains(refusal.Text, "\n") || blocked != "low on disk" {
		t.Errorf("got %v, and was blocked for %q", refusal, blocked)
	}
	if err := conn.Close(); err != nil {
		t.Error(err)
	}
	if !bytes.Contains(<-heard, frame.ChannelCloseOK{}.Append(nil, 1)) {
		t.Error("the close was not acknowledged")
	}
}
