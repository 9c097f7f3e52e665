package mesh

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"leveret.example/leveret/shard/mail"
)

const (
	firstRedial = 20 * time.Millisecond
	lastRedial  = 500 * time.Millisecond
)

var errReplaced = errors.New("the node has connected again")

// peer is another node. Of a pair, the one whose name sorts first makes the link. The other only
// probes, which tells the first its address.
type peer struct {
	mesh    *Mesh
	id      mail.NodeID
	name    string
	address atomic.Pointer[string]
	wanted  atomic.Bool // it is dialled even when it has not been heard from
	link    atomic.Pointer[link]
	offers  chan *conn
	nudged  chan struct{}
}

// SetPeers names the nodes to keep dialling, with their addresses.
func (m *Mesh) SetPeers(addresses map[string]string) {
	for _, p := range m.peers.Range {
		if _, wanted := addresses[p.(*peer).name]; !wanted {
			p.(*peer).wanted.Store(false)
		}
	}
	for name, address := range addresses {
		if name != m.hello.Load().Name {
			m.peer(name, address, true)
		}
	}
}

// peer returns nil before Start and after Close. An address that a node gives itself holds only
// for want of a better.
func (m *Mesh) peer(name, address string, wanted bool) *peer {
	m.lock.Lock()
	defer m.lock.Unlock()
	if m.handler == nil || m.ctx.Err() != nil {
		return nil
	}
	fresh := &peer{mesh: m, id: mail.NodeIDOf(name), name: name, offers: make(chan *conn), nudged: make(chan struct{}, 1)}
	found, known := m.peers.LoadOrStore(fresh.id, fresh)
	p := found.(*peer)
	if wanted || !p.wanted.Load() {
		p.address.Store(&address)
	}
	if wanted && !p.wanted.Swap(true) {
		p.nudge()
	}
	if !known {
		m.running.Go(p.run)
	}
	return p
}

func (p *peer) nudge() {
	select {
	case p.nudged <- struct{}{}:
	default:
	}
}

// offer has a connection replace the link, which its other end has given up.
func (p *peer) offer(c *conn) (taken bool) {
	for {
		if l := p.link.Load(); l != nil {
			l.fail(errReplaced)
		}
		select {
		case p.offers <- c:
			return true
		case <-p.mesh.ctx.Done():
			return false
		case <-time.After(lastRedial):
		}
	}
}

func (p *peer) run() {
	m := p.mesh
	leads := m.hello.Load().Name < p.name
	for delay := time.Duration(0); ; {
		var retry <-chan time.Time
		if p.wanted.Load() {
			retry = time.After(delay)
		}
		var c *conn
		select {
		case <-m.ctx.Done():
			return
		case c = <-p.offers:
		case <-retry:
			c = p.dial(leads)
		case <-p.nudged:
			c = p.dial(leads)
		}
		if delay = min(max(2*delay, firstRedial), lastRedial); c != nil {
			p.serve(c)
			delay = firstRedial
		}
	}
}

// dial returns a connection for a link, or nil. An offer cuts it short.
func (p *peer) dial(leads bool) *conn {
	m, why := p.mesh, toProbe
	if leads {
		why = toLink
	}
	ctx, cancel := context.WithCancel(m.ctx)
	var dialled *conn
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		dialled, err = m.dial(ctx, p.name, *p.address.Load(), why)
	}()
	var offered *conn
	select {
	case <-done:
	case offered = <-p.offers:
	}
	cancel()
	switch <-done; {
	case err == nil && leads && offered == nil:
		return dialled
	case err == nil:
		dialled.socket.Close()
	case refused(err) && offered == nil:
		m.handler.Gone(p.id)
	default:
		m.report(p.name, err)
	}
	return offered
}

func (p *peer) serve(c *conn) {
	m, l := p.mesh, newLink(c, p.mesh.Silence)
	defer context.AfterFunc(m.ctx, func() { l.fail(net.ErrClosed) })()
	m.running.Go(l.write)
	p.link.Store(l)
	m.Logger.Info("a node is up", "node", p.name)
	m.handler.Up(p.id, p.name)
	l.read(func(kind byte, data []byte) { m.handler.Received(p.id, kind, data) })
	p.link.Store(nil)
	if m.handler.Down(p.id); m.ctx.Err() == nil {
		m.Logger.Warn("a node is down", "node", p.name, "cause", l.cause)
	}
}

// Call opens a connection of its own to a node, where Calls yields the other end.
func (m *Mesh) Call(ctx context.Context, name string) (net.Conn, error) {
	p, known := m.peers.Load(mail.NodeIDOf(name))
	if !known || p.(*peer).link.Load() == nil {
		return nil, fmt.Errorf("node %s is down", name)
	}
	c, err := m.dial(ctx, name, *p.(*peer).address.Load(), toCall)
	if err != nil {
		return nil, err
	}
	return c, nil
}

// Calls returns a listener for the calls of other nodes.
func (m *Mesh) Calls() net.Listener {
	ctx, cancel := context.WithCancel(m.ctx)
	return &callListener{m, ctx, cancel}
}

type callListener struct {
	mesh   *Mesh
	ctx    context.Context
	cancel context.CancelFunc
}

func (l *callListener) Accept() (net.Conn, error) {
	select {
	case c := <-l.mesh.calls:
		return c, nil
	case <-l.ctx.Done():
		return nil, net.ErrClosed
	}
}

func (l *callListener) Addr() net.Addr { return l.mesh.listener.Addr() }

func (l *callListener) Close() error {
	l.cancel()
	return nil
}
