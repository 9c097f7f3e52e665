package client

import (
	"bytes"
	"slices"
	"strconv"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/message"
)

const (
	deathsHeader = "x-death"
	// diedNote says that the broker wrote the message's x-death. One that a client sent is not trusted.
	diedNote = "died"
)

var reasonNames = [mail.ReasonCount]string{
	mail.Rejected: "rejected", mail.Expired: "expired", mail.OverLength: "maxlen", mail.OverDeliveryLimit: "delivery_limit",
}

func text(t frame.Table, name string) []byte {
	value, _ := t.Get(name)
	return value.Data
}

// summary names the three headers that repeat a part of one death.
type summary struct{ reason, queue, exchange string }

var (
	firstDeath = summary{"x-first-death-reason", "x-first-death-queue", "x-first-death-exchange"}
	lastDeath  = summary{"x-last-death-reason", "x-last-death-queue", "x-last-death-exchange"}
	onlyDied   = slices.Clip(frame.Table{}.With(diedNote, frame.Value{Kind: frame.KindVoid}))
)

func (s *summary) has(name []byte) bool {
	return string(name) == s.reason || string(name) == s.queue || string(name) == s.exchange
}

func (s *summary) appendTo(headers frame.Table, reason, queue string, exchange []byte) frame.Table {
	return headers.With(s.reason, frame.StringValue(reason)).With(s.queue, frame.StringValue(queue)).
		With(s.exchange, frame.Value{Kind: frame.KindString, Data: exchange})
}

// deathRecorder turns messages into dead letters. It reuses its buffers, so each result is valid until
// the next.
type deathRecorder struct {
	from           *mail.Settings
	reason         string
	now            frame.Value
	exchange, key  []byte
	routingKeys    []byte
	deaths         []byte
	others         frame.Value // the deaths but for the latest
	death, headers frame.Table
	properties     frame.Properties
	last           struct {
		onlyRoute     bool
		exchange, key []byte
		headers       frame.Table
	}
}

// begin comes before the messages that leave one queue for one reason.
func (c *deathRecorder) begin(from *mail.Settings, why mail.Reason, now int64) {
	c.from, c.reason, c.now = from, reasonNames[why], frame.TimestampValue(now/1000)
	c.last.onlyRoute = false
	c.exchange, c.key = append(c.exchange[:0], from.DeadLetter.Exchange...), append(c.key[:0], from.DeadLetter.Key...)
}

// record puts m's history in its headers as RabbitMQ writes it, and readdresses it.
func (c *deathRecorder) record(m *message.Message) {
	_, diedBefore := m.Notes.Get(diedNote)
	var earlier frame.Value
	c.headers = c.headers[:0]
	for name, value := range m.Properties.Headers().All() {
		switch {
		case string(name) == deathsHeader:
			if diedBefore {
				earlier = value
			}
		case lastDeath.has(name), !diedBefore && firstDeath.has(name):
		case c.from.Type == mail.Quorum && string(name) == mail.DeliveryCountHeader:
		default:
			c.headers = c.headers.With(string(name), value)
		}
	}
	c.headers = append(c.headers, c.deathHeaders(m, diedBefore, earlier)...)
	if m.Properties.Has(frame.Expiration) {
		m.Properties = m.Properties.Without(frame.Expiration)
	}
	c.properties = m.Properties.AppendWith(c.properties[:0], frame.Headers, c.headers)
	m.Properties, m.Exchange = c.properties, c.exchange

	if c.from.DeadLetter.HasKey {
		m.Key, m.Notes = c.key, nil
	}
	if len(m.Notes) == 0 {
		m.Notes = onlyDied
	} else if !diedBefore {
		m.Notes = slices.Concat(m.Notes, onlyDied)
	}
}

// deathHeaders are those of the message before, if both have nothing to tell but the same route.
func (c *deathRecorder) deathHeaders(m *message.Message, diedBefore bool, earlier frame.Value) frame.Table {
	last := &c.last
	onlyRoute := len(m.Notes) == 0 && !m.Properties.Has(frame.Expiration)
	if onlyRoute && last.onlyRoute && bytes.Equal(m.Exchange, last.exchange) && bytes.Equal(m.Key, last.key) {
		return last.headers
	}
	last.onlyRoute, last.exchange, last.key = onlyRoute, append(last.exchange[:0], m.Exchange...), append(last.key[:0], m.Key...)
	headers := last.headers[:0]
	if !diedBefore {
		headers = firstDeath.appendTo(headers, c.reason, c.from.Name, m.Exchange)
	}
	last.headers = lastDeath.appendTo(headers, c.reason, c.from.Name, m.Exchange).With(deathsHeader, c.history(m, earlier))
	return last.headers
}

// history puts the latest death first. One that has happened before is only counted.
func (c *deathRecorder) history(m *message.Message, earlier frame.Value) frame.Value {
	latest := c.newDeath(m)
	c.others = frame.Value{Kind: frame.KindArray, Data: c.others.Data[:0]}
	for value := range earlier.Elements() {
		death := value.Table()
		if string(text(death, "queue")) != c.from.Name || string(text(death, "reason")) != c.reason {
			c.others.Data = value.Append(c.others.Data)
			continue
		}
		count, _ := death.Get("count")
		times, _ := count.Int()
		latest = death.Set("count", frame.IntValue(times+1))
	}
	c.deaths = append(frame.TableValue(latest).Append(c.deaths[:0]), c.others.Data...)
	return frame.Value{Kind: frame.KindArray, Data: c.deaths}
}

var once = frame.IntValue(1)

func (c *deathRecorder) newDeath(m *message.Message) frame.Table {
	c.routingKeys = c.routingKeys[:0]
	for _, key := range appendKeys([][]byte{m.Key}, m.Notes, ccHeader) {
		c.routingKeys = frame.Value{Kind: frame.KindString, Data: key}.Append(c.routingKeys)
	}
	death := c.death[:0]
	if field := m.Properties.Get(frame.Expiration); field != nil {
		ttl, _ := message.ParseExpiration(field) // it was checked when published
		death = death.With("original-expiration", frame.StringValue(strconv.FormatInt(ttl, 10)))
	}
	c.death = death.
		With("count", once).
		With("reason", frame.StringValue(c.reason)).
		With("queue", frame.StringValue(c.from.Name)).
		With("time", c.now).
		With("exchange", frame.Value{Kind: frame.KindString, Data: m.Exchange}).
		With("routing-keys", frame.Value{Kind: frame.KindArray, Data: c.routingKeys})
	return c.death
}

// wouldCycle reports whether the last message has died in this queue, and no client has rejected it since.
func (c *deathRecorder) wouldCycle(queue string) bool {
	switch {
	case c.reason == reasonNames[mail.Rejected]:
		return false
	case c.from.Name == queue:
		return true
	}
	for death := range c.others.Elements() {
		switch {
		case string(text(death.Table(), "reason")) == reasonNames[mail.Rejected]:
			return false
		case string(text(death.Table(), "queue")) == queue:
			return true
		}
	}
	return false
}
