package store

import (
	"leveret.example/leveret/shard/ids"
	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/store/record"
)

const checkpointSeries = "checkpoint"

// checkpoint writes the index out, after which the log before it is needed only for its live
// messages. deliveredBelow is nil except at a clean stop.
func (c *core) checkpoint(deliveredBelow map[mail.QueueID]uint64) error {
	c.checkpointDue = true
	encoded := c.encodeCheckpoint(deliveredBelow)
	// Two copies, because without any the settlements in recycled files would be lost.
	if err := c.checkpoints.Rewrite([][]byte{encoded, encoded}); err != nil {
		return err
	}
	c.checkpointDue, c.sinceCheckpoint, c.checkpointSize = false, 0, 2*int64(len(encoded))
	c.tombstonesDurable(len(c.tombstones))
	for _, s := range c.files.inOrder() {
		if c.files.dead(s) {
			c.files.free(s)
		}
	}
	return nil
}

func (c *core) encodeCheckpoint(deliveredBelow map[mail.QueueID]uint64) []byte {
	const spanSize, queueSize = 20, 40
	from := c.files.replayFrom()
	dst := make([]byte, 0, spanSize*c.index.spans+queueSize*(len(c.index.queues)+1))
	dst = appendNumbers(dst, uint64(from.Generation), uint64(from.Offset))
	for _, id := range c.index.queueIDs() {
		q := c.index.queues[id]
		if !q.durable {
			continue
		}
		var undelivered uint64
		if deliveredBelow != nil {
			undelivered = q.next - min(q.next, deliveredBelow[id])
		}
		l := &q.lanes[persistent]
		dst = l.live.Encode(appendNumbers(dst, uint64(id), q.next, undelivered))
		dst = appendNumbers(dst, uint64(l.spans.Len()))
		var previous uint64
		for s := range l.spans.Overlapping(ids.Everything) {
			e := s.Value
			dst, previous = appendRangeAfter(dst, previous, s.Range), s.End
			dst = appendNumbers(dst, uint64(e.generation), uint64(e.offset), uint64(e.size),
				uint64(e.count), uint64(e.stored), uint64(e.raw))
		}
	}
	return dst
}

// snapshot is a decoded checkpoint.
type snapshot struct {
	replayFrom record.Position
	queues     []queueSnapshot
}

type queueSnapshot struct {
	id                   mail.QueueID
	next, deliveredBelow uint64
	live                 ids.Set
	spans                []span
}

func decodeCheckpoint(src []byte) (s snapshot, ok bool) {
	d := decoder{rest: src}
	s.replayFrom = record.Position{Generation: d.uint32(), Offset: d.uint32()}
	for len(d.rest) > 0 && !d.failed {
		q := queueSnapshot{id: mail.QueueID(d.number(ids.Everything.End)), next: d.number(idLimit)}
		q.deliveredBelow = q.next - d.number(q.next)
		if q.live, d.rest, ok = ids.DecodeSet(d.rest); !ok {
			return snapshot{}, false
		}
		var previous, count uint64
		for range d.count() {
			r := d.rangeAfter(previous)
			e := extent{d.uint32(), d.uint32(), d.uint32(), d.uint32(), d.uint32(), d.uint32()}
			if d.failed || e.count == 0 {
				return snapshot{}, false
			}
			q.spans, previous, count = append(q.spans, span{Range: r, Value: e}), r.End, count+uint64(e.count)
		}
		if n := len(s.queues); count != q.live.Len() || previous > q.next || n > 0 && s.queues[n-1].id >= q.id {
			return snapshot{}, false
		}
		s.queues = append(s.queues, q)
	}
	if d.failed {
		return snapshot{}, false
	}
	return s, true
}
