package netpoll

import (
	"crypto/tls"
	"errors"
	"io"
	"net/netip"
	"os"
	"strings"
	"testing"
	"time"
)

const (
	proxyV1 = "PROXY TCP4 192.0.2.7 192.0.2.1 4000 5672\r\n"
	proxyV2 = "\r\n\r\n\x00\r\nQUIT\n"
)

func TestProxyHeadersNameTheClient(t *testing.T) {
	const local, distant = "127.0.0.1:9", "198.51.100.1:9"
	for _, c := range []struct{ header, proxy, want string }{
		{proxyV1, local, "192.0.2.7:4000"},
		{"PROXY TCP6 2001:db8::7 2001:db8::1 4000 5672\r\n", local, "[2001:db8::7]:4000"},
		{"PROXY UNKNOWN\r\n", local, "invalid AddrPort"},
		{"PROXY TCP4 127.0.0.2 127.0.0.1 4000 5672\r\n", local, "127.0.0.2:4000"},
		{"PROXY TCP4 127.0.0.2 127.0.0.1 4000 5672\r\n", distant, distant},
		{proxyV2 + "\x21\x11\x00\x0c\xc0\x00\x02\x07\xc0\x00\x02\x01\x0f\xa0\x16\x28", local, "192.0.2.7:4000"},
		{proxyV2 + "\x20\x00\x00\x00", local, local},
	} {
		socket := Socket{Peer: Peer{Remote: netip.MustParseAddrPort(c.proxy)}}
		err := socket.readProxyHeader(strings.NewReader(c.header + "rest"))
		if err != nil || socket.Remote.String() != c.want || string(socket.early) != "rest" {
			t.Errorf("%q from %s gave %v and left %q: %v", c.header, c.proxy, socket.Remote, socket.early, err)
		}
	}
}

// prefixed sends a header in the same packet as the first bytes.
type prefixed struct {
	stream
	header []byte
}

func (p *prefixed) Write(data []byte) (int, error) {
	_, err := p.stream.Write(append(p.header, data...))
	p.header = nil
	return len(data), err
}

func TestBytesThatCameWithTheProxyHeaderAreKept(t *testing.T) {
	for name, version := range transports {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, version, Acceptor{Proxy: true, Timeout: patience})
			client := r.secure(&prefixed{r.dialTCP(), []byte(proxyV1)})
			send(t, client, []byte("hello"))
			p := r.adopt(echo)
			if p.Remote.String() != "192.0.2.7:4000" || p.Local.String() != "192.0.2.1:5672" || (p.TLS != nil) != (version != 0) {
				t.Errorf("%+v", p.Peer)
			}
			expectHello(t, client)
		})
	}
}

func TestOnlyClientsThatSpokeAreReported(t *testing.T) {
	for _, c := range []struct {
		proxy      bool
		sent, want string
	}{
		{false, "", ""},
		{true, "", ""},
		{true, proxyV1, ""},
		{true, "AMQP\x00\x00\x09\x01", "PROXY header"},
		{true, "PROXY TCP4 nonsense\r\n", "PROXY header"},
		{false, "AMQP\x00\x00\x09\x01", "TLS handshake"},
		{true, proxyV1 + "\x16\x03", "TLS handshake"},
	} {
		r := newRig(t, tls.VersionTLS13, Acceptor{Proxy: c.proxy, Timeout: patience})
		client := r.dialTCP()
		send(t, client, []byte(c.sent))
		_ = client.CloseWrite() // it may be refused already
		_, _ = io.Copy(io.Discard, client)
		if c.want != "" {
			if cause := await(t, r.refused); !strings.Contains(cause.Error(), c.want) {
				t.Errorf("%q: %v", c.sent, cause)
			}
		}
		if len(r.refused)+len(r.accepted) > 0 {
			t.Errorf("%q: %d more refusals and %d sockets", c.sent, len(r.refused), len(r.accepted))
		}
	}
}

func TestAStalledHandshakeTimesOut(t *testing.T) {
	r := newRig(t, tls.VersionTLS13, Acceptor{Timeout: 500 * time.Millisecond})
	send(t, r.dialTCP(), []byte("\x16\x03"))
	if cause := await(t, r.refused); !errors.Is(cause, os.ErrDeadlineExceeded) {
		t.Fatal(cause)
	}
}

func TestAStalledHandshakeHoldsUpNeitherOthersNorTheStop(t *testing.T) {
	r := newRig(t, tls.VersionTLS13, Acceptor{Timeout: time.Hour})
	stalled := r.dialTCP()
	send(t, stalled, []byte("\x16\x03"))
	client, _ := r.connect(echo)
	expectEcho(t, client)
	r.stopServe()
	if _, err := stalled.Read(make([]byte, 1)); err == nil || errors.Is(err, os.ErrDeadlineExceeded) || len(r.refused) > 0 {
		t.Fatalf("after the stop, %d refusals and %v", len(r.refused), err)
	}
	expectEcho(t, client)
}

func TestClientsWaitWhileTooManyHandshakesAreOpen(t *testing.T) {
	r := newRig(t, 0, Acceptor{Proxy: true, Timeout: time.Hour})
	first := r.dialTCP()
	for range MaxHandshakes - 1 {
		r.dialTCP()
	}
	send(t, r.dialTCP(), []byte(proxyV1))
	select {
	case <-r.accepted:
		t.Fatal("the bound was passed")
	case <-time.After(100 * time.Millisecond):
	}
	check(t, first.Close())
	await(t, r.accepted).Close()
}

// tampering lets a test change the records that a client writes.
type tampering struct {
	stream
	write func(record []byte)
}

func (w *tampering) Write(record []byte) (int, error) {
	if w.write == nil {
		return w.stream.Write(record)
	}
	w.write(record)
	return len(record), nil
}

func TestTLSRecordsMayArriveAByteAtATimeButNotDamaged(t *testing.T) {
	r := newRig(t, tls.VersionTLS13, Acceptor{Timeout: patience})
	wire := &tampering{stream: r.dialTCP()}
	client := r.secure(wire)
	p := r.adopt(echo)
	wire.write = func(record []byte) {
		for i := range record {
			send(t, wire.stream, record[i:i+1])
			r.passTurns()
		}
	}
	expectEcho(t, client)

	wire.write = func(record []byte) {
		record[len(record)-1] ^= 1
		send(t, wire.stream, record)
	}
	send(t, client, []byte("hello"))
	_, err := client.Read(make([]byte, 1))
	for _, cause := range []error{err, await(t, p.closed)} {
		if cause == nil || !strings.Contains(cause.Error(), "bad record MAC") {
			t.Errorf("after a damaged record: %v", cause)
		}
	}
}
