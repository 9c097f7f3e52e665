package node

import (
	"crypto/rand"
	"encoding/json"
	"net"
	"slices"

	"leveret.example/leveret/internal/admin"
	"leveret.example/leveret/internal/catalog"
	"leveret.example/leveret/internal/console"
)

// clusterIDParameter tells this broker's data from any other's, whatever their names.
const clusterIDParameter = "internal_cluster_id"

// adminBroker is the node as its HTTP server sees it.
func (n *Node) adminBroker(listeners []Listener, sockets []*net.TCPListener) admin.Broker {
	broker := admin.Broker{
		Name: n.config.name(), ClusterName: n.clusterName(), Version: Version(), RabbitMQVersion: RabbitMQVersion,
		MaxMessageSize: n.env.MaxMessageSize,
		Catalog:        n.env.Catalog,
		Cluster:        n.cluster,
		Links:          n.links,
		Shards:         n.shards,
		Alarms:         n.alarms,
		SyncTimes:      &n.syncTimes,
		Connect:        n.Connect,
		Console:        console.Handler(),
		Logger:         n.env.Logger,
	}
	for i, l := range listeners {
		address := sockets[i].Addr().(*net.TCPAddr).AddrPort()
		broker.Listeners = append(broker.Listeners, admin.Listener{Scheme: string(l.Protocol), Address: address, TLS: l.TLS})
	}
	return broker
}

// setClusterID leaves a catalog without users as it is, so that it can still be seeded. The id is
// not worth failing a start for.
func (n *Node) setClusterID() error {
	if n.env.Catalog.GlobalParameter(clusterIDParameter) != nil || slices.Collect(n.env.Catalog.Users()) == nil {
		return nil
	}
	id, _ := json.Marshal("leveret-cluster-id-" + rand.Text())
	if err := n.env.Catalog.Do(&catalog.SetParameter{Parameter: catalog.Parameter{Name: clusterIDParameter, Value: id}}); err != nil {
		n.env.Logger.Warn("cannot record the cluster's id", "error", err)
	}
	return nil
}
