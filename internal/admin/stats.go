package admin

import "leveret.example/leveret/shard/tally"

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

// flow is events and their rates, in a form that adds up across nodes.
type flow struct {
	Counts tally.Counts
	Rates  [len(tally.Counts{})]float64
}

func (i interval) flow(now, before tally.Counts) flow {
	f, seconds := flow{Counts: now}, i.seconds()
	for event, count := range now {
		if count >= before[event] { // or else the queue has a new leader, which counts from zero
			count -= before[event]
		}
		f.Rates[event] = float64(count) / seconds
	}
	return f
}

func (f flow) plus(other flow) flow {
	f.Counts.Add(&other.Counts)
	for event, rate := range other.Rates {
		f.Rates[event] += rate
	}
	return f
}

func (i interval) messageStats(now, before tally.Counts) messageStats {
	return new(i.flow(now, before)).stats()
}

func (f *flow) stats() (s messageStats) {
	of := func(events ...tally.Event) (uint64, details) {
		var rate float64
		for _, event := range events {
			rate += f.Rates[event]
		}
		return f.Counts.Sum(events...), rounded(rate)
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
