package conformance

import "testing"

// Each method keeps its no-wait flag after its other flags.
const (
	noWaitFirst  = uint8(1 << 0)
	noWaitSecond = uint8(1 << 1)
	noWaitThird  = uint8(1 << 2)
	noWaitFourth = uint8(1 << 3)
	noWaitFifth  = uint8(1 << 4)
)

func TestNoWaitMethodsActInOrderWithoutReplies(t *testing.T) {
	t.Parallel()
	c, r := connect(t), connectRaw(t)
	source, destination, queue := exchangeName(t), exchangeName(t), queueName(t)
	publish := func(body string) []byte {
		return encode(methodFrame(1, basicPublish, ticket, source, "", noFlags),
			headerFrame(1, len(body), noProperties), bodyFrame(1, body))
	}
	r.write(
		methodFrame(1, exchangeDeclare, ticket, source, "fanout", noWaitFifth, emptyTable),
		methodFrame(1, exchangeDeclare, ticket, destination, "fanout", noWaitFifth, emptyTable),
		methodFrame(1, exchangeBind, ticket, destination, source, "", noWaitFirst, emptyTable),
		methodFrame(1, queueDeclare, ticket, queue, noWaitFifth, emptyTable),
		methodFrame(1, queueBind, ticket, "", destination, "", noWaitFirst, emptyTable),
		methodFrame(1, basicConsume, ticket, queue, "brief", noWaitFourth, emptyTable),
		methodFrame(1, basicCancel, "brief", noWaitFirst),
		publish("purged"),
		methodFrame(1, queuePurge, ticket, queue, noWaitFirst),
		publish("kept"),
		methodFrame(1, exchangeUnbind, ticket, destination, source, "", noWaitFirst, emptyTable),
		publish("unrouted"),
	)
	assertEqual(t, "body", string(r.get(queue).body), "kept")
	c.expectDrained(queue)

	r.send(1, queueDelete, ticket, queue, noWaitThird)
	r.send(1, exchangeDelete, ticket, source, noWaitSecond)
	r.roundTrip(1)
	assertEqual(t, "queue exists", c.queueExists(queue), false)
	assertEqual(t, "exchange exists", c.exchangeExists(source), false)
}

func TestNoWaitConsumerGetsDeliveries(t *testing.T) {
	t.Parallel()
	queue, r := connect(t).filledQueue(1), connectRaw(t)
	r.send(1, basicConsume, ticket, queue, "tag", noWaitFourth, emptyTable)
	assertEqual(t, "consumer tag", r.expect(1, basicDeliver).shortString(), "tag")
}

func TestNoWaitConfirmSelect(t *testing.T) {
	t.Parallel()
	r := connectRaw(t)
	r.write(methodFrame(1, confirmSelect, noWaitFirst), messageFrames(1, uniqueName(), noProperties, "x"))
	assertEqual(t, "confirmed", r.expect(1, basicAck).longLong(), 1)
}

func TestNoWaitStillReportsErrors(t *testing.T) {
	t.Parallel()
	r, missing := connectRaw(t), uniqueName()
	r.send(1, queueBind, ticket, missing, "amq.direct", "", noWaitFirst, emptyTable)
	r.expectRefusal(notFound(queueBind, "no "+theQueue(missing)))
}

func TestPipelinedRequestsAreAnsweredInOrder(t *testing.T) {
	t.Parallel()
	r := connectRaw(t)
	var queues []string
	var requests [][]byte
	for range 8 {
		queue := queueName(t)
		queues = append(queues, queue)
		requests = append(requests, methodFrame(1, queueDeclare, ticket, queue, noFlags, emptyTable),
			methodFrame(1, basicGet, ticket, queue, noFlags), methodFrame(1, channelFlow, true))
	}
	r.write(requests...)
	for _, queue := range queues {
		assertEqual(t, "name", r.expect(1, queueDeclareOK).shortString(), queue)
		r.expect(1, basicGetEmpty)
		r.expect(1, channelFlowOK)
	}
}
