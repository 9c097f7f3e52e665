package queue

import (
	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/message"
	"leveret.example/leveret/shard/tally"
)

// Figures are a queue's state at one moment.
type Figures struct {
	ID             mail.QueueID
	Ready, Unacked uint64
	Consumers      int
	// Active is the single active consumer, if the queue has one.
	Active     ConsumerID
	ActiveNode mail.NodeID
	Counts     tally.Counts
}

// counters are what a queue keeps only to report.
type counters struct {
	counts  tally.Counts
	unacked uint64
}

// Figures returns those of every queue.
func (h *Host) Figures() []Figures {
	all := make([]Figures, 0, len(h.queues))
	for id, q := range h.queues {
		f := Figures{
			ID: id, Ready: q.ready, Unacked: q.unacked, Consumers: len(q.consumers), Counts: q.counts,
		}
		if len(q.standby) > 0 {
			f.Active = q.standby[0].key()
		}
		all = append(all, f)
	}
	return all
}

func (c *counters) countPublish(l *mail.Letter) {
	for i := range l.Runs {
		c.counts[tally.Published] += uint64(l.Runs[i].Count)
	}
	for _, refused := range l.IDs {
		c.counts[tally.Published] -= refused.Len()
	}
}

func (c *counters) countDelivery(how tally.Event, flags mail.Flags, run *message.Run) {
	noAck := flags&mail.NoAck != 0
	c.counts.AddDelivery(how, noAck, run)
	if !noAck {
		c.unacked += uint64(run.Count)
	}
}

func (c *counters) countTakenBack(l *mail.Letter) {
	if l.Kind != mail.Settle && l.Kind != mail.Requeue && l.Kind != mail.Reject {
		return
	}
	for _, r := range l.IDs {
		if c.unacked -= r.Len(); l.Kind == mail.Settle {
			c.counts[tally.Acked] += r.Len()
		}
	}
}
