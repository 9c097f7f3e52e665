package admin

import (
	"context"
	"math"
	"slices"
	"sync"
	"time"
)

// minInterval is the shortest time that a rate is taken over, except just after the start.
const minInterval = time.Second

// sampler reads figures on demand, and keeps two earlier readings to compare them with.
type sampler[Figures any] struct {
	lock         sync.Mutex
	older, newer reading[Figures]
}

type reading[Figures any] struct {
	at      time.Time
	figures *Figures
}

// sample is figures now and before. Nothing may change them, since later requests share them.
type sample[Figures any] struct {
	now, before *Figures
	interval
}

type interval struct{ start, end time.Time }

// take holds the lock while it reads, so that readings are in order, and many requests at once
// cannot pile work on the shards.
func (s *sampler[Figures]) take(
	ctx context.Context, started time.Time, read func(context.Context) (*Figures, error),
) (sample[Figures], error) {
	s.lock.Lock()
	defer s.lock.Unlock()
	figures, err := read(ctx)
	if err != nil {
		return sample[Figures]{}, err
	}
	if s.older.figures == nil {
		s.older = reading[Figures]{started, new(Figures)}
		s.newer = s.older
	}
	now := time.Now()
	if now.Sub(s.newer.at) >= minInterval {
		s.older, s.newer = s.newer, reading[Figures]{now, figures}
	}
	return sample[Figures]{figures, s.older.figures, interval{s.older.at, now}}, nil
}

// details is how fast a figure changes.
type details struct {
	Rate    float64 `json:"rate"`
	Samples []point `json:"samples,omitempty"`
}

type point struct {
	Sample    uint64 `json:"sample"`
	Timestamp int64  `json:"timestamp"`
}

func (i interval) seconds() float64 { return i.end.Sub(i.start).Seconds() }

func (i interval) rate(now, before uint64) details {
	return rounded(float64(int64(now-before)) / i.seconds())
}

func rounded(rate float64) details { return details{Rate: math.RoundToEven(10*rate) / 10} }

// plus keeps the times of the first samples.
func (d details) plus(other details) details {
	sum := rounded(d.Rate + other.Rate)
	sum.Samples = slices.Clone(d.Samples)
	for i, p := range other.Samples {
		if i < len(d.Samples) {
			sum.Samples[i].Sample += p.Sample
		} else {
			sum.Samples = append(sum.Samples, p)
		}
	}
	return sum
}

// lengths are the messages in some queues.
type lengths struct {
	Messages        uint64  `json:"messages"`
	MessagesDetails details `json:"messages_details"`
	Ready           uint64  `json:"messages_ready"`
	ReadyDetails    details `json:"messages_ready_details"`
	Unacked         uint64  `json:"messages_unacknowledged"`
	UnackedDetails  details `json:"messages_unacknowledged_details"`
}

// lengths can add the two readings as samples, for a client that asks for a history.
func (i interval) lengths(now, before backlog, withSamples bool) lengths {
	change := func(now, before uint64) details {
		d := i.rate(now, before)
		if withSamples {
			d.Samples = []point{{now, i.end.UnixMilli()}, {before, i.start.UnixMilli()}}
		}
		return d
	}
	return lengths{
		now.messages(), change(now.messages(), before.messages()),
		now.ready, change(now.ready, before.ready), now.unacked, change(now.unacked, before.unacked),
	}
}

func (l lengths) plus(other lengths) lengths {
	return lengths{
		l.Messages + other.Messages, l.MessagesDetails.plus(other.MessagesDetails),
		l.Ready + other.Ready, l.ReadyDetails.plus(other.ReadyDetails), l.Unacked + other.Unacked, l.UnackedDetails.plus(other.UnackedDetails),
	}
}

func (r *request) wantsSamples() bool { return r.URL.Query().Has("lengths_age") }
