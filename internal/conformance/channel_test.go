package conformance

import "testing"

func TestChannelReopensWithFreshState(t *testing.T) {
	t.Parallel()
	queue, r := connect(t).filledQueue(3), connectRaw(t)
	for range 3 {
		r.send(1, basicGet, ticket, queue, noFlags)
		assertEqual(t, "delivery tag", r.expect(1, basicGetOK).longLong(), 1)
		r.expectContent()
		r.sendClose(1, channelClose)
		r.expect(1, channelCloseOK)
		r.openChannel(1)
	}
}

func TestChannelMisuse(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		input []byte
		want  refusal
	}{
		"second open": {methodFrame(1, channelOpen, ""), channelError(channelOpen, "second 'channel.open' seen")},
		"method on an unopened channel": {
			methodFrame(2, basicQos, uint32(0), uint16(0), noFlags), channelError(basicQos, "expected 'channel.open'"),
		},
		"publish on an unopened channel": {
			messageFrames(2, "nowhere", noProperties, "x"), channelError(basicPublish, "expected 'channel.open'"),
		},
		"close of an unopened channel": {
			methodFrame(2, channelClose, uint16(200), "", noMethod), channelError(channelClose, "expected 'channel.open'"),
		},
		"open of channel 0": {
			methodFrame(0, channelOpen, ""), channelError(channelOpen, "unexpected method in connection state running"),
		},
		"connection method on a channel": {
			methodFrame(1, connectionOpen, "/", "", noFlags), commandInvalid(connectionOpen, "unimplemented method"),
		},
		"method that only a broker sends": {methodFrame(1, basicQosOK), commandInvalid(basicQosOK, "unimplemented method")},
		"pausing the flow":                {methodFrame(1, channelFlow, false), notImplemented(channelFlow, "active=false")},
	} {
		runParallel(t, name, func(t *testing.T) {
			r := connectRaw(t)
			r.write(test.input)
			r.expectRefusal(test.want)
		})
	}
}

func TestResumingTheFlowIsAccepted(t *testing.T) {
	t.Parallel()
	r := connectRaw(t)
	r.send(1, channelFlow, true)
	assertEqual(t, "active", r.expect(1, channelFlowOK).octet(), 1)
}

func TestAccessRequestOfOldClientsIsAnswered(t *testing.T) {
	t.Parallel()
	accessRequest, accessRequestOK := methodID{30, 10}, methodID{30, 11}
	r := connectRaw(t)
	r.send(1, accessRequest, "/data", noFlags)
	assertEqual(t, "ticket", r.expect(1, accessRequestOK).short(), 1)
}

func TestChannelMaxLimitsTheCountNotTheNumbers(t *testing.T) {
	t.Parallel()
	r := connectRawTuned(t, tuning{channelMax: 2, frameMax: defaultFrameMax})
	r.openChannel(65535)
	r.roundTrip(65535)
	r.send(2, channelOpen, "")
	r.expectRefusal(notAllowed(noMethod, "number of channels opened (2) has reached the negotiated channel_max (2)"))
}

func (r *rawClient) provokeChannelClose() {
	r.t.Helper()
	missing := uniqueName()
	r.send(1, basicGet, ticket, missing, noFlags)
	r.expectRefusal(notFound(basicGet, "no "+theQueue(missing)))
}

func TestClosingChannelIgnoresLateFrames(t *testing.T) {
	t.Parallel()
	queue, r := connect(t).declareQueue(), connectRaw(t)
	r.openChannel(2)
	r.provokeChannelClose()
	r.write(messageFrames(1, queue, noProperties, "late"))
	r.send(1, basicAck, uint64(99), noFlags)
	r.send(1, basicGet, ticket, queue, noFlags)
	r.roundTrip(2)
	r.send(1, channelCloseOK)
	r.openChannel(1)
	r.send(1, basicGet, ticket, queue, noFlags)
	r.expect(1, basicGetEmpty)
}

func TestCrossedChannelCloses(t *testing.T) {
	t.Parallel()
	r := connectRaw(t)
	r.provokeChannelClose()
	r.sendClose(1, channelClose)
	r.expect(1, channelCloseOK)
	r.send(1, channelCloseOK)
	r.openChannel(1)
	r.roundTrip(1)
}

func TestChannelErrorSparesOtherChannels(t *testing.T) {
	t.Parallel()
	c := connect(t)
	queue := c.declareQueue()
	deliveries := c.consume(queue, "")
	assertEqual(t, "missing queue exists", c.queueExists(uniqueName()), false)
	c.enqueue(queue, "1")
	c.expectDeliveries(deliveries, "1")
}

func TestContentInterleavesAcrossChannels(t *testing.T) {
	t.Parallel()
	c, r := connect(t), connectRaw(t)
	first, second := c.declareQueue(), c.declareQueue()
	r.openChannel(2)
	r.write(publishFrame(1, first), publishFrame(2, second),
		headerFrame(2, 2, noProperties), headerFrame(1, 2, noProperties),
		bodyFrame(1, "a"), bodyFrame(2, "x"), bodyFrame(1, "b"), bodyFrame(2, "y"))
	c.expectDeliveries(c.consume(first, ""), "ab")
	c.expectDeliveries(c.consume(second, ""), "xy")
}
