package node_test

import (
	"math"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"leveret.example/leveret/internal/alarm"
	"leveret.example/leveret/internal/node"
	"leveret.example/leveret/shard/store/disk"
)

// gauges read as extreme while their flag is set.
type gauges struct{ memoryLow, diskLow atomic.Bool }

func (g *gauges) UsedMemory() uint64 {
	if g.memoryLow.Load() {
		return math.MaxUint64
	}
	return 0
}

func (g *gauges) FreeDisk() (uint64, error) {
	if g.diskLow.Load() {
		return 0, nil
	}
	return alarm.DefaultWatermarks.FreeDiskBytes, nil // with no room to spare, checks are frequent
}

func (c *client) watchBlocking() (expect func(reason string)) {
	changes := c.conn.NotifyBlocked(make(chan amqp.Blocking, 64))
	return func(reason string) {
		c.t.Helper()
		if got := await(c.t, "connection.blocked or unblocked", changes); got != (amqp.Blocking{Active: reason != "", Reason: reason}) {
			c.t.Fatalf("got %+v, want the reason %q", got, reason)
		}
	}
}

func expectNoAnswer(t *testing.T, confirm *amqp.DeferredConfirmation) {
	t.Helper()
	select {
	case <-confirm.Done():
		t.Fatalf("publish %d was answered; acked: %t", confirm.DeliveryTag, confirm.Acked())
	case <-time.After(glance):
	}
}

func TestAnAlarmBlocksPublishersWhileConsumersDrain(t *testing.T) {
	t.Parallel()
	levels := new(gauges)
	b := start(t, node.Config{Gauges: levels})
	for reason, low := range map[string]*atomic.Bool{"low on memory": &levels.memoryLow, "low on disk": &levels.diskLow} {
		publisher, consumer := b.connect(), b.connect()
		expectBlocking := publisher.watchBlocking()
		publisher.declare("q", nil)
		publisher.publish("", "q", span(0, 200), small)

		low.Store(true)
		b.log.await(t, reason)
		consumer.receive("q", 200, 10, consumer.inOrder(span(0, 200), consumer.ack))
		publisher.send("", "q", small(200)) // the publish that blocks a connection may itself get through
		expectBlocking(reason)
		held := publisher.send("", "q", small(201))
		expectNoAnswer(t, held)

		low.Store(false)
		expectBlocking("")
		publisher.awaitAcks(held)
		consumer.drain("q", span(200, 202))
	}
}

func TestTheRealGaugesRaiseAlarms(t *testing.T) {
	t.Parallel()
	c := start(t, node.Config{Watermarks: alarm.Watermarks{MemoryBytes: 1 << 20, FreeDiskBytes: 1 << 60}}).connect()
	expectBlocking := c.watchBlocking()
	c.send("", "nowhere", small(0))
	expectBlocking("low on memory & disk")
}

// failingDisk is the real one, with writes or syncs that fail on demand.
type failingDisk struct {
	disk.Real
	full, syncsFail atomic.Bool
}

type failingFile struct {
	disk.File
	disk *failingDisk
}

func (d *failingDisk) wrap(file disk.File, err error) (disk.File, error) {
	if err != nil {
		return nil, err
	}
	return failingFile{file, d}, nil
}

func (d *failingDisk) Open(path string) (disk.File, error)   { return d.wrap(d.Real.Open(path)) }
func (d *failingDisk) Create(path string) (disk.File, error) { return d.wrap(d.Real.Create(path)) }

func (f failingFile) WriteAt(data []byte, offset int64) (int, error) {
	if f.disk.full.Load() {
		n, _ := f.File.WriteAt(data[:len(data)/2], offset)
		return n, syscall.ENOSPC
	}
	return f.File.WriteAt(data, offset)
}

func (f failingFile) Sync() error {
	if f.disk.syncsFail.Load() {
		return syscall.EIO
	}
	return f.File.Sync()
}

func TestAFailingDiskYieldsNoConfirmUntilItRecovers(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]func(*failingDisk) *atomic.Bool{
		"full":         func(d *failingDisk) *atomic.Bool { return &d.full },
		"failed syncs": func(d *failingDisk) *atomic.Bool { return &d.syncsFail },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			faulty := new(failingDisk)
			b := start(t, node.Config{Disk: faulty})
			t.Cleanup(func() { fault(faulty).Store(false) })
			publisher, consumer := b.connect(), b.connect()
			expectBlocking := publisher.watchBlocking()
			for _, queue := range []string{"drained", "q"} {
				publisher.declare(queue, nil)
				publisher.publish("", queue, span(0, 50), small)
			}

			fault(faulty).Store(true)
			first := publisher.send("", "q", small(50))
			b.log.await(t, "low on disk")
			consumer.drain("drained", span(0, 50))
			second := publisher.send("", "q", small(51))
			expectBlocking("low on disk")
			expectNoAnswer(t, first)
			expectNoAnswer(t, second)
			if _, err := consumer.QueueDeclare("new", true, false, false, false, nil); err == nil {
				t.Error("a durable queue was declared without a sync")
			}

			fault(faulty).Store(false)
			expectBlocking("")
			publisher.awaitAcks(first, second)
			publisher.declare("later", nil)
			c := b.restart()
			c.expectDepth("drained", 0)
			c.expectDepth("later", 0)
			c.drain("q", span(0, 52))
		})
	}
}

func TestADeleteWaitsForTheDiskAndHoldsUpNoOtherChannel(t *testing.T) {
	t.Parallel()
	faulty := new(failingDisk)
	b := start(t, node.Config{Disk: faulty})
	t.Cleanup(func() { faulty.syncsFail.Store(false) })
	c := b.connect()
	c.declare("doomed", nil)
	c.declare("other", nil)
	c.publish("", "other", span(0, 5), small)

	faulty.syncsFail.Store(true)
	deleting, deleted := c.Channel, make(chan error, 1)
	go func() {
		_, err := deleting.QueueDelete("doomed", false, false, false)
		deleted <- err
	}()
	b.log.await(t, "cannot write the catalog")
	c.openChannel()
	c.drain("other", span(0, 5))
	if len(deleted) > 0 {
		t.Fatalf("the delete was answered without a sync: %v", <-deleted)
	}

	faulty.syncsFail.Store(false)
	check(t, await(t, "the delete", deleted))
	b.restart().expectNoQueue("doomed")
}
