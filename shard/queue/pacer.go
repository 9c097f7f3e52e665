package queue

import (
	"slices"

	"leveret.example/leveret/shard/budget"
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
)

// drainShares lowers the bar for each queue while many together keep a shard fast.
var drainShares = budget.Budget{Total: fastDrain, Least: fastDrain / 32, Most: fastDrain}

// speedometer tells whether deliveries have lately been fast.
type speedometer struct {
	trialStart, fastUntil int64
	trialWeight           uint64
}

func (s *speedometer) note(weight, bar uint64, now int64) {
	if now-s.trialStart > trialTime {
		s.trialStart, s.trialWeight = now, 0
	}
	if s.trialWeight += weight; s.trialWeight >= bar {
		s.trialStart, s.trialWeight, s.fastUntil = now, 0, now+trustTime
	}
}

// pacer holds back confirms, and so publishers, to the speed of fast consumers. Otherwise a
// publisher only a little faster would push every message through the disk, and slow both.
// Behind slower consumers the backlog is left to grow: that is what a queue is for.
type pacer struct {
	speedometer
	drainer       budget.Member
	entered, left uint64 // running totals of weight
	slack         uint64 // how far entered may get ahead
	fanOut        uint64 // of the latest publish, each of whose copies is work that it brought
	held          []*mail.Letter
}

func weight(run *message.Run) uint64 { return uint64(run.Size()) + messageWeight*uint64(run.Count) }

func (q *queue) noteLeft(run *message.Run) {
	h, taken := q.host, weight(run)
	q.left = min(q.left+taken, q.entered)
	bar := uint64(fastDrain)
	if h.speed.note(taken, bar, h.now); h.now < h.speed.fastUntil {
		bar = uint64(h.drainShares.Share(&q.drainer, h.now))
	}
	q.slack = 2 * bar
	q.note(taken, min(bar, fastDrain/max(1, q.fanOut)), h.now)
}

// noteEntered marks a Publish with how much has entered up to its end, and takes its runs away.
func (p *pacer) noteEntered(l *mail.Letter) {
	for i := range l.Runs {
		p.entered += weight(&l.Runs[i]) * 9 / 8 // the surcharge works off a backlog that is already there
	}
	l.ReleaseRuns()
	p.fanOut, l.Count = l.Count, p.entered
}

func (p *pacer) holdConfirm(l *mail.Letter) { p.held = append(p.held, l) }

// releaseConfirms sends those that consumers have caught up with, or all if they are not fast.
func (q *queue) releaseConfirms() {
	if q.host.now >= q.fastUntil || q.ready == 0 || len(q.consumers) == 0 {
		q.left = q.entered
	}
	count := 0
	for count < len(q.held) && q.held[count].Count <= q.left+q.slack {
		q.host.confirm(q.held[count])
		count++
	}
	if q.held = slices.Delete(q.held, 0, count); len(q.held) > 0 {
		q.wakeBy(q.fastUntil)
	}
}
