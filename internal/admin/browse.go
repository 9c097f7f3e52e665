package admin

import (
	"cmp"
	"math"

	"leveret.example/leveret/internal/catalog"
	"leveret.example/leveret/shard/message"
)

func init() {
	register("GET /api/leveret/browse/{vhost}/{queue}", member, (*server).browse)
	register("POST /api/leveret/redrive/{vhost}/{queue}", member, (*server).redrive)
}

const (
	defaultBrowseCount = 20
	maxBrowseCount     = 1000
	defaultTruncate    = 50_000
)

type browsedMessage struct {
	Position    int   `json:"position"`
	PublishedAt int64 `json:"published_at"`
	shownMessage
}

// readableQueue makes the checks of a basic.get.
func (s *server) readableQueue(r *request) (*catalog.Queue, error) {
	q, err := r.queue()
	if err != nil {
		return nil, err
	}
	return q, cmp.Or(s.Catalog.CheckResource(r.user.Name, q.VHost, catalog.Read, catalog.KindQueue, q.Name), q.CheckAccess(catalog.Owner{}))
}

func (s *server) browse(r *request) (any, error) {
	q, err := s.readableQueue(r)
	offset, badOffset := r.number("offset", 0, 0, math.MaxInt)
	count, badCount := r.number("count", defaultBrowseCount, 0, maxBrowseCount)
	truncate, badSize := r.number("truncate", defaultTruncate, 0, math.MaxInt)
	view, badEncoding := newDisplay(cmp.Or(r.URL.Query().Get("encoding"), "auto"), truncate)
	if err = cmp.Or(err, badOffset, badCount, badSize, badEncoding); err != nil {
		return nil, err
	}
	messages := []browsedMessage{}
	ready, err := s.Shards.Browse(r.Context(), q, uint64(offset), uint64(count), func(m *message.Message, redelivered bool) bool {
		shown := browsedMessage{offset + len(messages), m.Time, shownMessage{Exchange: string(m.Exchange), RoutingKey: string(m.Key), Redelivered: redelivered}}
		view.fill(&shown.shownMessage, m.Properties, m.Body)
		messages = append(messages, shown)
		return !view.full()
	})
	return object{"messages_ready": ready, "messages": messages}, err
}

func (s *server) redrive(r *request) (any, error) {
	body := struct {
		Count uint64 `json:"count"`
	}{math.MaxUint64}
	q, err := s.readableQueue(r)
	err = cmp.Or(err, s.Catalog.CheckResource(r.user.Name, r.vhost.Name, catalog.Write, catalog.KindExchange, ""), r.decode(&body))
	if err != nil {
		return nil, err
	}
	moved, skipped, err := s.Shards.Redrive(r.Context(), q, body.Count)
	s.Logger.Info("dead letters redriven", "vhost", q.VHost, "queue", q.Name, "user", r.user.Name, "redriven", moved, "skipped", skipped)
	return object{"redriven": moved, "skipped": skipped}, err
}
