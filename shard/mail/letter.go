// Package mail is the one protocol between channels, queues and the store. A letter carries a
// batch, names its subject by id, and travels the same way within a shard as between shards.
package mail

import (
	"sync"

	"leveret.example/leveret/shard/ids"
	"leveret.example/leveret/shard/message"
)

// QueueID names a queue. It is never reused.
type QueueID uint64

// LaneShift is where a lane's number lies, both in its messages' ids and in its id in the store.
const LaneShift = 48

// Lane returns the id under which the store keeps one of the queue's lanes.
func (id QueueID) Lane(number uint8) QueueID { return id | QueueID(number)<<LaneShift }

// Split undoes Lane.
func (id QueueID) Split() (queue QueueID, lane uint8) {
	return id & (1<<LaneShift - 1), uint8(id >> LaneShift)
}

// LaneIDs returns the ids that the messages of a lane have.
func LaneIDs(number uint8) ids.Range {
	return ids.Range{First: uint64(number) << LaneShift, End: (uint64(number) + 1) << LaneShift}
}

// Address names a channel: the shard that owns it, and an id that the shard never reuses.
type Address struct {
	Shard   int
	Channel uint64
	Session uint64 // in a cluster, the way by which a letter has come to its queue; zero for directly
}

// Kind says what a letter asks or answers, and which of its fields count.
type Kind uint8

// From a channel to a queue. Those that are answered come back as the same letter.
const (
	Publish   Kind = iota + 1 // Runs and Ticket, which Count queues get in all; answered by Confirm
	Settle                    // IDs are done with; they free as much of Consumer's prefetch
	Requeue                   // as Settle, but IDs are ready again
	Reject                    // as Settle, but IDs are dead-lettered
	Forwarded                 // IDs of a Forward of Count bytes are safe elsewhere
	Postpone                  // IDs of a Forward for Reason found no queue, and are to be tried again
	Credit                    // Consumer may be sent Window more bytes, or fewer
	Lend                      // Consumer may take Count more of its channel's shared prefetch
	Resize                    // Consumer's own prefetch is now Count
	Recall                    // Consumer gives its loan back by Repay, and from now on heeds Flags
	Consume                   // starts Consumer with prefetch Count, Window, Priority and Flags; answered by Answer
	Halt                      // Consumer keeps its place but is sent no more; answered by Answer, after its last Deliver
	Cancel                    // stops Consumer; answered by Answer, after its last Deliver
	Get                       // Flags; answered by Answer, with Runs if a message was ready
	Inspect                   // answered by Answer
	Purge                     // answered by Answer, whose Count is the messages purged
	Delete                    // Flags; answered by Answer once the catalog has forgotten the queue

	// From the node to a queue.

	Locate  // IDs[0] are positions; answered by Answer, with the ready messages there in IDs
	Peek    // answered by Answer, with Runs from the start of IDs[0], redelivered if below Count
	Redrive // a Peek's Runs go back to where they died; answered by Answer: Count have gone, IDs stay

	Create    // starts the queue with Settings
	Configure // replaces its Settings
	Destroy   // the catalog has forgotten the queue; with the Sync flag, on every node
	Stored    // the store has synced the oldest Append that the queue is waiting for
	Spilled   // the store has finished an Append that the queue sent to free memory
	Fetched   // the store has finished a Fetch

	// From a queue to a channel.

	Confirm   // the queue has taken the Publish with this Ticket, and synced it if it must, but for IDs
	Forward   // to no channel: route Runs on for Reason, by Settings; answered by Forwarded
	Deliver   // Runs for Consumer
	Borrow    // Consumer has messages waiting for shared prefetch
	Repay     // Consumer gives back Count of its loan
	Cancelled // Consumer's queue is gone
	Answer    // Outcome, Count ready messages and Consumers

	// From a queue to the store, which applies them in order and then hands each letter back.

	Append // keep Runs; handed back once written, and synced if any is Persistent
	Forget // IDs are settled; with the Sync flag, handed back only once that is synced
	Fetch  // read from IDs[0].First on into Runs, and leave in IDs only what is lost to damage
	Drop   // the queue is deleted: forget all of it
)

// ToQueue reports whether a letter of this kind goes to a queue.
func (k Kind) ToQueue() bool { return k < Confirm }

// Flags qualify a letter.
type Flags uint8

// The flags.
const (
	NoAck     Flags = 1 << iota // deliveries are settled as they leave
	Exclusive                   // the consumer wants the queue to itself
	Shared                      // the consumer is bound by its channel's shared prefetch
	IfUnused                    // delete only without consumers
	IfEmpty                     // delete only without ready messages
	Stopping                    // the broker is what cancels the consumer, so an auto-delete queue stays
	Sync                        // see Forget and Destroy
	Repeat                      // the queue may already have this Publish's messages, which are left out
)

// If returns the flags when the condition holds, and none otherwise.
func (f Flags) If(condition bool) Flags {
	if condition {
		return f
	}
	return 0
}

// DeliveryCountHeader is where a quorum queue counts a message's failed deliveries.
const DeliveryCountHeader = "x-delivery-count"

// Reason is why messages leave their place in a queue other than by delivery.
type Reason uint8

// The reasons.
const (
	Rejected Reason = iota
	Expired
	OverLength
	OverDeliveryLimit
	Due      // their delay has passed
	Returned // a quorum queue counts the failed delivery
	Redriven // they are dead letters, on their way back
	ReasonCount
)

// Outcome is how a request ended.
type Outcome uint8

// The outcomes.
const (
	OK          Outcome = iota
	NoQueue             // the queue has been deleted
	InUse               // consumers stand in the way
	NotEmpty            // messages stand in the way
	Unavailable         // no node serves the queue, or none can say what became of a Publish
)

// Letter is one message of the protocol. Whoever holds a letter owns it and its runs, and either
// posts it on or frees it.
type Letter struct {
	Kind      Kind
	Then      Kind // what the letter becomes when the store hands it back; zero to free it
	Flags     Flags
	Outcome   Outcome
	Reason    Reason
	Queue     QueueID
	Channel   Address // the sender of a request, and the receiver of all that comes back
	Consumer  uint64  // unique within the channel's shard; zero for none
	Ticket    uint64
	Count     uint64
	Unacked   uint64 // deliveries from an earlier leader, which a Consume holds or a Settle frees besides IDs
	Epoch     uint64 // of the leader that sent a Forward, or of the node that sent a Publish
	Consumers int
	Window    int
	Priority  int64
	Settings  *Settings
	Runs      []message.Run
	IDs       []ids.Range

	next *Letter
}

// keptCapacity is the longest list that a recycled letter keeps room for.
const keptCapacity = 4096

var letters = sync.Pool{New: func() any { return new(Letter) }}

// New returns a blank letter.
func New(kind Kind, queue QueueID) *Letter {
	l := letters.Get().(*Letter)
	l.Kind, l.Queue = kind, queue
	return l
}

// ForQueue reports whether the letter goes to a queue, or back along the session by which it came.
func (l *Letter) ForQueue() bool {
	return l.Kind.ToQueue() || l.Channel.Session != 0 && l.Kind != Forward
}

// ReleaseRuns gives up the letter's messages.
func (l *Letter) ReleaseRuns() {
	for i := range l.Runs {
		l.Runs[i].Chunk.Release()
	}
	clear(l.Runs)
	l.Runs = l.Runs[:0]
}

// Free releases the letter's runs and recycles it.
func (l *Letter) Free() {
	l.ReleaseRuns()
	if cap(l.Runs) <= keptCapacity && cap(l.IDs) <= keptCapacity {
		*l = Letter{Runs: l.Runs, IDs: l.IDs[:0]}
		letters.Put(l)
	}
}
