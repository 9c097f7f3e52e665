package node

import (
	"crypto/tls"
	"crypto/x509"
	"log/slog"
	"time"

	"leveret.example/leveret/internal/alarm"
	"leveret.example/leveret/internal/catalog"
	"leveret.example/leveret/internal/cluster"
	"leveret.example/leveret/shard"
	"leveret.example/leveret/shard/client"
	"leveret.example/leveret/shard/store"
)

const (
	// MaxShards is the most shards that a node runs.
	MaxShards = 256
	// DefaultTLSTimeout is RabbitMQ's ssl_handshake_timeout.
	DefaultTLSTimeout = 5 * time.Second
)

// Protocol is what a listener speaks, named as in a URL.
type Protocol string

// The protocols.
const (
	AMQP  Protocol = "amqp"
	AMQPS Protocol = "amqps"
	HTTP  Protocol = "http"
	HTTPS Protocol = "https"
)

// Protocols lists them all.
var Protocols = []Protocol{AMQP, AMQPS, HTTP, HTTPS}

// Listener is one address to serve.
type Listener struct {
	Protocol Protocol
	Address  string
	TLS      *tls.Config // for AMQPS and HTTPS
}

// Config says how to run a node. A zero Limits, Watermarks, Seed or TLSTimeout means RabbitMQ's defaults.
type Config struct {
	// AMQPAddress and HTTPAddress, if set, replace the Listeners of their protocol.
	AMQPAddress, HTTPAddress string
	Listeners                []Listener
	// ProxyProtocol makes every AMQP listener require a PROXY header.
	ProxyProtocol bool
	// TLSTimeout bounds the PROXY header and the TLS handshake.
	TLSTimeout time.Duration

	// Mechanisms are those of SASL to offer. Nil means PLAIN and AMQPLAIN.
	Mechanisms []string
	// Identify, if set, names the user that a verified client certificate may log in as.
	Identify func(*x509.Certificate) string
	// LoopbackUsers may connect only from this machine. Nil means guest.
	LoopbackUsers []string
	// Seed is created in a new data folder, if there are no Definitions.
	Seed *catalog.Seed
	// Definitions is a JSON file, or a folder of them, that is imported at each start.
	Definitions string
	// DefaultQueueType, if set, is given to the vhosts that have none.
	DefaultQueueType string

	// Cluster, if set, makes the node one of several.
	Cluster *cluster.Config

	ClusterName string
	DataDir     string
	Shards      int
	Placement   shard.Placement
	Limits      client.Limits
	Watermarks  alarm.Watermarks
	Logger      *slog.Logger

	Disk   store.Disk   // nil for the real one
	Gauges alarm.Gauges // nil for the real ones
}
