package queue

import (
	"slices"

	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/message"
)

const (
	// messageWeight is what a message costs to handle, in bytes, on top of its size.
	messageWeight = 128
	// Consumers are fast once they take fastDrain within trialTime, which is 64 MB a second,
	// and are taken to be so for trustTime. Times are in milliseconds.
	fastDrain = 640_000
	trialTime = 10
	trustTime = 100
	// pacingSlack is how far publishers may get ahead of fast consumers.
	pacingSlack = 1 << 20
)

// pacer holds back confirms, and so publishers, to the speed of fast consumers. Otherwise a
// publisher only a little faster would push every message through the disk, and slow both.
// Behind slower consumers the backlog is left to grow: that is what a queue is for.
type pacer struct {
	entered, left uint64 // running totals of weight
	held          []*mail.Letter
	trialStart    int64
	trialWeight   uint64
	fastUntil     int64
}

func weight(run *message.Run) uint64 { return uint64(run.Size()) + messageWeight*uint64(run.Count) }

func (p *pacer) noteLeft(run *message.Run, now int64) {
	p.left = min(p.left+weight(run), p.entered)
	if now-p.trialStart > trialTime {
		p.trialStart, p.trialWeight = now, 0
	}
	if p.trialWeight += weight(run); p.trialWeight >= fastDrain {
		p.trialStart, p.trialWeight, p.fastUntil = now, 0, now+trustTime
	}
}

// noteEntered marks a Publish with how much has entered up to its end, and takes its runs away.
func (p *pacer) noteEntered(l *mail.Letter) {
	for i := range l.Runs {
		p.entered += weight(&l.Runs[i]) * 9 / 8 // the surcharge works off a backlog that is already there
	}
	l.ReleaseRuns()
	l.Count = p.entered
}

func (p *pacer) holdConfirm(l *mail.Letter) { p.held = append(p.held, l) }

// releaseConfirms sends those that consumers have caught up with, or all if they are not fast.
func (q *queue) releaseConfirms() {
	if q.host.now >= q.fastUntil || q.ready == 0 || len(q.consumers) == 0 {
		q.left = q.entered
	}
	count := 0
	for count < len(q.held) && q.held[count].Count <= q.left+pacingSlack {
		q.host.confirm(q.held[count])
		count++
	}
	if q.held = slices.Delete(q.held, 0, count); len(q.held) > 0 {
		q.wakeBy(q.fastUntil)
	}
}
