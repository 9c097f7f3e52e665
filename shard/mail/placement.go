package mail

import "hash/fnv"

// NodeID names a node of a cluster. It is a stored format.
type NodeID uint64

// NodeIDOf returns the id of the node with this name. It is neither zero nor one that Raft reserves.
func NodeIDOf(name string) NodeID {
	hash := fnv.New64a()
	hash.Write([]byte(name))
	return NodeID(hash.Sum64()>>1 | 1)
}

// Seat is a node in one life of its data. A life ends when the node loses records that it had synced.
type Seat struct {
	Node NodeID
	Life uint64
}

// Placement says where in a cluster a queue lives. It is replaced, never changed, and its field
// names are a stored format.
type Placement struct {
	// Home leads the queue whenever it can. A queue without replicas lives there alone.
	Home     NodeID
	Replicas []NodeID `cbor:",omitempty"`
	// Founders are the first replicas, which alone may start the queue's Raft group from nothing.
	Founders []Seat `cbor:",omitempty"`
}
