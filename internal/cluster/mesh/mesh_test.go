package mesh

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"strings"
	"testing"
	"time"

	"leveret.example/leveret/shard/mail"
)

const patience = time.Minute

// end is a mesh whose handler notes what it is told.
type end struct {
	*Mesh
	t      *testing.T
	events chan string
	frames chan []byte
}

func (e *end) Up(_ mail.NodeID, name string) { e.events <- "up " + name }
func (e *end) Down(mail.NodeID)              { e.events <- "down" }
func (e *end) Gone(mail.NodeID)              {}

func (e *end) Received(_ mail.NodeID, kind byte, data []byte) {
	e.frames <- append([]byte{kind}, data...)
}

func open(t *testing.T, hello Hello, options Options) *end {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	hello.Address, options.Logger = listener.Addr().String(), slog.New(slog.DiscardHandler)
	e := &end{t: t, events: make(chan string, 1000), frames: make(chan []byte, 1000)}
	if e.Mesh, err = Open(listener, hello, options); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = e.Close() })
	e.Start(e)
	return e
}

func (e *end) address() string { return e.listener.Addr().String() }

func next[T any](t *testing.T, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(patience):
		t.Fatal("nothing came")
	}
	return value
}

func (e *end) expect(event string) {
	e.t.Helper()
	if got := next(e.t, e.events); got != event {
		e.t.Fatalf("got %q, want %q", got, event)
	}
}

// linked has only b know the address of a, although it is a that must dial.
func linked(t *testing.T) (a, b *end) {
	a = open(t, Hello{Name: "a", Cluster: "c"}, Options{Silence: patience})
	b = open(t, Hello{Name: "b", Cluster: "c"}, Options{Silence: patience})
	b.SetPeers(map[string]string{"a": a.address()})
	a.expect("up b")
	b.expect("up a")
	return a, b
}

func TestFramesOfAnySizeArriveWholeAndInOrder(t *testing.T) {
	a, b := linked(t)
	sizes := []int{0, 1, 16 << 10, bufferSize - 5, bufferSize, keptBuffer + 1, 3}
	frame := func(i int) []byte { return bytes.Repeat([]byte{byte(i)}, 1+sizes[i]) }
	for i := range sizes {
		a.Send(mail.NodeIDOf("b"), byte(i), frame(i)[1:])
		b.Send(mail.NodeIDOf("a"), byte(i), frame(i)[1:])
	}
	for i := range sizes {
		if !bytes.Equal(next(t, a.frames), frame(i)) || !bytes.Equal(next(t, b.frames), frame(i)) {
			t.Fatalf("frame %d differs", i)
		}
	}
	_ = b.Close()
	a.expect("down")
}

func TestALinkBeatsAsOftenAsItsOtherEndNeeds(t *testing.T) {
	a := open(t, Hello{Name: "a", Cluster: "c"}, Options{Silence: 100 * time.Millisecond})
	b := open(t, Hello{Name: "b", Cluster: "c"}, Options{Silence: time.Hour})
	raw, err := net.Dial("tcp", b.address())
	if err != nil {
		t.Fatal(err)
	}
	defer raw.Close()
	c, err := a.meet(t.Context(), raw, toLink)
	if err != nil {
		t.Fatal(err)
	}
	_ = c.SetDeadline(time.Now().Add(patience))
	if beat, err := readFrame(c, 0); err != nil {
		t.Fatalf("got %v, %v", beat, err)
	}
}

func TestALinkEndsInSilence(t *testing.T) {
	near, far := net.Pipe()
	defer far.Close()
	s := &socket{Conn: near}
	s.carryLink(time.Millisecond)
	if _, err := s.Read(make([]byte, 1)); err == nil || !strings.Contains(err.Error(), "nothing came") {
		t.Fatal(err)
	}
}

func TestAStrangerIsRefusedWithTheCause(t *testing.T) {
	a := open(t, Hello{Name: "a", Cluster: "c"}, Options{Secret: "right", Silence: patience})
	for cause, stranger := range map[string]struct {
		Hello
		secret, expected string
	}{
		ErrSecret.Error():            {Hello{Name: "b", Cluster: "c"}, "wrong", "a"},
		"belongs to another cluster": {Hello{Name: "b", Cluster: "d"}, "right", "a"},
		"two nodes are named a":      {Hello{Name: "a", Cluster: "c"}, "right", "a"},
		"is a, not z":                {Hello{Name: "b", Cluster: "c"}, "right", "z"},
	} {
		e := open(t, stranger.Hello, Options{Secret: stranger.secret, Silence: patience})
		if _, err := e.Probe(t.Context(), stranger.expected, a.address()); !strings.Contains(fmt.Sprint(err), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}

func TestJunkOnThePortHarmsNoLink(t *testing.T) {
	a, b := linked(t)
	for _, junk := range []string{"AMQP\x00\x00\x09\x01", "GET / HTTP/1.0\r\n\r\n", "\x16\x03\x01\xff\xff"} {
		raw, err := net.Dial("tcp", a.address())
		if err != nil {
			t.Fatal(err)
		}
		_, _ = io.WriteString(raw, junk)
		answer, _ := io.ReadAll(raw)
		if raw.Close(); bytes.Contains(answer, []byte("Name")) {
			t.Fatalf("%q was answered with %q", junk, answer)
		}
	}
	b.Send(mail.NodeIDOf("a"), 0, nil)
	next(t, a.frames)
}

func TestACallIsAStreamOfItsOwn(t *testing.T) {
	a, b := linked(t)
	if _, err := a.Call(t.Context(), "z"); err == nil {
		t.Fatal("a node that is not there was called")
	}
	near, err := a.Call(t.Context(), "b")
	if err != nil {
		t.Fatal(err)
	}
	far, _ := b.Calls().Accept()
	defer far.Close()
	_, err = io.WriteString(near, "hello")
	if err = errors.Join(err, near.Close()); err != nil {
		t.Fatal(err)
	}
	if got, _ := io.ReadAll(far); string(got) != "hello" {
		t.Fatalf("got %q", got)
	}
}
