package node

import (
	"errors"
	"net"
	"sync"

	"leveret.example/leveret/netpoll"
)

// ErrStopped is what Connect returns once the node is stopping.
var ErrStopped = errors.New("the broker has stopped")

// door keeps new connections from reaching shards that are stopping.
type door struct {
	lock   sync.RWMutex
	closed bool
}

func (d *door) close() error {
	d.lock.Lock()
	defer d.lock.Unlock()
	d.closed = true
	return nil
}

// Connect opens an AMQP connection within this process. It counts as loopback, and logs in as
// user by SASL EXTERNAL, so the caller must have authenticated that user.
func (n *Node) Connect(user string) (net.Conn, error) {
	socket, conn, err := netpoll.Pair()
	if err != nil {
		return nil, err
	}
	socket.Identity = user
	n.door.lock.RLock()
	defer n.door.lock.RUnlock()
	if n.door.closed {
		socket.Close()
		return nil, errors.Join(ErrStopped, conn.Close())
	}
	n.shards.Serve(socket)
	return conn, nil
}
