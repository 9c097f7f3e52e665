package admin

import (
	"context"
	"math"
	"sync"
	"time"

	"leveret.example/leveret/shard/tally"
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
	return details{Rate: math.Round(10*float64(int64(now-before))/i.seconds()) / 10}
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

func (r *request) wantsSamples() bool { return r.URL.Query().Has("lengths_age") }

// queueStats are the events that a queue takes part in.
type queueStats struct {
	Publish             uint64  `json:"publish"`
	PublishDetails      details `json:"publish_details"`
	DeliverGet          uint64  `json:"deliver_get"`
	DeliverGetDetails   details `json:"deliver_get_details"`
	Deliver             uint64  `json:"deliver"`
	DeliverDetails      details `json:"deliver_details"`
	DeliverNoAck        uint64  `json:"deliver_no_ack"`
	DeliverNoAckDetails details `json:"deliver_no_ack_details"`
	Get                 uint64  `json:"get"`
	GetDetails          details `json:"get_details"`
	GetNoAck            uint64  `json:"get_no_ack"`
	GetNoAckDetails     details `json:"get_no_ack_details"`
	GetEmpty            uint64  `json:"get_empty"`
	GetEmptyDetails     details `json:"get_empty_details"`
	Redeliver           uint64  `json:"redeliver"`
	RedeliverDetails    details `json:"redeliver_details"`
	Ack                 uint64  `json:"ack"`
	AckDetails          details `json:"ack_details"`
}

// messageStats are the events that a channel takes part in.
type messageStats struct {
	queueStats
	Confirm         uint64  `json:"confirm"`
	ConfirmDetails  details `json:"confirm_details"`
	Returned        uint64  `json:"return_unroutable"`
	ReturnedDetails details `json:"return_unroutable_details"`
	Dropped         uint64  `json:"drop_unroutable"`
	DroppedDetails  details `json:"drop_unroutable_details"`
}

func (i interval) messageStats(now, before tally.Counts) (s messageStats) {
	of := func(events ...tally.Event) (uint64, details) {
		return now.Sum(events...), i.rate(now.Sum(events...), before.Sum(events...))
	}
	s.Publish, s.PublishDetails = of(tally.Published)
	s.DeliverGet, s.DeliverGetDetails = of(tally.Deliveries...)
	s.Deliver, s.DeliverDetails = of(tally.Delivered)
	s.DeliverNoAck, s.DeliverNoAckDetails = of(tally.DeliveredNoAck)
	s.Get, s.GetDetails = of(tally.Got)
	s.GetNoAck, s.GetNoAckDetails = of(tally.GotNoAck)
	s.GetEmpty, s.GetEmptyDetails = of(tally.GotNothing)
	s.Redeliver, s.RedeliverDetails = of(tally.Redelivered)
	s.Ack, s.AckDetails = of(tally.Acked)
	s.Confirm, s.ConfirmDetails = of(tally.Confirmed)
	s.Returned, s.ReturnedDetails = of(tally.Returned)
	s.Dropped, s.DroppedDetails = of(tally.Dropped)
	return s
}
