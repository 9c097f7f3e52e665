package client

import (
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

// recordDeath turns m into a dead letter, with its history in its headers as RabbitMQ writes it.
func recordDeath(m *message.Message, from *mail.Settings, why mail.Reason, now int64) {
	headers, reason := m.Properties.Headers(), reasonNames[why]
	if from.Type == mail.Quorum {
		headers = headers.Without(mail.DeliveryCountHeader)
	}
	_, diedBefore := m.Notes.Get(diedNote)

	// The latest death comes first. One that has happened before is only counted.
	deaths := []frame.Value{newDeath(m, from.Name, reason, now)}
	if earlier, _ := headers.Get(deathsHeader); diedBefore {
		for value := range earlier.Elements() {
			death := value.Table()
			if string(text(death, "queue")) != from.Name || string(text(death, "reason")) != reason {
				deaths = append(deaths, value)
				continue
			}
			count, _ := death.Get("count")
			times, _ := count.Int()
			deaths[0] = frame.TableValue(death.Set("count", frame.IntValue(times+1)))
		}
	}

	summarise := func(reasonName, queueName, exchangeName string) {
		headers = headers.Without(reasonName, queueName, exchangeName).
			With(reasonName, frame.StringValue(reason)).
			With(queueName, frame.StringValue(from.Name)).
			With(exchangeName, frame.Value{Kind: frame.KindString, Data: m.Exchange})
	}
	if !diedBefore {
		summarise("x-first-death-reason", "x-first-death-queue", "x-first-death-exchange")
	}
	summarise("x-last-death-reason", "x-last-death-queue", "x-last-death-exchange")
	m.Properties = m.Properties.WithHeaders(headers.Set(deathsHeader, frame.ArrayValue(deaths...)))
	if m.Properties.Has(frame.Expiration) {
		m.Properties = m.Properties.Without(frame.Expiration)
	}

	m.Exchange = []byte(from.DeadLetter.Exchange)
	if from.DeadLetter.HasKey {
		m.Key, m.Notes = []byte(from.DeadLetter.Key), nil
	}
	m.Notes = m.Notes.Set(diedNote, frame.Value{Kind: frame.KindVoid})
}

func newDeath(m *message.Message, queue, reason string, now int64) frame.Value {
	var keys []frame.Value
	for _, key := range appendKeys([][]byte{m.Key}, m.Notes, ccHeader) {
		keys = append(keys, frame.Value{Kind: frame.KindString, Data: key})
	}
	death := make(frame.Table, 0, 256)
	if field := m.Properties.Get(frame.Expiration); field != nil {
		ttl, _ := message.ParseExpiration(field) // it was checked when published
		death = death.With("original-expiration", frame.StringValue(strconv.FormatInt(ttl, 10)))
	}
	return frame.TableValue(death.
		With("count", frame.IntValue(1)).
		With("reason", frame.StringValue(reason)).
		With("queue", frame.StringValue(queue)).
		With("time", frame.TimestampValue(now/1000)).
		With("exchange", frame.Value{Kind: frame.KindString, Data: m.Exchange}).
		With("routing-keys", frame.ArrayValue(keys...)))
}

// wouldCycle reports whether a dead letter has died in this queue, and no client has rejected it since.
func wouldCycle(m *message.Message, queue string) bool {
	deaths, _ := m.Properties.Headers().Get(deathsHeader)
	for death := range deaths.Elements() {
		switch {
		case string(text(death.Table(), "reason")) == reasonNames[mail.Rejected]:
			return false
		case string(text(death.Table(), "queue")) == queue:
			return true
		}
	}
	return false
}
