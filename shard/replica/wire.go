package replica

import (
	"encoding/binary"
	"math"

	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"leveret.example/leveret/shard/ids"
	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/message"
)

// idLimit is above every message's id.
const idLimit = 1 << (mail.LaneShift + 8)

// encoder appends varints, and what is made of them.
type encoder []byte

// reset keeps the room, unless one large message has made it large.
func (e *encoder) reset() {
	if *e = (*e)[:0]; cap(*e) > 4<<20 {
		*e = nil
	}
}

func (e *encoder) numbers(numbers ...uint64) {
	for _, n := range numbers {
		*e = binary.AppendUvarint(*e, n)
	}
}

func bit(set bool) uint64 {
	if set {
		return 1
	}
	return 0
}

func (e *encoder) bytes(b []byte) {
	e.numbers(uint64(len(b)))
	*e = append(*e, b...)
}

func (e *encoder) set(s *ids.Set) { *e = s.Encode(*e) }

func (e *encoder) idRange(r ids.Range) { e.numbers(r.First, r.Len()) }

// runOverhead is the most that run adds to the messages themselves.
const runOverhead = 3*binary.MaxVarintLen64 + 1

func (e *encoder) run(r *message.Run) {
	e.numbers(r.First, uint64(r.Count), bit(r.Persistent)|bit(r.Expiring)<<1|bit(r.Redelivered)<<2)
	e.bytes(r.Records())
}

func (e *encoder) runs(runs []message.Run) {
	e.numbers(uint64(len(runs)))
	for i := range runs {
		e.run(&runs[i])
	}
}

// letter leaves out what only the proxy knows: whose letter it is.
func (e *encoder) letter(l *mail.Letter) {
	e.numbers(uint64(l.Kind), uint64(l.Flags), uint64(l.Outcome), l.Consumer, l.Ticket, l.Count, l.Unacked,
		uint64(l.Consumers), uint64(l.Window), uint64(l.Priority), uint64(len(l.IDs)))
	for _, r := range l.IDs {
		e.idRange(r)
	}
	e.runs(l.Runs)
}

// raftMessage takes the entries out of the message, so that the reader need not copy them.
func (e *encoder) raftMessage(m *raftpb.Message) {
	e.numbers(uint64(len(m.Entries)))
	for _, entry := range m.Entries {
		e.numbers(entry.GetTerm(), entry.GetIndex(), uint64(entry.GetType()))
		e.bytes(entry.GetData())
	}
	m.Entries = nil
	*e, _ = proto.MarshalOptions{}.MarshalAppend(*e, m) // no field is required
}

// decoder reads what an encoder wrote. After the first fault it is failed, and yields zeros.
type decoder struct {
	source []byte
	chunk  *message.Chunk // source, once a run refers to it
	at     int
	failed bool
}

func (d *decoder) rest() []byte { return d.source[d.at:] }

func (d *decoder) more() bool { return d.at < len(d.source) && !d.failed }

func (d *decoder) upTo(limit uint64) uint64 {
	value, size := binary.Uvarint(d.rest())
	if d.failed = d.failed || size <= 0 || value > limit; d.failed {
		return 0
	}
	d.at += size
	return value
}

func (d *decoder) number() uint64 { return d.upTo(math.MaxUint64) }

// length returns that of a list whose items take at least a byte each.
func (d *decoder) length() int {
	length := int(d.upTo(math.MaxInt32))
	if d.failed = d.failed || length > len(d.rest()); d.failed {
		return 0
	}
	return length
}

func (d *decoder) bytes() []byte {
	length := d.length()
	d.at += length
	return d.source[d.at-length : d.at]
}

func (d *decoder) set() ids.Set {
	s, rest, ok := ids.DecodeSet(d.rest())
	if d.failed = d.failed || !ok; d.failed {
		return ids.Set{}
	}
	d.at = len(d.source) - len(rest)
	return s
}

func (d *decoder) idRange() ids.Range {
	first := d.number()
	return ids.Range{First: first, End: first + d.upTo(math.MaxUint64-first)}
}

// run refers to the source, and has no reference of its own.
func (d *decoder) run() message.Run {
	if d.chunk == nil {
		d.chunk = message.Adopt(d.source)
	}
	first, count, flags, records := d.upTo(idLimit-1), d.upTo(message.MaxRunLength), d.number(), d.bytes()
	if d.failed = d.failed || count == 0 || !message.WellFormed(records, count); d.failed {
		return message.Run{}
	}
	return message.Run{
		Chunk: d.chunk, First: first, Count: uint32(count), Start: uint32(d.at - len(records)), End: uint32(d.at),
		Persistent: flags&1 != 0, Expiring: flags&2 != 0, Redelivered: flags&4 != 0,
	}
}

func (d *decoder) raftMessage() *raftpb.Message {
	var entries []*raftpb.Entry
	for count := d.length(); count > 0 && !d.failed; count-- {
		entries = append(entries, &raftpb.Entry{
			Term: new(d.number()), Index: new(d.number()), Type: new(raftpb.EntryType(d.upTo(uint64(raftpb.EntryConfChange)))), Data: d.bytes(),
		})
	}
	m := new(raftpb.Message)
	d.failed = d.failed || proto.Unmarshal(d.rest(), m) != nil
	m.Entries = entries
	return m
}

// letter copies its runs into memory that the pager counts. It returns nil after a fault.
func (d *decoder) letter(id mail.QueueID, writer *message.Writer) *mail.Letter {
	l := mail.New(mail.Kind(d.upTo(uint64(mail.Answer))), id)
	l.Flags, l.Outcome = mail.Flags(d.number()), mail.Outcome(d.number())
	l.Consumer, l.Ticket, l.Count, l.Unacked = d.number(), d.number(), d.number(), d.number()
	l.Consumers, l.Window, l.Priority = int(d.number()), int(d.number()), int64(d.number())
	for range d.length() {
		l.IDs = append(l.IDs, d.idRange())
	}
	for range d.length() {
		if run := d.run(); !d.failed {
			l.Runs = append(l.Runs, writer.Copy(run))
		}
	}
	if d.failed {
		l.Free()
		return nil
	}
	return l
}
