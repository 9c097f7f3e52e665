package netpoll

import (
	"context"
	"crypto/tls"
	"math/rand/v2"
	"net"
	"net/netip"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"leveret.example/leveret/netpoll/testcert"
)

// patience is how long a test waits for what must happen.
const patience = 30 * time.Second

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func await[T any](t testing.TB, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(patience):
		t.Fatal("waited in vain")
	}
	return value
}

func randomBytes(seed uint64, size int) []byte {
	bytes := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8)}).Read(bytes)
	return bytes
}

type noWork struct{}

func (noWork) Work()      {}
func (noWork) Idle() bool { return true }

type releaser func()

func (r releaser) Release() { r() }

// rig is a running loop behind a listener.
type rig struct {
	t         testing.TB
	loop      *Loop
	address   string
	clientTLS *tls.Config
	accepted  chan Socket
	refused   chan error
	stopServe func()
}

// transports maps names to TLS versions, with zero for none.
var transports = map[string]uint16{"plain": 0, "tls1.2": tls.VersionTLS12, "tls1.3": tls.VersionTLS13}

func onEachTransport(t *testing.T, test func(*testing.T, *rig)) {
	for name, version := range transports {
		t.Run(name, func(t *testing.T) { test(t, newRig(t, version, Acceptor{Timeout: patience})) })
	}
}

func newRig(t testing.TB, version uint16, acceptor Acceptor) *rig {
	loop, err := NewLoop(noWork{})
	check(t, err)
	var running, serving sync.WaitGroup
	running.Go(func() {
		if err := loop.Run(); err != nil {
			t.Error(err)
		}
	})
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	check(t, err)
	r := &rig{t: t, loop: loop, address: listener.Addr().String(), accepted: make(chan Socket, 16), refused: make(chan error, 16)}
	if version != 0 {
		root := testcert.Root(t)
		acceptor.TLS = &tls.Config{Certificates: []tls.Certificate{root.Leaf("server").TLS}, MaxVersion: version}
		r.clientTLS = &tls.Config{RootCAs: root.Pool(), ServerName: "127.0.0.1"}
	}
	acceptor.Accepted = func(s Socket) { r.accepted <- s }
	acceptor.Refused = func(_ netip.AddrPort, cause error) { r.refused <- cause }
	acceptor.Failed = func(err error) { t.Error(err) }
	ctx, cancel := context.WithCancel(context.Background())
	serving.Go(func() { acceptor.Serve(ctx, listener) })
	r.stopServe = func() {
		cancel()
		serving.Wait()
	}
	t.Cleanup(func() {
		r.stopServe()
		loop.Stop()
		running.Wait()
		check(t, loop.Close())
	})
	return r
}

// do runs a task on the loop, and waits for it.
func (r *rig) do(task func()) {
	done := make(chan struct{})
	r.loop.Do(func() {
		task()
		close(done)
	})
	await(r.t, done)
}

// passTurns lets the loop do whatever it has been given so far.
func (r *rig) passTurns() {
	for range 10 {
		r.do(func() {})
	}
}

// stream is a client's end, plain or TLS.
type stream interface {
	net.Conn
	CloseWrite() error
}

func (r *rig) dialTCP() stream {
	conn, err := net.Dial("tcp", r.address)
	check(r.t, err)
	r.t.Cleanup(func() { _ = conn.Close() })
	check(r.t, conn.SetDeadline(time.Now().Add(patience)))
	return conn.(stream)
}

func (r *rig) secure(conn stream) stream {
	if r.clientTLS == nil {
		return conn
	}
	secured := tls.Client(conn, r.clientTLS)
	check(r.t, secured.Handshake())
	return secured
}

func (r *rig) connect(received func(*peer, []byte) int) (stream, *peer) {
	client := r.secure(r.dialTCP())
	return client, r.adopt(received)
}

// adopt serves the next accepted socket, with a small send buffer so that writes fall short.
func (r *rig) adopt(received func(*peer, []byte) int) *peer {
	socket := await(r.t, r.accepted)
	check(r.t, unix.SetsockoptInt(socket.fd, unix.SOL_SOCKET, unix.SO_SNDBUF, 48<<10))
	p := &peer{received: received, closed: make(chan error, 1)}
	var err error
	r.do(func() { p.Conn, err = r.loop.Adopt(socket, p) })
	check(r.t, err)
	return p
}

// peer is the loop's end.
type peer struct {
	*Conn
	received func(*peer, []byte) int
	got      []byte
	closed   chan error
}

func (p *peer) Received(input []byte) int { return p.received(p, input) }
func (p *peer) Closed(cause error)        { p.closed <- cause }
func (p *peer) Sent()                     {}

func collect(p *peer, input []byte) int {
	p.got = append(p.got, input...)
	return len(input)
}

func echo(p *peer, input []byte) int {
	_, _ = p.Output().Write(input)
	return len(input)
}

func send(t testing.TB, conn net.Conn, bytes []byte) {
	t.Helper()
	_, err := conn.Write(bytes)
	check(t, err)
}

// awaitInput returns once the loop knows that a paused peer's socket has input, and it has size bytes.
func (r *rig) awaitInput(p *peer, size int) {
	r.t.Helper()
	for deadline, ready := time.Now().Add(patience), false; !ready; {
		if time.Now().After(deadline) {
			r.t.Fatal("the input never came")
		}
		r.do(func() {
			n, _, _ := unix.Recvfrom(p.fd, make([]byte, size), unix.MSG_PEEK)
			ready = p.socketHasInput && n == size
		})
	}
}
