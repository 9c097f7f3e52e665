package link

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"leveret.example/leveret/internal/amqpclient"
)

// Kind is what a link is for.
type Kind string

// The kinds.
const (
	Shovel            Kind = "shovel"
	FederatedExchange Kind = "exchange"
	FederatedQueue    Kind = "queue"
)

// Phase is how a link is doing.
type Phase string

// The phases. A link that has failed stays so until it runs again.
const (
	Starting Phase = "starting"
	Running  Phase = "running"
	Failed   Phase = "failed"
)

// rateSeconds is how many whole seconds a rate covers.
const rateSeconds = 5

// Key names a link.
type Key struct {
	Kind        Kind
	VHost, Name string // of the shovel, or of what is federated
	// Upstream and UpstreamName are a federation's upstream, and the exchange or queue there.
	Upstream, UpstreamName string
}

// ID is a short name for the link, which survives a restart.
func (k Key) ID() string {
	hash := fnv.New64a()
	_, _ = fmt.Fprintf(hash, "%q", []string{string(k.Kind), k.VHost, k.Name, k.Upstream, k.UpstreamName})
	return fmt.Sprintf("%016x", hash.Sum64())
}

// Compare gives links a fixed order.
func (k Key) Compare(other Key) int {
	return cmp.Or(cmp.Compare(k.VHost, other.VHost), cmp.Compare(k.Name, other.Name), cmp.Compare(k.Kind, other.Kind),
		cmp.Compare(k.Upstream, other.Upstream), cmp.Compare(k.UpstreamName, other.UpstreamName))
}

func (k Key) title() string {
	if k.Kind == Shovel {
		return "Shovel " + k.Name
	}
	return fmt.Sprintf("Federation link (upstream: %s, %s: %s)", k.Upstream, k.Kind, k.Name)
}

// Status is a link's state at one moment. Nothing in it has a password.
type Status struct {
	Key
	Phase                     Phase
	Since                     time.Time
	SourceURI, DestinationURI string
	// Details has the names at each end, under the keys of RabbitMQ's API.
	Details map[string]string
	// LastError outlasts the failure.
	LastError   string
	LastErrorAt time.Time
	Blocked     bool // by an alarm at the destination
	// Forwarded counts since the link started. Pending messages await a confirm or a retry.
	Forwarded, Pending, Failures int64
	Rate                         float64 // messages a second
}

// state is the part of a link that others read.
type state struct {
	Key
	logger             *slog.Logger
	forwarded, pending atomic.Int64
	blocked            atomic.Bool

	lock    sync.Mutex
	status  Status
	seconds [rateSeconds + 1]struct{ unix, messages int64 }
}

func (s *state) count(messages int) {
	s.forwarded.Add(int64(messages))
	now := time.Now().Unix()
	s.lock.Lock()
	defer s.lock.Unlock()
	second := &s.seconds[now%int64(len(s.seconds))]
	if second.unix != now {
		second.unix, second.messages = now, 0
	}
	second.messages += int64(messages)
}

func (s *state) noteRunning(source, destination *peer) {
	s.logger.Info("link running", "from", source.uri.Anonymous(), "to", destination.uri.Anonymous())
	s.blocked.Store(false)
	s.lock.Lock()
	defer s.lock.Unlock()
	s.status.Phase, s.status.Since = Running, time.Now()
	s.status.SourceURI, s.status.DestinationURI = source.uri.Anonymous(), destination.uri.Anonymous()
}

// warn notes trouble that the link runs on through. A repeat is not logged.
func (s *state) warn(err error) {
	text := amqpclient.Printable(err.Error())
	s.lock.Lock()
	defer s.lock.Unlock()
	if text != s.status.LastError {
		s.logger.Warn("link in trouble", "error", text)
	}
	s.status.LastError, s.status.LastErrorAt = text, time.Now()
}

func (s *state) fail(err error) {
	s.warn(err)
	s.lock.Lock()
	defer s.lock.Unlock()
	if s.status.Failures++; s.status.Phase != Failed {
		s.status.Phase, s.status.Since = Failed, time.Now()
	}
}

func (s *state) snapshot() Status {
	s.lock.Lock()
	defer s.lock.Unlock()
	status, now := s.status, time.Now().Unix()
	status.Forwarded, status.Pending = s.forwarded.Load(), s.pending.Load()
	status.Blocked = s.blocked.Load() && status.Phase == Running
	var messages int64
	for _, second := range s.seconds {
		if age := now - second.unix; age >= 1 && age <= rateSeconds {
			messages += second.messages
		}
	}
	status.Rate = float64(messages) / rateSeconds
	return status
}
