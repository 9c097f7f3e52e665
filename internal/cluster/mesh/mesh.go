// Package mesh keeps one encrypted connection between each pair of a cluster's nodes, and says which
// of them are up. It knows nothing of what they say.
package mesh

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"leveret.example/leveret/shard/mail"
)

const (
	// maxGreetings is how many connections may be unproven at once.
	maxGreetings = 256
	reportEvery  = 30 * time.Second
	acceptRetry  = 100 * time.Millisecond
)

// Handler learns of the other nodes. The calls about one node come in order, and must be quick.
type Handler interface {
	Up(node mail.NodeID, name string)
	// Received takes over the data.
	Received(from mail.NodeID, kind byte, data []byte)
	Down(node mail.NodeID)
	// Gone says that nothing listens at a node's address, so its process has ended.
	Gone(node mail.NodeID)
}

// Options say how a node meets the others.
type Options struct {
	Secret  string
	Silence time.Duration // after which a node counts as down
	Logger  *slog.Logger
	Vet     func(other Hello) error // if set, may refuse a node of this cluster or of none
}

// Mesh is one node's connections to the others.
type Mesh struct {
	Options
	tls      *tls.Config
	listener net.Listener
	hello    atomic.Pointer[Hello]
	started  atomic.Bool
	peers    sync.Map // of *peer, by id
	calls    chan net.Conn
	ctx      context.Context
	cancel   context.CancelFunc
	running  sync.WaitGroup

	lock     sync.Mutex
	handler  Handler              // nil until Start
	reported map[string]time.Time // by error text
}

// Open answers probes on a listener, which it takes over, and makes no link until Start.
func Open(listener net.Listener, hello Hello, options Options) (*Mesh, error) {
	m := &Mesh{Options: options, listener: listener, calls: make(chan net.Conn), reported: map[string]time.Time{}}
	var err error
	if m.tls, err = secure(options.Secret); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	m.SetHello(hello)
	m.ctx, m.cancel = context.WithCancel(context.Background())
	m.running.Go(m.accept)
	return m, nil
}

// SetHello replaces what the node says of itself.
func (m *Mesh) SetHello(hello Hello) { m.hello.Store(&hello) }

// Start allows links. The hello must name a cluster by now.
func (m *Mesh) Start(handler Handler) {
	m.lock.Lock()
	defer m.lock.Unlock()
	m.handler = handler
	m.started.Store(true)
}

// Close ends every link. No call to the handler follows.
func (m *Mesh) Close() error {
	m.lock.Lock()
	m.cancel()
	m.lock.Unlock()
	_ = m.listener.Close()
	m.running.Wait()
	return nil
}

func (m *Mesh) accept() {
	slots := make(chan struct{}, maxGreetings)
	for m.ctx.Err() == nil {
		raw, err := m.listener.Accept()
		if err != nil {
			m.pause(acceptRetry)
			continue
		}
		slots <- struct{}{}
		m.running.Go(func() {
			c, err := m.meet(m.ctx, raw, "")
			if <-slots; err != nil {
				host, _, _ := net.SplitHostPort(raw.RemoteAddr().String())
				m.report(host, err)
			} else if !m.admit(c) {
				raw.Close()
			}
		})
	}
}

func (m *Mesh) pause(delay time.Duration) {
	select {
	case <-m.ctx.Done():
	case <-time.After(delay):
	}
}

// admit reports whether the connection has been taken over.
func (m *Mesh) admit(c *conn) bool {
	switch other := c.other; {
	case other.Purpose == toCall:
		select {
		case m.calls <- c:
			return true
		case <-m.ctx.Done():
		case <-time.After(helloPatience):
		}
	case other.Cluster != "" && m.hello.Load().Cluster != "":
		if p := m.peer(other.Name, other.Address, false); p != nil && other.Purpose == toLink {
			return p.offer(c)
		} else if p != nil {
			p.nudge()
		}
	}
	return false
}

// report logs why two nodes could not meet, unless one is merely not there.
func (m *Mesh) report(who string, err error) {
	_, network := errors.AsType[*net.OpError](err)
	if network || errors.Is(err, errUnformed) || errors.Is(err, io.EOF) || errors.Is(err, context.Canceled) {
		return
	}
	m.lock.Lock()
	defer m.lock.Unlock()
	if len(m.reported) > maxGreetings {
		clear(m.reported)
	}
	if key := who + err.Error(); time.Since(m.reported[key]) > reportEvery {
		m.reported[key] = time.Now()
		m.Logger.Error("a connection between nodes was refused", "peer", who, "error", err)
	}
}

func refused(err error) bool { return errors.Is(err, syscall.ECONNREFUSED) }

// Send copies data to a node, or drops it if the node is down. It never waits.
func (m *Mesh) Send(to mail.NodeID, kind byte, data []byte) {
	if l := m.linkTo(to); l != nil {
		l.send(kind, data)
	}
}

// Congested reports whether bulk for a node had better wait.
func (m *Mesh) Congested(to mail.NodeID) bool {
	l := m.linkTo(to)
	return l != nil && l.backlog.Load() > congestion
}

func (m *Mesh) linkTo(node mail.NodeID) *link {
	if p, known := m.peers.Load(node); known {
		return p.(*peer).link.Load()
	}
	return nil
}
