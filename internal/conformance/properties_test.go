package conformance

import (
	"fmt"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

func TestAllPropertiesRoundTrip(t *testing.T) {
	t.Parallel()
	c := connect(t)
	queue := c.declareQueue()
	sent := amqp.Publishing{
		Headers: amqp.Table{"trace": "abc", "attempt": int32(3)}, ContentType: "text/plain", ContentEncoding: "identity",
		DeliveryMode: amqp.Persistent, Priority: 7, CorrelationId: "request-1", ReplyTo: "replies",
		Expiration: "600000", MessageId: "message-1", Timestamp: time.Unix(1700000000, 0), Type: "order",
		UserId: brokerURI(t).Username, AppId: "shop", Body: []byte("payload"),
	}
	c.publishMessage("", queue, sent)
	got := receive(t, c.consume(queue, ""))
	assertEqual(t, "message", amqp.Publishing{
		Headers: got.Headers, ContentType: got.ContentType, ContentEncoding: got.ContentEncoding,
		DeliveryMode: got.DeliveryMode, Priority: got.Priority, CorrelationId: got.CorrelationId, ReplyTo: got.ReplyTo,
		Expiration: got.Expiration, MessageId: got.MessageId, Timestamp: got.Timestamp, Type: got.Type,
		UserId: got.UserId, AppId: got.AppId, Body: got.Body,
	}, sent)
}

func TestEachPropertyAloneRoundTrips(t *testing.T) {
	t.Parallel()
	queue, r := connect(t).declareQueue(), connectRaw(t)
	inFlagOrder := []any{
		"text/plain", "identity", emptyTable, uint8(1), uint8(0), "", "replies",
		"600000", "message-1", uint64(0), "order", brokerURI(t).Username, "shop", "cluster",
	}
	for position, value := range inFlagOrder {
		properties := encode(uint16(1)<<(15-position), value)
		r.write(messageFrames(1, queue, properties, "x"))
		assertEqual(t, fmt.Sprint("property ", position), r.get(queue).properties, properties)
	}
	r.write(messageFrames(1, queue, noProperties, "x"))
	assertEqual(t, "no properties", r.get(queue).properties, noProperties)
}

func TestUserIDMustBeThePublishers(t *testing.T) {
	t.Parallel()
	c := connect(t)
	c.publishMessage("", "nowhere", amqp.Publishing{UserId: "someone"})
	c.expectRefusal(preconditionFailed(basicPublish,
		"user_id property set to 'someone' but authenticated user was '"+brokerURI(t).Username+"'"))
}
