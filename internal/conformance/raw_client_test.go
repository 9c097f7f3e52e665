package conformance

import (
	"bufio"
	"errors"
	"io"
	"net"
	"strconv"
	"syscall"
	"testing"
	"time"
)

// rawClient sends what a library will not, and sees frames in the order in which they came.
type rawClient struct {
	t      *testing.T
	socket *net.TCPConn
	input  *bufio.Reader
}

type tuning struct {
	channelMax       uint16
	frameMax         uint32
	heartbeatSeconds uint16
}

const handshakeTimeout = 10 * time.Second

var defaultTuning = tuning{channelMax: defaultChannelMax, frameMax: defaultFrameMax}

func dialRaw(t *testing.T) *rawClient {
	t.Helper()
	uri := brokerURI(t)
	socket, err := net.DialTimeout("tcp", net.JoinHostPort(uri.Host, strconv.Itoa(uri.Port)), patience)
	must(t, err)
	t.Cleanup(func() { _ = socket.Close() })
	return &rawClient{t, socket.(*net.TCPConn), bufio.NewReader(socket)}
}

// connectRaw returns a connection with channel 1 open.
func connectRaw(t *testing.T, capabilities ...string) *rawClient {
	t.Helper()
	return connectRawTuned(t, defaultTuning, capabilities...)
}

func connectRawTuned(t *testing.T, limits tuning, capabilities ...string) *rawClient {
	t.Helper()
	r := dialRaw(t)
	r.logIn(capabilities...)
	r.sendTuneOK(limits)
	r.sendOpen("/")
	r.expect(0, connectionOpenOK)
	r.openChannel(1)
	return r
}

func (r *rawClient) greet() *decoder {
	r.t.Helper()
	r.write([]byte(protocolHeader))
	return r.expect(0, connectionStart)
}

func plainResponse(user, password string) longString {
	return longString("\x00" + user + "\x00" + password)
}

func (r *rawClient) sendStartOK(mechanism string, response longString, capabilities ...string) {
	r.t.Helper()
	var enabled []any
	for _, name := range capabilities {
		enabled = append(enabled, entry(name, 't', true))
	}
	r.send(0, connectionStartOK, table(entry("capabilities", 'F', table(enabled...))), mechanism, response, "en_US")
}

// logIn returns the limits that the broker proposes.
func (r *rawClient) logIn(capabilities ...string) tuning {
	r.t.Helper()
	uri := brokerURI(r.t)
	r.greet()
	r.sendStartOK("PLAIN", plainResponse(uri.Username, uri.Password), capabilities...)
	tune := r.expect(0, connectionTune)
	return tuning{tune.short(), tune.long(), tune.short()}
}

func (r *rawClient) sendTuneOK(limits tuning) {
	r.t.Helper()
	r.send(0, connectionTuneOK, limits.channelMax, limits.frameMax, limits.heartbeatSeconds)
}

func (r *rawClient) sendOpen(vhost string) {
	r.t.Helper()
	r.send(0, connectionOpen, vhost, "", noFlags)
}

func (r *rawClient) openChannel(channel uint16) {
	r.t.Helper()
	r.send(channel, channelOpen, "")
	r.expect(channel, channelOpenOK)
}

func (r *rawClient) sendClose(channel uint16, closeMethod methodID) {
	r.t.Helper()
	r.send(channel, closeMethod, uint16(200), "done", noMethod)
}

// consume starts an acknowledging consumer on channel 1.
func (r *rawClient) consume(queue, tag string) {
	r.t.Helper()
	r.send(1, basicConsume, ticket, queue, tag, noFlags, emptyTable)
	assertEqual(r.t, "consumer tag", r.expect(1, basicConsumeOK).shortString(), tag)
}

// roundTrip proves that the channel works and that nothing else was on its way.
func (r *rawClient) roundTrip(channel uint16) {
	r.t.Helper()
	r.send(channel, basicQos, uint32(0), uint16(0), noFlags)
	r.expect(channel, basicQosOK)
}

// vanish resets the socket, as a crashed client does.
func (r *rawClient) vanish() {
	r.t.Helper()
	must(r.t, r.socket.SetLinger(0))
	must(r.t, r.socket.Close())
}

func (r *rawClient) write(chunks ...[]byte) {
	r.t.Helper()
	must(r.t, r.socket.SetWriteDeadline(time.Now().Add(patience)))
	buffers := net.Buffers(append([][]byte(nil), chunks...))
	_, err := buffers.WriteTo(r.socket)
	must(r.t, err)
}

func (r *rawClient) send(channel uint16, id methodID, fields ...any) {
	r.t.Helper()
	r.write(methodFrame(channel, id, fields...))
}

// nextOrDisconnect reports false when the broker has closed the socket.
func (r *rawClient) nextOrDisconnect() (wireFrame, bool) {
	r.t.Helper()
	must(r.t, r.socket.SetReadDeadline(time.Now().Add(patience)))
	frame, err := readFrame(r.input)
	if errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) {
		return wireFrame{}, false
	}
	must(r.t, err)
	return frame, true
}

func (r *rawClient) next() wireFrame {
	r.t.Helper()
	frame, connected := r.nextOrDisconnect()
	if !connected {
		r.t.Fatal("the broker closed the socket")
	}
	return frame
}

func (r *rawClient) expect(channel uint16, id methodID) *decoder {
	r.t.Helper()
	frame := r.next()
	if frame.channel != channel || frame.method() != id {
		r.t.Fatalf("got %v\nwant method %v on channel %d", frame, id, channel)
	}
	return frame.fields()
}

type content struct {
	properties, body []byte
	bodyFrameSizes   []int
}

func (r *rawClient) expectContent() content {
	r.t.Helper()
	header := r.next()
	assertEqual(r.t, "frame type", header.kind, kindHeader)
	fields := header.fields()
	size := int(fields.longLong())
	received := content{properties: fields.rest}
	for len(received.body) < size {
		frame := r.next()
		assertEqual(r.t, "frame type", frame.kind, kindBody)
		received.body = append(received.body, frame.payload...)
		received.bodyFrameSizes = append(received.bodyFrameSizes, len(frame.payload)+frameOverhead)
	}
	return received
}

func (r *rawClient) get(queue string) content {
	r.t.Helper()
	const noAck = uint8(1)
	r.send(1, basicGet, ticket, queue, noAck)
	r.expect(1, basicGetOK)
	return r.expectContent()
}

func (r *rawClient) expectRefusal(want refusal) {
	r.t.Helper()
	frame := r.next()
	got, isRefusal := frame.refusal()
	if !isRefusal {
		r.t.Fatalf("got %v\nwant %v", frame, want)
	}
	assertRefusal(r.t, got, want)
}

func (r *rawClient) expectDisconnect() {
	r.t.Helper()
	if frame, connected := r.nextOrDisconnect(); connected {
		r.t.Fatalf("got %v\nwant the socket closed", frame)
	}
}

// expectEnd accepts a closed socket or any connection.close. It is for input that RabbitMQ
// answers by crashing or by hanging up, where Leveret is free to give a reason.
func (r *rawClient) expectEnd() {
	r.t.Helper()
	start := time.Now()
	if frame, connected := r.nextOrDisconnect(); connected && frame.method() != connectionClose {
		r.t.Fatalf("got %v\nwant the connection ended", frame)
	}
	if waited := time.Since(start); waited > handshakeTimeout-time.Second {
		r.t.Fatalf("ended after %v: by a timeout, not by the input", waited)
	}
}
