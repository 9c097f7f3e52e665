package conformance

import (
	"bytes"
	"fmt"
	"maps"
	"strconv"
	"testing"
)

const multiple = uint8(1)

func connectRawConfirming(t *testing.T) *rawClient {
	t.Helper()
	r := connectRaw(t)
	r.selectConfirms()
	return r
}

func (r *rawClient) selectConfirms() {
	r.t.Helper()
	r.send(1, confirmSelect, noFlags)
	r.expect(1, confirmSelectOK)
}

// awaitConfirms reads until publishes 1 to count are acked. Acks may come in any order, but
// each must name a publish not yet confirmed. It returns the bodies of the returned messages,
// which must be their sequence numbers, and checks that each came before its ack.
func (r *rawClient) awaitConfirms(count int) (returned []string) {
	r.t.Helper()
	pending := map[uint64]bool{}
	for tag := range uint64(count) {
		pending[tag+1] = true
	}
	for len(pending) > 0 {
		switch frame := r.next(); frame.method() {
		case basicReturn:
			body := string(r.expectContent().body)
			tag, err := strconv.ParseUint(body, 10, 64)
			must(r.t, err)
			assertEqual(r.t, "return "+body+" precedes its ack", pending[tag], true)
			returned = append(returned, body)
		case basicAck:
			fields := frame.fields()
			tag, coversEarlier := fields.longLong(), fields.octet() == multiple
			assertEqual(r.t, fmt.Sprint("publish ", tag, " awaits a confirm"), pending[tag], true)
			maps.DeleteFunc(pending, func(other uint64, _ bool) bool { return other == tag || coversEarlier && other < tag })
		default:
			r.t.Fatalf("got %v\nwant an ack or a return", frame)
		}
	}
	return returned
}

func TestEveryPublishIsConfirmedOnceAndAfterItsReturn(t *testing.T) {
	t.Parallel()
	c, r := connect(t), connectRawConfirming(t)
	exchange := c.declareExchange("direct")
	for range 4 {
		c.boundQueue(exchange, "many")
	}
	single := c.boundQueue(exchange, "one")
	var unroutable []string
	for i, body := range numbered(600) {
		key := []string{"many", "none", "one"}[i%3]
		if key == "none" {
			unroutable = append(unroutable, body)
		}
		r.write(mandatoryFrames(exchange, key, body))
	}
	assertEqual(t, "returns", r.awaitConfirms(600), unroutable)
	r.roundTrip(1)
	assertEqual(t, "messages seen by another connection", c.purge(single), 200)
}

func TestConfirmsCountFromTheFirstSelect(t *testing.T) {
	t.Parallel()
	queue, r := connect(t).declareQueue(), connectRaw(t)
	r.write(messageFrames(1, queue, noProperties, "uncounted"))
	for want := range uint64(3) {
		r.selectConfirms()
		r.write(messageFrames(1, queue, noProperties, "x"))
		assertEqual(t, "confirmed", r.expect(1, basicAck).longLong(), want+1)
	}
}

func TestPersistentMessagesAreConfirmed(t *testing.T) {
	t.Parallel()
	c, r, queue := connect(t), connectRawConfirming(t), queueName(t)
	must(t, errorOf(c.QueueDeclare(queue, true, false, false, false, nil)))
	persistent := encode(uint16(1<<12), uint8(2))
	for _, body := range numbered(50) {
		r.write(messageFrames(1, queue, persistent, body))
	}
	r.awaitConfirms(50)
	c.expectDrained(queue, numbered(50)...)
}

func TestPublishesRacingAQueueDeleteAreAcked(t *testing.T) {
	t.Parallel()
	c, r := connect(t), connectRawConfirming(t)
	queue := c.declareQueue()
	burst := bytes.Repeat(messageFrames(1, queue, noProperties, "x"), 250)
	r.write(burst)
	must(t, errorOf(c.QueueDelete(queue, false, false, true)))
	r.write(burst)
	r.awaitConfirms(500)
}
