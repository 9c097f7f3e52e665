package node

import (
	"os"
	"runtime"
	"runtime/debug"

	"leveret.example/leveret/frame"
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
	host, _ := os.Hostname()
	return "leveret@" + host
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
