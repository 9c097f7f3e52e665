package store

import (
	"errors"
	"syscall"
	"testing"

	"leveret.example/leveret/shard/ids"
	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/message"
)

// emptySize is the most that an idle, empty store of smallLimits takes: two checkpoint files and
// the end of the log.
const emptySize = 40 << 10

func TestSpaceComesBackAroundOneOldMessage(t *testing.T) {
	r := newRig(t, smallLimits)
	r.publish(1, 0, 10_000, 100)
	full := r.disk.Used()
	for first := uint64(1); first < 10_000; first += 100 {
		r.acknowledge(1, first, first+100)
	}
	if busy := r.disk.Used(); busy > full/5 {
		t.Errorf("%d of %d bytes are still used before any rest", busy, full)
	}
	if r.idle(); r.disk.Used() > emptySize {
		t.Errorf("%d bytes for one message", r.disk.Used())
	}
	if r.step() {
		t.Error("a tidy store still finds work")
	}
	r.mustRead(1, 0, 1)
}

func TestSlowQueuePinsNoFilesWhileBusy(t *testing.T) {
	r := newRig(t, smallLimits)
	for i := range uint64(500) {
		r.submit(2, i, i+1)
		r.publish(1, 50*i, 50*i+50, 50)
		r.acknowledge(1, 50*i, 50*i+50)
	}
	if used, written := r.disk.Used(), r.disk.Written; used > written/10 {
		t.Errorf("%d bytes are used after writing %d", used, written)
	}
	r.mustRead(2, 0, 500)
}

func TestBacklogIsWrittenOnce(t *testing.T) {
	r := newRig(t, defaultLimits)
	r.bodySize = 1 << 10
	const count = 40_000
	r.publish(1, 0, count, 500)
	r.idle()
	if payload := int64(count * r.bodySize); r.disk.Written > payload*11/10 {
		t.Errorf("wrote %d bytes for %d", r.disk.Written, payload)
	}
	if served, fetches := r.read(1, 0, count); served != count || fetches > count/250 {
		t.Errorf("%d messages in %d fetches", served, fetches)
	}
}

func TestSteadyFlowRecyclesFiles(t *testing.T) {
	r := newRig(t, smallLimits)
	files := map[*byte]bool{}
	for first := uint64(0); first < 20_000; first += 50 {
		r.publish(1, first, first+50, 50)
		r.acknowledge(1, first, first+50)
		if s := r.files.active; s != nil && s.size >= smallLimits.fileSize {
			files[&r.disk.Contents(s.name.String())[0]] = true
		}
	}
	if uses := int(r.files.generation); len(files) == 0 || len(files) > uses/4 {
		t.Errorf("%d files served %d uses", len(files), uses)
	}
}

func TestScatteredAppendsKeepTheIndexSmall(t *testing.T) {
	sizes := smallLimits
	sizes.spans, sizes.extentSize, sizes.fileSize = 1000, 64<<10, 1<<20
	r := newRig(t, sizes)
	const queues, depth = 200, 300
	most := 0
	for id := range uint64(depth) {
		for queue := range mail.QueueID(queues) {
			r.submit(queue, id, id+1)
		}
		for r.step() && len(r.appends) > 0 {
			most = max(most, r.index.spans)
		}
	}
	if most > queues*depth/20 {
		t.Errorf("%d extents for %d messages", most, queues*depth)
	}
	r.idle()
	checkIndex(&r.index)
	if served, fetches := r.read(7, 0, depth); served != depth || fetches > 3 {
		t.Errorf("%d messages in %d fetches", served, fetches)
	}
}

func TestAlternatingDurabilityKeepsTheIndexSmall(t *testing.T) {
	r := newRig(t, defaultLimits)
	const count = 20_000
	w := message.Writer{Pool: &r.pool}
	for first := uint64(0); first < count; first += 1000 {
		l := mail.New(mail.Append, 1)
		for id := first; id < first+1000; id++ {
			addMessage(l, &w, id, id%2 == 0, r.bodyOf(1, id))
		}
		r.accept(l)
		r.settle()
	}
	if served, fetches := r.read(1, 0, count); served != count || fetches > 50 || r.index.spans > 50 {
		t.Errorf("%d messages in %d fetches from %d extents", served, fetches, r.index.spans)
	}
	r.stop()
	if r.open(); r.recovered[0].Live.Len() != count/2 {
		t.Errorf("%d messages after a restart", r.recovered[0].Live.Len())
	}
}

func TestCompressionIsUsedWhereItPays(t *testing.T) {
	halfRandom := func(id uint64) []byte { return append(body(2*id, 500), make([]byte, 500)...) }
	for name, c := range map[string]struct {
		content     func(id uint64) []byte
		consumed    bool
		least, most int64 // percent
	}{
		"zeros that flow":           {func(uint64) []byte { return make([]byte, 1000) }, true, 0, 10},
		"half random, flowing":      {halfRandom, true, 90, 110},
		"half random, in a backlog": {halfRandom, false, 50, 70},
	} {
		r := newRig(t, defaultLimits)
		const count = 15_000
		w, before := message.Writer{Pool: &r.pool}, r.disk.Written
		for first := uint64(0); first < count; first += 500 {
			l := mail.New(mail.Append, 1)
			for id := first; id < first+500; id++ {
				addMessage(l, &w, id, true, c.content(id))
			}
			r.accept(l)
			if r.settle(); c.consumed {
				r.acknowledge(1, first, first+500)
			}
		}
		if percent := (r.disk.Written - before) * 100 / (count * 1000); percent < c.least || percent > c.most {
			t.Errorf("%s: wrote %d%% of the bodies' size", name, percent)
		}
	}
}

// fill publishes to queue 1, and a little to queue 2 if asked, until the disk is full.
func (r *rig) fill(scatter bool) (rounds uint64) {
	r.disk.Capacity = 1 << 20
	for ; r.stalled == nil; rounds++ {
		if scatter {
			r.submit(2, rounds, rounds+1)
		}
		r.publish(1, 20*rounds, 20*rounds+20, 20)
	}
	if !errors.Is(r.stalled, syscall.ENOSPC) {
		r.Fatalf("stalled by %v", r.stalled)
	}
	return rounds
}

func TestConsumersDrainAFullDisk(t *testing.T) {
	for name, scatter := range map[string]bool{"alone": false, "around a queue that is in every file": true} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, smallLimits)
			rounds := r.fill(scatter)
			r.submit(3, 0, 100)
			confirmed := r.confirmed
			r.disk.Capacity = 1 // others take whatever is freed, for now
			r.retry()
			r.disk.Capacity = r.disk.Used()
			if r.retry(); r.stalled == nil || r.confirmed != confirmed {
				t.Fatal("a full disk yielded a confirm")
			}
			r.mustRead(1, 0, 20*rounds)
			r.mustRead(3, 0, 100)
			r.acknowledge(1, 0, 20*rounds)
			for tries := 0; r.stalled != nil || len(r.appends) > 0; tries++ {
				if r.retry(); tries == 10 {
					t.Fatal("the store does not resume")
				}
				r.settle()
			}
			r.disk.CutPower()
			r.open()
			r.mustRead(3, 0, 100)
			if scatter {
				r.mustRead(2, 0, rounds)
			}
		})
	}
}

func TestPurgeIsSyncedOnAFullDisk(t *testing.T) {
	r := newRig(t, smallLimits)
	r.fill(false)
	r.disk.Capacity = 1
	purge := letterAbout(mail.Forget, 1, ids.Everything)
	purge.Flags = mail.Sync
	r.accept(purge)
	if r.retry(); len(r.syncs) > 0 {
		t.Fatal("the purge is not answered")
	}
	r.disk.CutPower()
	if r.open(); r.recovered[0].Live.Len() > 0 {
		t.Errorf("%d purged messages came back", r.recovered[0].Live.Len())
	}
}

func TestCloseOnAFailingDiskConfirmsNothing(t *testing.T) {
	r := newRig(t, smallLimits)
	var then []mail.Kind
	r.Done = func(l *mail.Letter) { then = append(then, l.Then) }
	r.disk.WriteFaults = 1
	r.submit(1, 0, 1)
	r.appends[0].Then = mail.Confirm
	if err := r.close(nil); !errors.Is(err, syscall.EIO) || len(then) != 1 || then[0] != 0 {
		t.Errorf("Close returned %v, and letters that become %v", err, then)
	}
}
