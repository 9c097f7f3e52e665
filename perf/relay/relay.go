// Package relay rewrites AMQP publishes as deliveries and does nothing else, so its rate is what
// the kernel and the client leave for a broker.
//
// It has no queues: a message with no consumer is dropped, a confirm promises nothing, prefetch
// and acks are ignored, and any login is accepted. It routes through the default, direct and
// fanout exchanges only.
package relay

import (
	"context"
	"log/slog"
	"net"
	"sync"
)

// ListenAndServe serves on a TCP address, and logs the one that it got as the broker does.
func ListenAndServe(ctx context.Context, address string, logger *slog.Logger) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	logger.Info("Relay is ready", "amqp", listener.Addr().String())
	return Serve(ctx, listener)
}

// Serve relays between the listener's connections until ctx ends, and then closes them all.
func Serve(ctx context.Context, listener net.Listener) error {
	var running sync.WaitGroup
	defer running.Wait()
	serving, stop := context.WithCancel(ctx)
	defer stop()
	context.AfterFunc(serving, func() { listener.Close() })

	routes := newRoutes()
	for {
		socket, err := listener.Accept()
		if ctx.Err() != nil && err != nil {
			return nil
		}
		if err != nil {
			return err
		}
		running.Go(func() {
			defer socket.Close()
			defer context.AfterFunc(serving, func() { socket.Close() })()
			newConnection(socket, routes).serve()
		})
	}
}
