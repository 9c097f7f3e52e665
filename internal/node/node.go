// Package node assembles a broker from its parts, starts it and stops it.
package node

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"sync"

	"leveret.example/leveret/internal/admin"
	"leveret.example/leveret/internal/alarm"
	"leveret.example/leveret/netpoll"
	"leveret.example/leveret/shard"
	"leveret.example/leveret/shard/client"
	"leveret.example/leveret/shard/message"
	"leveret.example/leveret/shard/store"
)

// MaxShards is the most shards that a node runs.
const MaxShards = 256

// Config says how to run a node.
type Config struct {
	AMQPAddress string
	HTTPAddress string
	DataDir     string
	Shards      int
	Placement   shard.Placement
	Watermarks  alarm.Watermarks // the zero value means RabbitMQ's defaults
	Logger      *slog.Logger
	Disk        store.Disk // nil for the real one
}

// Node is a running broker.
type Node struct {
	config     Config
	env        client.Environment
	shards     *shard.Group
	amqp, http net.Listener
	closers    []func() error // in the order of starting
	door       door
}

// Start returns once the node has recovered its data and is accepting clients.
func Start(config Config) (*Node, error) {
	if config.Shards < 1 || config.Shards > MaxShards {
		return nil, fmt.Errorf("the number of shards must be from 1 to %d, not %d", MaxShards, config.Shards)
	}
	config.Watermarks = cmp.Or(config.Watermarks, alarm.DefaultWatermarks)
	n := &Node{config: config}
	n.env = client.Environment{
		Limits: client.DefaultLimits, Pool: new(message.Pool), Logger: config.Logger, ServerProperties: serverProperties(),
	}
	for _, step := range []func() error{n.lockData, n.startBroker, n.listen} {
		if err := step(); err != nil {
			return nil, errors.Join(err, n.Stop())
		}
	}
	return n, nil
}

// Stop tells clients 320, finishes what they sent, and closes the data folder.
func (n *Node) Stop() (err error) {
	for _, closer := range slices.Backward(n.closers) {
		err = errors.Join(err, closer())
	}
	n.closers = nil
	return err
}

// AMQPAddress returns the address that the node listens on for AMQP.
func (n *Node) AMQPAddress() string { return n.amqp.Addr().String() }

// HTTPAddress returns the address that the node listens on for HTTP.
func (n *Node) HTTPAddress() string { return n.http.Addr().String() }

func (n *Node) onStop(closer func() error) { n.closers = append(n.closers, closer) }

func (n *Node) lockData() error {
	lock, err := store.Lock(n.config.DataDir)
	if err == nil {
		n.onStop(lock.Close)
	}
	return err
}

func (n *Node) listen() (err error) {
	if n.amqp, err = net.Listen("tcp", n.config.AMQPAddress); err != nil {
		return fmt.Errorf("AMQP: %w", err)
	}
	var accepting sync.WaitGroup
	accepting.Go(func() {
		netpoll.Accept(n.amqp.(*net.TCPListener), n.shards.Serve, func(err error) {
			n.env.Logger.Error("cannot accept connections for now", "error", err)
		})
	})
	n.onStop(func() error {
		defer accepting.Wait()
		return n.amqp.Close()
	})

	if n.http, err = net.Listen("tcp", n.config.HTTPAddress); err != nil {
		return fmt.Errorf("HTTP: %w", err)
	}
	server := admin.NewServer(n.env.Catalog, n.env.Logger)
	go func() { _ = server.Serve(n.http) }() // it returns when closed
	n.onStop(server.Close)
	return nil
}
