package node

import (
	"leveret.example/leveret/internal/link"
	"leveret.example/leveret/shard/mail"
)

// Links returns the node's shovels and federation links.
func (n *Node) Links() *link.Manager { return n.links }

// prepareLinks comes before definitions are loaded, so that those of links are checked.
func (n *Node) prepareLinks() (err error) {
	n.links, err = link.NewManager(link.Broker{
		Catalog: n.env.Catalog, Connect: n.Connect, ClusterName: n.clusterName(), Logger: n.env.Logger,
		Leads: func(group mail.QueueID) bool { return n.cluster == nil || n.cluster.Leads(group) },
	})
	if n.cluster != nil {
		n.cluster.WatchLeading(n.links.Refresh)
	}
	return err
}

// startLinks comes last, since a link may lead to this node's own listener.
func (n *Node) startLinks() error {
	n.links.Start()
	n.onStop(n.links.Stop)
	return nil
}
