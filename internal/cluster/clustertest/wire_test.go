package clustertest

import (
	"io"
	"net"
	"sync"
)

// wire is the proxy through which one node dials another.
type wire struct {
	net.Listener
	target string

	lock    sync.Mutex
	changed *sync.Cond
	severed bool
	held    [2]bool   // by direction. Like a network that drops packets, it loses no byte of a stream.
	tap     io.Writer // nil for none
	conns   []net.Conn
}

const (
	outward = iota
	homeward
)

func (c *cluster) wire(from, to *node) *wire {
	if c.wires[[2]*node{from, to}] == nil {
		listener, err := net.Listen("tcp", c.address(wirePorts+10*from.number+to.number))
		check(c.t, err)
		w := &wire{Listener: listener, target: to.peerAddress()}
		w.changed, c.wires[[2]*node{from, to}] = sync.NewCond(&w.lock), w
		go w.serve()
		c.t.Cleanup(func() {
			w.Close()
			w.change(func() { w.severed = true })
		})
	}
	return c.wires[[2]*node{from, to}]
}

func (w *wire) change(change func()) {
	w.lock.Lock()
	defer w.lock.Unlock()
	if change(); w.severed {
		for _, conn := range w.conns {
			conn.Close()
		}
		w.conns = nil
	}
	w.changed.Broadcast()
}

func (w *wire) serve() {
	for {
		near, err := w.Accept()
		if err != nil {
			return
		}
		far, err := net.Dial("tcp", w.target)
		if err != nil {
			near.Close()
			continue
		}
		w.change(func() { w.conns = append(w.conns, near, far) })
		go w.pump(far, near, outward)
		go w.pump(near, far, homeward)
	}
}

// pump holds back the end of a stream as it does its bytes.
func (w *wire) pump(to, from net.Conn, direction int) {
	defer to.Close()
	for buffer := make([]byte, 64<<10); ; {
		count, err := from.Read(buffer)
		w.lock.Lock()
		for w.held[direction] && !w.severed {
			w.changed.Wait()
		}
		if w.tap != nil {
			_, _ = w.tap.Write(buffer[:count])
		}
		w.lock.Unlock()
		if _, failure := to.Write(buffer[:count]); failure != nil || err != nil {
			return
		}
	}
}

// cut breaks a node's connections to some others, in a way that both ends see at once.
func (n *node) cut(others ...*node) {
	for _, other := range others {
		for _, w := range []*wire{n.wire(n, other), n.wire(other, n)} {
			w.change(func() { w.severed = true })
		}
	}
}

// mute silently drops what a node sends to some others.
func (n *node) mute(others ...*node) {
	for _, other := range others {
		dialled, accepted := n.wire(n, other), n.wire(other, n)
		dialled.change(func() { dialled.held[outward] = true })
		accepted.change(func() { accepted.held[homeward] = true })
	}
}

// deafen silently drops what some others send to a node.
func (n *node) deafen(others ...*node) {
	for _, other := range others {
		other.mute(n)
	}
}

func (n *node) isolate() {
	n.mute(n.except(n)...)
	n.deafen(n.except(n)...)
}

func (c *cluster) heal() {
	for _, w := range c.wires {
		w.change(func() { w.severed, w.held = false, [2]bool{} })
	}
}
