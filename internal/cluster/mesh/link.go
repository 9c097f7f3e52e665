package mesh

import (
	"encoding/binary"
	"errors"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// maxFrameSize is above the largest message with all that is sent beside it.
	maxFrameSize = 1 << 30
	// maxUnsent ends a link whose other end has stopped reading. Credit keeps a sound one far below.
	maxUnsent  = 1 << 30
	congestion = 32 << 20
	keptBuffer = 4 << 20
	// beatsPerSilence is how many empty frames an idle link carries in the time after which its other end gives up.
	beatsPerSilence = 4
	leastBeat       = 10 * time.Millisecond
)

var errBehind = errors.New("the node has stopped reading")

// link carries frames both ways between two nodes.
type link struct {
	*conn
	lock    sync.Mutex
	unsent  []byte
	backlog atomic.Int64 // its length
	wake    chan struct{}
	broken  chan struct{}
	cause   error
	once    sync.Once
}

func newLink(c *conn, silence time.Duration) *link {
	c.socket.carryLink(silence)
	return &link{conn: c, wake: make(chan struct{}, 1), broken: make(chan struct{})}
}

func (l *link) fail(cause error) {
	l.once.Do(func() {
		l.cause = cause
		close(l.broken)
		l.socket.Close()
	})
}

func (l *link) send(kind byte, data []byte) {
	l.lock.Lock()
	defer l.lock.Unlock()
	if len(l.unsent) > maxUnsent {
		l.fail(errBehind)
		return
	}
	l.unsent = append(append(binary.LittleEndian.AppendUint32(l.unsent, uint32(1+len(data))), kind), data...)
	l.backlog.Store(int64(len(l.unsent)))
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

// write sends whatever has gathered since its last write.
func (l *link) write() {
	beats := time.NewTicker(max(l.other.Silence/beatsPerSilence, leastBeat))
	defer beats.Stop()
	var batch []byte
	for {
		select {
		case <-l.broken:
			return
		case <-l.wake:
			batch = l.swap(batch)
		case <-beats.C:
			if cap(batch) > keptBuffer {
				batch = nil
			}
			batch = binary.LittleEndian.AppendUint32(l.swap(batch), 0)
		}
		_, err := l.Write(batch)
		if err = errors.Join(err, l.socket.flush()); err != nil {
			l.fail(err)
		}
	}
}

func (l *link) swap(spare []byte) (unsent []byte) {
	l.lock.Lock()
	defer l.lock.Unlock()
	unsent, l.unsent = l.unsent, spare[:0]
	l.backlog.Store(0)
	return unsent
}

// read returns once the link has failed.
func (l *link) read(take func(kind byte, data []byte)) {
	for {
		frame, err := readFrame(l, maxFrameSize)
		if err != nil {
			l.fail(err)
			return
		}
		if len(frame) > 0 {
			take(frame[0], frame[1:])
		}
	}
}
