package admin_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"sync"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"leveret.example/leveret/internal/node"
	"leveret.example/leveret/shard/store/disk"
	"leveret.example/leveret/shard/store/disk/faulty"
)

const redrive = "POST /api/leveret/redrive/%2F/dead"

// kill makes dead letters in a queue that amq.topic reaches by its name.
func (c channel) kill(queue string, count int, message amqp.Publishing) {
	c.declare(queue, amqp.Table{"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "dead"})
	c.check(c.QueueBind(queue, queue, "amq.topic", false, nil))
	before := int(c.get("/api/queues/%2F/dead").number("messages"))
	c.publish("amq.topic", queue, count, message)
	last := c.receive(queue, count)[count-1]
	c.check(c.Cancel(last.ConsumerTag, false))
	c.check(last.Nack(true, false))
	c.await("/api/queues/%2F/dead", fmt.Sprint("messages=", before+count))
}

func TestRedriveReturnsEachToItsQueueAndLeavesTheRestInPlace(t *testing.T) {
	a := startParallel(t)
	c := a.connect()
	c.declare("dead", amqp.Table{"x-max-length-bytes": 1 << 20})
	c.kill("gone", 1, transient)
	c.kill("first", 3, transient)
	c.publish("", "dead", 1, amqp.Publishing{Headers: amqp.Table{"x-death": []any{amqp.Table{"queue": "first"}}}})
	c.kill("full", 2, transient)
	c.kill("second", 2, transient)
	c.declare("bystander", nil)
	c.check(c.QueueBind("bystander", "#", "amq.topic", false, nil))
	a.expect(204, "DELETE /api/queues/%2F/gone")
	a.expect(201, "PUT /api/policies/%2F/p", `{"pattern": "full", "definition": {"max-length": 1, "overflow": "reject-publish"}}`)

	a.expect(200, redrive, `{"count": 3}`).has("redriven=2", "skipped=1")
	a.expect(200, redrive).has("redriven=4", "skipped=3")
	a.get("/api/queues").has("*.name=[bystander dead first full second]", "*.messages=[0 3 3 1 2]")
	a.get("/api/leveret/browse/%2F/dead").has("messages.*.properties.headers.x-death.0.queue=[gone first full]", "messages.*.redelivered=[false false false]")
	a.get("/api/leveret/browse/%2F/first").has("messages.*.properties.message_id=[0 1 2]", "messages.0.exchange=amq.topic", "messages.0.routing_key=first")
}

func TestRedriveEndsThoughItsMessagesDieAgain(t *testing.T) {
	a := startParallel(t)
	c := a.connect()
	c.declare("dead", nil)
	c.declare("q", amqp.Table{"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "dead", "x-max-length": 0})
	const count = 20_000 // more than one page, and than stays in memory
	c.publish("", "q", count, amqp.Publishing{Body: make([]byte, 1000)})
	a.await("/api/queues/%2F/dead", "messages=20000")
	a.expect(200, redrive).has("redriven=20000", "skipped=0")
	a.await("/api/queues/%2F/dead", "messages=20000")
	a.get("/api/leveret/browse/%2F/dead?count=1").has("messages.0.properties.headers.x-death.0.count=2", "messages.0.properties.message_id=0")
}

func TestRedriveLosesNothingWhereverThePowerIsCut(t *testing.T) {
	t.Parallel()
	const count = 150 // several rounds of hand-offs
	cutMidway := false
	for operations, finished := 1, false; !finished; operations++ {
		t.Run(fmt.Sprint(operations), func(t *testing.T) {
			memory := faulty.New(rand.New(rand.NewPCG(uint64(operations), 0)))
			mains := &poweredDisk{disk: memory}
			a := start(t, node.Config{Disk: mains})
			c := a.connect()
			c.declare("dead", amqp.Table{"x-queue-type": "quorum"})
			c.kill("q", count, amqp.Publishing{Body: make([]byte, 16_000)})
			a.expect(204, "DELETE /api/queues/%2F/q/contents") // returns once all before it is synced
			mains.cutAfter(operations)
			a.expect(200, redrive)
			finished = mains.cutAfter(0)

			c = start(t, node.Config{Disk: &poweredDisk{disk: memory}}).connect()
			found, depths := map[string]bool{}, map[string]int{}
			for _, queue := range []string{"dead", "q"} {
				depths[queue] = int(c.get("/api/queues/%2F/" + queue).number("messages"))
				for _, d := range c.receive(queue, depths[queue]) {
					found[d.MessageId] = true
				}
			}
			if len(found) != count || finished && depths["q"] != count {
				t.Errorf("%d of %d messages are left: %v", len(found), count, depths)
			}
			cutMidway = cutMidway || 0 < depths["q"] && depths["q"] < count
		})
		finished = finished || t.Failed()
	}
	if !cutMidway {
		t.Error("no cut fell in the middle of the redrive")
	}
}

// poweredDisk loses power after some operations. From then on it accepts writes and keeps none,
// so that the broker that stands for a crashed one can stop.
type poweredDisk struct {
	lock sync.Mutex
	disk *faulty.Disk
	left int
	off  bool
}

// cutAfter cuts at once if operations is zero. It reports whether the power was still on.
func (d *poweredDisk) cutAfter(operations int) (wasOn bool) {
	d.lock.Lock()
	defer d.lock.Unlock()
	if d.left, wasOn = operations, !d.off; wasOn && operations == 0 {
		d.disk.CutPower()
		d.off = true
	}
	return wasOn
}

func (d *poweredDisk) do(operation func() error) error {
	d.lock.Lock()
	defer d.lock.Unlock()
	if d.off {
		return nil
	}
	err := operation()
	if d.left--; d.left == 0 {
		d.disk.CutPower()
		d.off = true
	}
	return err
}

func (d *poweredDisk) open(how func(string) (disk.File, error), path string) (disk.File, error) {
	f := &poweredFile{mains: d}
	return f, d.do(func() (err error) { f.file, err = how(path); return err })
}

func (d *poweredDisk) Open(path string) (disk.File, error)   { return d.open(d.disk.Open, path) }
func (d *poweredDisk) Create(path string) (disk.File, error) { return d.open(d.disk.Create, path) }

func (d *poweredDisk) Rename(from, to string) error {
	return d.do(func() error { return d.disk.Rename(from, to) })
}

func (d *poweredDisk) Remove(path string) error {
	return d.do(func() error { return d.disk.Remove(path) })
}

func (d *poweredDisk) SyncFolder(path string) error {
	return d.do(func() error { return d.disk.SyncFolder(path) })
}

func (d *poweredDisk) List(path string) (names []string, err error) {
	err = d.do(func() error { names, err = d.disk.List(path); return err })
	return names, err
}

type poweredFile struct {
	mains *poweredDisk
	file  disk.File
}

func (f *poweredFile) ReadAt(into []byte, offset int64) (n int, err error) {
	err = io.EOF
	_ = f.mains.do(func() error { n, err = f.file.ReadAt(into, offset); return nil })
	return n, err
}

func (f *poweredFile) WriteAt(data []byte, offset int64) (int, error) {
	return len(data), f.mains.do(func() error { _, err := f.file.WriteAt(data, offset); return err })
}

func (f *poweredFile) Size() (size int64, err error) {
	err = f.mains.do(func() error { size, err = f.file.Size(); return err })
	return size, err
}

func (f *poweredFile) Truncate(size int64) error {
	return f.mains.do(func() error { return f.file.Truncate(size) })
}

func (f *poweredFile) Sync() error                 { return f.mains.do(func() error { return f.file.Sync() }) }
func (f *poweredFile) Close() error                { return f.mains.do(func() error { return f.file.Close() }) }
func (f *poweredFile) StartWriteBack(int64, int64) {}
