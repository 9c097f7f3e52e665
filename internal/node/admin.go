package node

import "leveret.example/leveret/internal/admin"

// adminBroker is the node as its HTTP server sees it.
func (n *Node) adminBroker() admin.Broker {
	return admin.Broker{
		Catalog: n.env.Catalog,
		Logger:  n.env.Logger,
	}
}
