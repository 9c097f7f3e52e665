package mesh

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"time"
)

const (
	// protocol rises when nodes of two releases could misread each other.
	protocol      = 1
	helloPatience = 5 * time.Second
	maxHelloSize  = 64 << 10
)

type purpose string

const (
	toProbe purpose = "probe" // only to swap hellos
	toLink  purpose = "link"
	toCall  purpose = "call"
)

// Hello is what a node says of itself.
type Hello struct {
	Name, Address string
	Cluster       string         // empty until it belongs to one
	HasData       bool           // from its time as a single node
	Peers         []string       // the names that it was started with
	Seen          map[string]Run `json:",omitempty"` // the latest of each other node, by name
}

// Run numbers the times that a node has served from one life of its data.
type Run struct{ Life, Number uint64 }

type greeting struct {
	Protocol int
	Purpose  purpose
	Silence  time.Duration
	Started  bool // it takes links and calls
	Hello
}

// errUnformed passes by itself, so it is not reported.
var errUnformed = errors.New("one of the two has yet to join a cluster")

// check is the same on both ends, so each can name the cause.
func (g *greeting) check(own greeting) error {
	switch {
	case g.Protocol != protocol:
		return fmt.Errorf("node %s speaks version %d of the cluster protocol, and this node version %d", g.Name, g.Protocol, protocol)
	case g.Name == own.Name:
		return fmt.Errorf("two nodes are named %s", own.Name)
	case g.Cluster != "" && own.Cluster != "" && g.Cluster != own.Cluster:
		return fmt.Errorf("node %s belongs to another cluster: %s, not %s", g.Name, g.Cluster, own.Cluster)
	case max(own.Purpose, g.Purpose) != toProbe && (!g.Started || !own.Started):
		return errUnformed
	}
	return nil
}

// conn is a connection whose two ends have met.
type conn struct {
	*tls.Conn
	socket *socket
	other  greeting
}

// meet secures a connection and swaps greetings. A purpose is given by the end that dialled.
func (m *Mesh) meet(ctx context.Context, raw net.Conn, why purpose) (_ *conn, err error) {
	ctx, cancel := context.WithTimeout(ctx, helloPatience)
	defer cancel()
	stop := context.AfterFunc(ctx, func() { raw.Close() })
	c, started := &conn{socket: &socket{Conn: raw}}, m.started.Load()
	own := greeting{protocol, why, m.Silence, started, *m.hello.Load()}
	if c.Conn = tls.Server(c.socket, m.tls); why != "" {
		c.Conn = tls.Client(c.socket, m.tls)
	}
	if err = c.swap(own); !stop() {
		err = fmt.Errorf("no greeting came: %w", ctx.Err())
	}
	if err == nil {
		err = c.other.check(own)
	}
	if err == nil && m.Vet != nil {
		err = m.Vet(c.other.Hello)
	}
	if err != nil {
		raw.Close()
		return nil, explain(err)
	}
	return c, nil
}

func (c *conn) swap(own greeting) error {
	if _, err := c.Write(own.frame()); err != nil {
		return err
	}
	return c.other.read(c)
}

func (g greeting) frame() []byte {
	encoded, _ := json.Marshal(g) // it has only strings and numbers
	return append(binary.LittleEndian.AppendUint32(nil, uint32(len(encoded))), encoded...)
}

func (g *greeting) read(from io.Reader) error {
	encoded, err := readFrame(from, maxHelloSize)
	if err != nil {
		return err
	}
	return json.Unmarshal(encoded, g)
}

// readFrame reads a length, and then as many bytes.
func readFrame(r io.Reader, limit uint32) ([]byte, error) {
	var head [4]byte
	if _, err := io.ReadFull(r, head[:]); err != nil {
		return nil, err
	}
	size := binary.LittleEndian.Uint32(head[:])
	if size > limit {
		return nil, fmt.Errorf("a frame of %d bytes is over the limit of %d", size, limit)
	}
	frame := make([]byte, size)
	_, err := io.ReadFull(r, frame)
	return frame, err
}

func (m *Mesh) dial(ctx context.Context, name, address string, why purpose) (*conn, error) {
	raw, err := (&net.Dialer{Timeout: m.Silence}).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	c, err := m.meet(ctx, raw, why)
	if err == nil && c.other.Name != name {
		raw.Close()
		return nil, fmt.Errorf("the node at %s is %s, not %s", address, c.other.Name, name)
	}
	return c, err
}

// Probe asks a node for its hello. A refusal is also logged.
func (m *Mesh) Probe(ctx context.Context, name, address string) (Hello, error) {
	c, err := m.dial(ctx, name, address, toProbe)
	if err != nil {
		m.report(name, err)
		return Hello{}, err
	}
	return c.other.Hello, c.socket.Close()
}
