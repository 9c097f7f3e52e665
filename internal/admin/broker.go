package admin

import (
	"log/slog"
	"net"
	"net/http"

	"leveret.example/leveret/internal/alarm"
	"leveret.example/leveret/internal/catalog"
	"leveret.example/leveret/internal/cluster"
	"leveret.example/leveret/internal/link"
	"leveret.example/leveret/shard"
	"leveret.example/leveret/shard/tally"
)

// Broker is what the server reports on and acts on. The node fills it in.
type Broker struct {
	// ClusterName holds until the parameter of that name is set.
	Name, ClusterName        string
	Version, RabbitMQVersion string
	Listeners                []Listener
	MaxMessageSize           int

	Catalog   *catalog.Catalog
	Cluster   *cluster.Cluster // nil for a single node
	Links     *link.Manager
	Shards    *shard.Group
	Alarms    *alarm.Watcher
	SyncTimes *tally.SharedTimes
	// Connect opens an AMQP connection that logs in as user by SASL EXTERNAL.
	Connect func(user string) (net.Conn, error)
	Logger  *slog.Logger
	// Console, if set, serves every path outside /api, /metrics and /debug, without a login.
	Console http.Handler
}
