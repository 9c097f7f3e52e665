package node

import (
	"cmp"
	"encoding/json"
	"os"
	"runtime"
	"runtime/debug"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/internal/catalog"
	"leveret.example/leveret/internal/definitions"
)

// RabbitMQVersion is the release of RabbitMQ whose behaviour Leveret follows. Frameworks test it.
const RabbitMQVersion = "4.2.5"

// Version returns Leveret's own version, as the Go toolchain stamped it.
func Version() string {
	info, _ := debug.ReadBuildInfo()
	return info.Main.Version
}

func (c *Config) name() string {
	if c.Cluster != nil {
		return c.Cluster.Node
	}
	return singleName()
}

func singleName() string {
	host, _ := os.Hostname()
	return "leveret@" + host
}

// ownClusterName is the same for a node before and after it founds a cluster. It is not a member's
// name, since two sites may both have an n1.
func (c *Config) ownClusterName() string { return cmp.Or(c.ClusterName, singleName()) }

// clusterName returns the name that clients and other sites are told.
func (n *Node) clusterName() string {
	name, _ := n.env.ServerProperties.Get("cluster_name")
	return string(name.Data)
}

// recordClusterName gives this node's name for the cluster to all its nodes.
func (n *Node) recordClusterName(in *catalog.Catalog) error {
	name, _ := json.Marshal(n.config.ownClusterName())
	return in.Do(&catalog.SetParameter{Parameter: catalog.Parameter{Name: definitions.ClusterNameParameter, Value: name}})
}

// adoptClusterName comes before any connection. If nodes differed, a link that moves would abandon
// its upstream queue, and a loop of federation would go unseen.
func (n *Node) adoptClusterName() error {
	if n.cluster == nil {
		return nil
	}
	var name string
	if p := n.env.Catalog.GlobalParameter(definitions.ClusterNameParameter); p == nil || json.Unmarshal(p.Value, &name) != nil || name == "" {
		return n.recordClusterName(n.env.Catalog)
	}
	if n.config.ClusterName != "" && n.config.ClusterName != name {
		n.env.Logger.Warn("cluster_name is skipped, since the cluster has a name; to change it, run "+
			"leveret ctl clear_global_parameter "+definitions.ClusterNameParameter+" and restart each node", "name", name)
	}
	n.env.ServerProperties = serverProperties(name)
	return nil
}

func serverProperties(clusterName string) frame.Table {
	var capabilities frame.Table
	for _, name := range []string{
		"publisher_confirms", "exchange_exchange_bindings", "basic.nack", "consumer_cancel_notify",
		"connection.blocked", "authentication_failure_close", "per_consumer_qos", "consumer_priorities", "direct_reply_to",
	} {
		capabilities = capabilities.With(name, frame.BoolValue(true))
	}
	return frame.Table{}.
		With("capabilities", frame.TableValue(capabilities)).
		With("cluster_name", frame.StringValue(clusterName)).
		With("platform", frame.StringValue(runtime.Version())).
		With("product", frame.StringValue("Leveret")).
		With("version", frame.StringValue(RabbitMQVersion)).
		With("leveret_version", frame.StringValue(Version()))
}
