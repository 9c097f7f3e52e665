package netpoll

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/netip"
	"sync"
	"time"
)

const (
	// acceptPause is the wait after a failed accept, most often for want of descriptors.
	acceptPause = 50 * time.Millisecond
	// MaxHandshakes is how many PROXY headers and TLS handshakes a listener awaits at once.
	// Further clients wait in the kernel's backlog.
	MaxHandshakes = 1024
)

// Acceptor turns a listener's clients into sockets. Its functions are called from many goroutines.
type Acceptor struct {
	// Proxy requires each connection to open with a PROXY protocol header, of version 1 or 2.
	Proxy bool
	// TLS is nil for plain connections.
	TLS *tls.Config
	// Timeout bounds the header and the handshake together.
	Timeout time.Duration

	Accepted func(Socket)
	// Refused reports a bad header or handshake, unless the client sent none, as a health check does.
	Refused func(peer netip.AddrPort, cause error)
	// Failed reports the first of a series of errors in accepting. Serve outlasts them.
	Failed func(error)
}

// Serve accepts until ctx ends, and closes the listener. No call follows its return.
func (a *Acceptor) Serve(ctx context.Context, listener *net.TCPListener) {
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	defer listener.Close() // waits for the other Close, so that the port is free
	var handshakes sync.WaitGroup
	defer handshakes.Wait()
	slots := make(chan struct{}, MaxHandshakes)

	for failing := false; ; {
		conn, err := listener.AcceptTCP()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
		case !a.Proxy && a.TLS == nil:
			err = a.handOver(conn, Socket{Peer: peerOf(conn)})
		default:
			slots <- struct{}{}
			handshakes.Go(func() {
				a.negotiate(ctx, conn)
				<-slots
			})
		}
		if err != nil && !failing {
			a.Failed(err)
		}
		if failing = err != nil; failing {
			time.Sleep(acceptPause)
		}
	}
}

func (a *Acceptor) handOver(conn *net.TCPConn, socket Socket) (err error) {
	socket.fd, err = detach(conn)
	_ = conn.Close()
	if err == nil {
		a.Accepted(socket)
	}
	return err
}

// negotiate does what must precede the stream. It blocks, and so runs off the loop.
func (a *Acceptor) negotiate(ctx context.Context, conn *net.TCPConn) {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	socket := Socket{Peer: peerOf(conn)}
	err := conn.SetDeadline(time.Now().Add(a.Timeout))
	if err == nil && a.Proxy {
		err = socket.readProxyHeader(conn)
	}
	if err == nil && a.TLS != nil {
		err = socket.shakeHands(conn, a.TLS)
	}
	if err == nil {
		err = a.handOver(conn, socket)
	}
	if err != nil && !errors.Is(err, errSilent) && ctx.Err() == nil {
		a.Refused(socket.Remote, err)
	}
}
