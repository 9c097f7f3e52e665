package conformance

import (
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

const mandatory, immediate = uint8(1 << 0), uint8(1 << 1)

func mandatoryFrames(exchange, key, body string) []byte {
	return encode(methodFrame(1, basicPublish, ticket, exchange, key, mandatory),
		headerFrame(1, len(body), noProperties), bodyFrame(1, body))
}

func TestUnroutableMandatoryMessageIsReturned(t *testing.T) {
	t.Parallel()
	c := connect(t)
	returns := c.NotifyReturn(make(chan amqp.Return, 1))
	// Reaching another exchange is not being routed.
	deadEnd := c.declareExchange("fanout")
	must(t, c.ExchangeBind(c.declareExchange("fanout"), "", deadEnd, false, nil))
	for _, exchange := range []string{"", c.declareExchange("topic"), deadEnd} {
		key, body := uniqueName(), randomBody(200000)
		must(t, c.Publish(exchange, key, true, false, amqp.Publishing{MessageId: "m", Body: body}))
		got := receive(t, returns)
		assertSameBody(t, got.Body, body)
		got.Body = nil
		assertEqual(t, "return", got,
			amqp.Return{ReplyCode: 312, ReplyText: "NO_ROUTE", Exchange: exchange, RoutingKey: key, MessageId: "m"})
	}
}

func TestOtherMessagesAreNotReturned(t *testing.T) {
	t.Parallel()
	queue, r := connect(t).declareQueue(), connectRaw(t)
	r.write(messageFrames(1, uniqueName(), noProperties, "dropped"), mandatoryFrames("", queue, "routed"))
	assertEqual(t, "body", string(r.get(queue).body), "routed")
	r.roundTrip(1)
}

func TestPublishToAMissingExchange(t *testing.T) {
	t.Parallel()
	c, r, missing := connect(t), connectRaw(t), uniqueName()
	queue := c.declareQueue()
	r.write(mandatoryFrames("", queue, "before"), mandatoryFrames(missing, "", "x"), mandatoryFrames("", queue, "after"))
	r.expectRefusal(notFound(basicPublish, "no "+theExchange(missing)))
	r.send(1, channelCloseOK)
	c.awaitReady(queue, 1)
	c.expectDrained(queue, "before")
}

func TestImmediateIsNotImplemented(t *testing.T) {
	t.Parallel()
	r := connectRaw(t)
	r.write(methodFrame(1, basicPublish, ticket, "", "nowhere", immediate), headerFrame(1, 0, noProperties))
	r.expectRefusal(notImplemented(basicPublish, "immediate=true"))
}
