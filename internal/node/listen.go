package node

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"syscall"

	"leveret.example/leveret/internal/admin"
	"leveret.example/leveret/netpoll"
)

// Addresses returns where the node listens for a protocol.
func (n *Node) Addresses(protocol Protocol) []string { return n.addresses[protocol] }

// AMQPAddress returns the first address for plain AMQP, if there is one.
func (n *Node) AMQPAddress() string { return cmp.Or(n.addresses[AMQP]...) }

// HTTPAddress returns the first address for plain HTTP, if there is one.
func (n *Node) HTTPAddress() string { return cmp.Or(n.addresses[HTTP]...) }

func (c *Config) listeners() []Listener {
	all := slices.Clone(c.Listeners)
	for _, override := range []Listener{{Protocol: AMQP, Address: c.AMQPAddress}, {Protocol: HTTP, Address: c.HTTPAddress}} {
		if override.Address != "" {
			all = append(slices.DeleteFunc(all, func(l Listener) bool { return l.Protocol == override.Protocol }), override)
		}
	}
	return all
}

// listen binds every address before it serves any, so a start that fails has served nobody.
func (n *Node) listen() error {
	listeners := n.config.listeners()
	sockets := make([]*net.TCPListener, len(listeners))
	n.addresses = map[Protocol][]string{}
	for i, l := range listeners {
		socket, err := net.Listen(networkOf(l.Address), l.Address)
		if err != nil {
			for _, bound := range sockets[:i] {
				_ = bound.Close()
			}
			return fmt.Errorf("%s: %w", strings.ToUpper(string(l.Protocol)), err)
		}
		sockets[i] = socket.(*net.TCPListener)
		n.addresses[l.Protocol] = append(n.addresses[l.Protocol], socket.Addr().String())
	}

	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	web := admin.NewServer(n.adminBroker(listeners, sockets))
	web.ErrorLog = log.New(withoutHealthChecks{web.ErrorLog}, "", 0)
	for i, l := range listeners {
		serving.Go(func() {
			switch l.Protocol {
			case HTTP:
				_ = web.Serve(sockets[i]) // it returns when closed
			case HTTPS:
				_ = web.Serve(tls.NewListener(sockets[i], l.TLS))
			default:
				n.acceptor(l.TLS).Serve(ctx, sockets[i])
			}
		})
	}
	n.onStop(func() error {
		defer serving.Wait()
		cancel()
		return web.Close()
	})
	return nil
}

// networkOf keeps 0.0.0.0 to IPv4, where Go would open IPv6 as well.
func networkOf(address string) string {
	if strings.HasPrefix(address, "0.0.0.0:") {
		return "tcp4"
	}
	return "tcp"
}

func (n *Node) acceptor(secure *tls.Config) *netpoll.Acceptor {
	logger, identify := n.env.Logger, n.config.Identify
	return &netpoll.Acceptor{
		Proxy: n.config.ProxyProtocol, TLS: secure, Timeout: cmp.Or(n.config.TLSTimeout, DefaultTLSTimeout),
		Accepted: func(socket netpoll.Socket) {
			if n.cluster != nil && n.cluster.Draining() {
				socket.Close()
				return
			}
			if identify != nil && socket.TLS != nil && len(socket.TLS.VerifiedChains) > 0 {
				socket.Identity = identify(socket.TLS.PeerCertificates[0])
			}
			n.shards.Serve(socket)
		},
		Refused: func(peer netip.AddrPort, cause error) {
			logger.Warn("connection refused", "peer", peer, "error", cause)
		},
		Failed: func(err error) { logger.Error("cannot accept connections for now", "error", err) },
	}
}

// withoutHealthChecks drops what net/http logs when a client of HTTPS hangs up, or we do,
// before the handshake has ended.
type withoutHealthChecks struct{ next *log.Logger }

func (w withoutHealthChecks) Write(line []byte) (int, error) {
	text := strings.TrimSpace(string(line))
	hungUp := slices.ContainsFunc([]error{io.EOF, syscall.ECONNRESET, net.ErrClosed}, func(cause error) bool {
		return strings.HasSuffix(text, ": "+cause.Error())
	})
	if !hungUp || !strings.HasPrefix(text, "http: TLS handshake error") {
		w.next.Print(text)
	}
	return len(line), nil
}
