package netpoll

import (
	"bytes"
	"errors"
	"io"
	"os"
	"slices"
	"testing"
	"time"
)

func TestLentBytesAreHeldUntilWritten(t *testing.T) {
	onEachTransport(t, func(t *testing.T, r *rig) {
		client, p := r.connect(collect)
		lent := randomBytes(1, 4<<20)
		want := bytes.Join([][]byte{[]byte("head"), lent, []byte("tail")}, nil)
		released := make(chan struct{}, 2)
		r.do(func() {
			p.Output().SetString("head")
			p.Lend(lent, releaser(func() {
				clear(lent)
				released <- struct{}{}
			}))
			_, _ = p.Output().WriteString("tail")
			p.Flush()
			if p.Unsent() == 0 || len(released) > 0 {
				t.Errorf("with nothing read, %d bytes are unsent after %d releases", p.Unsent(), len(released))
			}
			p.Shutdown()
		})
		got, err := io.ReadAll(client)
		if err != nil || !bytes.Equal(got, want) || len(released) != 1 {
			t.Fatalf("read %d of %d bytes after %d releases: %v", len(got), len(want), len(released), err)
		}
	})
}

func TestLoansAreReleasedWhenThePeerVanishes(t *testing.T) {
	onEachTransport(t, func(t *testing.T, r *rig) {
		client, p := r.connect(collect)
		released := make(chan struct{}, 2)
		owner := releaser(func() { released <- struct{}{} })
		r.do(func() {
			p.Pause() // so that only writing can find out
			p.Lend(make([]byte, 8<<20), owner)
			p.Flush()
		})
		check(t, client.Close())
		if await(t, p.closed) == nil {
			t.Error("closed without a cause")
		}
		await(t, released)
		r.do(func() { p.Lend([]byte("late"), owner) })
		await(t, released)
	})
}

func TestPauseHoldsBackThePeerAndResumeLosesNothing(t *testing.T) {
	onEachTransport(t, func(t *testing.T, r *rig) {
		client, p := r.connect(collect)
		r.do(p.Pause)
		want := randomBytes(2, 32<<20) // more than the kernel buffers
		done := make(chan error, 1)
		go func() {
			_, err := client.Write(want)
			done <- errors.Join(err, client.CloseWrite())
		}()
		select {
		case err := <-done:
			t.Fatalf("a paused connection took it all: %v", err)
		case <-time.After(100 * time.Millisecond):
		}
		r.do(func() {
			if p.BytesRead != 0 {
				t.Errorf("read %d bytes while paused", p.BytesRead)
			}
			p.Resume()
		})
		check(t, await(t, done))
		if cause := await(t, p.closed); !errors.Is(cause, io.EOF) || !bytes.Equal(p.got, want) {
			t.Fatalf("got %d of %d bytes, then %v", len(p.got), len(want), cause)
		}
	})
}

func TestInputBeforeAHalfCloseOutlastsPauses(t *testing.T) {
	onEachTransport(t, func(t *testing.T, r *rig) {
		client := r.secure(r.dialTCP())
		send(t, client, []byte("last words"))
		check(t, client.CloseWrite())
		p := r.adopt(func(p *peer, input []byte) int {
			p.Pause()
			r.loop.Do(p.Resume)
			return collect(p, input[:1])
		})
		if cause := await(t, p.closed); !errors.Is(cause, io.EOF) || string(p.got) != "last words" {
			t.Fatalf("got %q, then %v", p.got, cause)
		}
	})
}

func TestShutdownDiscardsInputUntilThePeerCloses(t *testing.T) {
	onEachTransport(t, func(t *testing.T, r *rig) {
		client, p := r.connect(collect)
		r.do(func() {
			p.Output().SetString("goodbye")
			p.Shutdown()
		})
		send(t, client, make([]byte, 8<<20))
		if got, err := io.ReadAll(client); err != nil || string(got) != "goodbye" || len(p.closed) > 0 {
			t.Fatalf("read %q: %v", got, err)
		}
		check(t, client.Close())
		if cause := await(t, p.closed); !errors.Is(cause, io.EOF) || len(p.got) > 0 {
			t.Fatalf("the handler got %d bytes, then %v", len(p.got), cause)
		}
	})
}

func TestCloseSendsWhatFitsAndReportsItsCause(t *testing.T) {
	onEachTransport(t, func(t *testing.T, r *rig) {
		client, p := r.connect(collect)
		r.do(func() {
			p.Output().SetString("goodbye")
			p.Close(os.ErrDeadlineExceeded)
			p.Close(io.EOF)
		})
		got, err := io.ReadAll(client)
		if cause := await(t, p.closed); err != nil || string(got) != "goodbye" || !errors.Is(cause, os.ErrDeadlineExceeded) {
			t.Fatalf("read %q (%v), and the cause was %v", got, err, cause)
		}
	})
}

func TestUnconsumedInputIsBounded(t *testing.T) {
	onEachTransport(t, func(t *testing.T, r *rig) {
		client, p := r.connect(func(*peer, []byte) int { return 0 })
		_, _ = client.Write(make([]byte, 4*MaxUnconsumed)) // it may be cut off
		if cause := await(t, p.closed); !errors.Is(cause, errInputOverflow) {
			t.Fatal(cause)
		}
	})
}

func TestPairIsLoopbackAndCarriesBytes(t *testing.T) {
	r := newRig(t, 0, Acceptor{})
	socket, client, err := Pair()
	check(t, err)
	defer client.Close()
	r.accepted <- socket
	if p := r.adopt(echo); !p.Remote.Addr().IsLoopback() {
		t.Errorf("the peer is %v", p.Remote)
	}
	expectEcho(t, client)
}

func expectEcho(t *testing.T, client io.ReadWriter) {
	t.Helper()
	_, err := client.Write([]byte("hello"))
	check(t, err)
	expectHello(t, client)
}

func expectHello(t *testing.T, client io.Reader) {
	t.Helper()
	got := make([]byte, len("hello"))
	if _, err := io.ReadFull(client, got); err != nil || string(got) != "hello" {
		t.Fatalf("read %q: %v", got, err)
	}
}

func TestTimersFireOnceAndNeverForAnOldDeadline(t *testing.T) {
	r := newRig(t, 0, Acceptor{})
	fired := make(chan string, 8)
	timer := func(name string) *Timer { return r.loop.NewTimer(func() { fired <- name }) }
	began := time.Now()
	r.do(func() {
		stopped, postponed, hastened := timer("stopped"), timer("postponed"), timer("hastened")
		stopped.Reset(0)
		postponed.Reset(0)
		hastened.Reset(time.Hour)
		for queued := 0; queued < 2; { // until both have expired behind this task
			r.loop.taskLock.Lock()
			queued = len(r.loop.tasks)
			r.loop.taskLock.Unlock()
		}
		stopped.Stop()
		postponed.Reset(time.Hour)
		hastened.Reset(20 * time.Millisecond)
	})
	if name := await(t, fired); name != "hastened" || time.Since(began) < 20*time.Millisecond {
		t.Fatalf("the %s timer fired after %v", name, time.Since(began))
	}
	if r.passTurns(); len(fired) > 0 {
		t.Fatalf("the %s timer fired too", <-fired)
	}
}

func TestBulkConnectionsTakeTurnsBehindTheRest(t *testing.T) {
	r := newRig(t, 0, Acceptor{})
	const bulkCount, size = 40, 16 << 10
	var order []*peer
	everyoneRead := make(chan struct{})
	note := func(p *peer, input []byte) int {
		if order = append(order, p); len(order) == bulkCount+2 {
			close(everyoneRead)
		}
		return len(input)
	}
	var bulk []*peer
	for range bulkCount {
		client, p := r.connect(note)
		r.do(p.Pause)
		send(t, client, make([]byte, size))
		bulk = append(bulk, p)
	}
	// It takes a byte a turn, and so marks where the turns begin.
	client, quiet := r.connect(func(p *peer, input []byte) int {
		p.Yield()
		return note(p, input[:1])
	})
	r.do(quiet.Pause)
	send(t, client, []byte("12"))
	for _, p := range bulk {
		r.awaitInput(p, size)
	}
	r.awaitInput(quiet, 2)

	r.do(func() {
		for _, p := range bulk {
			p.SetBulk(true)
			p.Resume()
		}
		quiet.Resume()
	})
	await(t, everyoneRead)
	const perTurn = readSize / size
	if want := slices.Concat([]*peer{quiet}, bulk[:perTurn], []*peer{quiet}, bulk[perTurn:]); !slices.Equal(order, want) {
		t.Errorf("read in the order %v, want %v", order, want)
	}
}
