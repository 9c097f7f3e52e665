package node

import "leveret.example/leveret/internal/link"

// Links returns the node's shovels and federation links.
func (n *Node) Links() *link.Manager { return n.links }

// prepareLinks comes before definitions are loaded, so that those of links are checked.
func (n *Node) prepareLinks() (err error) {
	cluster, _ := n.env.ServerProperties.Get("cluster_name")
	n.links, err = link.NewManager(link.Broker{
		Catalog: n.env.Catalog, Connect: n.Connect, ClusterName: string(cluster.Data), Logger: n.env.Logger,
	})
	return err
}

// startLinks comes last, since a link may lead to this node's own listener.
func (n *Node) startLinks() error {
	n.links.Start()
	n.onStop(n.links.Stop)
	return nil
}
