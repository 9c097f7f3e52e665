package node

import "leveret.example/leveret/internal/catalog"

// Catalog returns the node's definitions. It takes commands until Stop.
func (n *Node) Catalog() *catalog.Catalog { return n.env.Catalog }
