package mail

// Unlimited is the value of a limit or a time that is not set.
const Unlimited = -1

// QueueType is a queue's basic behaviour.
type QueueType uint8

// The queue types.
const (
	Classic QueueType = iota
	Quorum
	// Delay is the hidden queue of an x-delayed-message exchange, which its Name names.
	Delay
)

// Overflow is what a queue does at its length limit.
type Overflow uint8

// The overflow modes.
const (
	DropHead Overflow = iota
	RejectPublish
	RejectPublishDeadLetter
)

// Settings are a queue's arguments and policies, combined. They are replaced, never changed.
// Times are in milliseconds.
type Settings struct {
	VHost, Name string

	// These are fixed when the queue is declared.
	Type                 QueueType
	Durable, AutoDelete  bool
	SingleActiveConsumer bool
	MaxPriority          uint8

	// Each of these may be Unlimited.
	MessageTTL, Expires int64
	MaxLength, MaxBytes int64
	DeliveryLimit       int64
	ConsumerTimeout     int64 // Unlimited leaves it to the node's setting

	Overflow   Overflow
	DeadLetter *DeadLetter // nil for none
	Demand     *Demand     // nil unless the queue is federated
	Placement  *Placement  // nil outside a cluster
}

// Replicated reports whether a Raft group keeps the queue's messages.
func (s *Settings) Replicated() bool { return s.Placement != nil && len(s.Placement.Replicas) > 0 }

// DeadLetter is where a queue sends the messages that it drops.
type DeadLetter struct {
	Exchange    string
	Key         string
	HasKey      bool // without one, a message keeps its own
	AtLeastOnce bool // a message that no queue takes is kept and tried again
}

// PlainSettings returns those of a classic queue without arguments.
func PlainSettings(vhost, name string) *Settings {
	return &Settings{
		VHost: vhost, Name: name, MessageTTL: Unlimited, Expires: Unlimited, MaxLength: Unlimited, MaxBytes: Unlimited,
		DeliveryLimit: Unlimited, ConsumerTimeout: Unlimited,
	}
}
