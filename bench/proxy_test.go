package bench_test

import (
	"bufio"
	"crypto/tls"
	"io"
	"net"
	"sync"
	"testing"

	"leveret.example/leveret/frame"
)

// tamper returns what to pass on in place of the frames of a message. n counts from one.
type tamper func(n int, message []byte) []byte

// proxy stands between the bench and the broker, and mishandles the messages of one direction.
type proxy struct {
	listener net.Listener
	running  sync.WaitGroup

	mu       sync.Mutex
	upstream string
	sockets  []net.Conn

	tampering sync.Mutex
	method    frame.MethodID
	tamper    tamper
	count     int
}

// startProxy tampers with the messages that the method carries. It speaks TLS if secure is set.
func startProxy(t *testing.T, upstream string, secure *tls.Config, method frame.MethodID, tamper tamper) *proxy {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	if secure != nil {
		listener = tls.NewListener(listener, secure)
	}
	p := &proxy{listener: listener, upstream: upstream, method: method, tamper: tamper}
	p.running.Go(p.accept)
	t.Cleanup(func() {
		p.stop()
		p.running.Wait()
	})
	return p
}

func (p *proxy) address() string { return p.listener.Addr().String() }

func (p *proxy) redirect(upstream string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.upstream = upstream
}

// stop refuses new connections and breaks the present ones.
func (p *proxy) stop() {
	p.listener.Close()
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, socket := range p.sockets {
		socket.Close()
	}
}

func (p *proxy) accept() {
	for {
		client, err := p.listener.Accept()
		if err != nil {
			return
		}
		p.mu.Lock()
		if broker, err := net.Dial("tcp", p.upstream); err != nil {
			client.Close()
		} else {
			p.sockets = append(p.sockets, client, broker)
			p.running.Go(func() { p.forward(broker, client, int64(len(frame.ProtocolHeader))) })
			p.running.Go(func() { p.forward(client, broker, 0) })
		}
		p.mu.Unlock()
	}
}

func (p *proxy) forward(to, from net.Conn, preamble int64) {
	defer to.Close()
	input := bufio.NewReader(from)
	_, err := io.CopyN(to, input, preamble)
	for err == nil {
		var unit []byte
		if unit, err = p.next(input); err == nil {
			_, err = to.Write(unit)
		}
	}
}

// next returns one frame, or what the tamper makes of a whole message.
func (p *proxy) next(input *bufio.Reader) ([]byte, error) {
	unit, first, err := appendFrame(nil, input)
	if id, _ := frame.SplitMethod(first.Payload); err != nil || p.tamper == nil || first.Type != frame.TypeMethod || id != p.method {
		return unit, err
	}
	unit, part, err := appendFrame(unit, input)
	var header frame.ContentHeader
	if err == nil {
		err = header.Decode(part.Payload)
	}
	for left := int(header.BodySize); left > 0 && err == nil; left -= len(part.Payload) {
		unit, part, err = appendFrame(unit, input)
	}
	if err != nil {
		return nil, err
	}
	p.tampering.Lock()
	defer p.tampering.Unlock()
	p.count++
	return p.tamper(p.count, unit), nil
}

func appendFrame(dst []byte, input *bufio.Reader) ([]byte, frame.Frame, error) {
	header, err := input.Peek(frame.HeaderSize)
	if err != nil {
		return nil, frame.Frame{}, err
	}
	_, _, size := frame.Peek(header)
	whole := make([]byte, size+frame.Overhead)
	if _, err := io.ReadFull(input, whole); err != nil {
		return nil, frame.Frame{}, err
	}
	f, _, err := frame.Next(whole, size)
	return append(dst, whole...), f, err
}

// only applies a change to one message.
func only(target int, change func(message []byte) []byte) tamper {
	return func(n int, message []byte) []byte {
		if n == target {
			return change(message)
		}
		return message
	}
}
