package conformance

import (
	"bytes"
	"io"
	"testing"
	"time"
)

func TestWrongProtocolHeader(t *testing.T) {
	t.Parallel()
	for name, header := range map[string]string{
		"garbage":     "\xde\xad\xbe\xef\xde\xad\xbe\xef",
		"HTTP":        "GET / HT",
		"TLS":         "\x16\x03\x01\x02\x00\x01\x00\x01",
		"AMQP 0-8":    "AMQP\x01\x01\x08\x00",
		"AMQP 0-9-2":  "AMQP\x00\x00\x09\x02",
		"AMQP 1.0":    "AMQP\x00\x01\x00\x00",
		"wrong magic": "AMQX\x00\x00\x09\x01",
	} {
		runParallel(t, name, func(t *testing.T) {
			bystander, r := connect(t), dialRaw(t)
			r.write([]byte(header))
			must(t, r.socket.SetReadDeadline(time.Now().Add(patience)))
			answer := make([]byte, len(protocolHeader))
			must(t, errorOf(io.ReadFull(r.input, answer)))
			// RabbitMQ mostly offers AMQP 1.0 with SASL, which Leveret does not speak.
			if isLeveret(t) || string(answer) != "AMQP\x03\x01\x00\x00" {
				assertEqual(t, "offered protocol", string(answer), protocolHeader)
			}
			r.expectDisconnect()
			bystander.expectWorking()
		})
	}
}

func TestStalledHandshakeTimesOut(t *testing.T) {
	t.Parallel()
	for name, stall := range map[string]func(r *rawClient){
		"silent":        func(*rawClient) {},
		"half a header": func(r *rawClient) { r.write([]byte("AMQ")) },
		"after start":   func(r *rawClient) { r.greet() },
		"half a frame":  func(r *rawClient) { r.greet(); r.write([]byte{kindMethod, 0, 0, 0, 0, 0, 50, 0, 10}) },
		"after tune":    func(r *rawClient) { r.logIn() },
		"before open":   func(r *rawClient) { r.logIn(); r.sendTuneOK(defaultTuning) },
	} {
		runParallel(t, name, func(t *testing.T) {
			bystander, start := connect(t), time.Now()
			r := dialRaw(t)
			stall(r)
			r.expectDisconnect()
			if waited := time.Since(start); waited < handshakeTimeout-time.Second {
				t.Errorf("dropped after %v, want %v", waited, handshakeTimeout)
			}
			bystander.expectWorking()
		})
	}
}

func TestBadInputDuringTheHandshake(t *testing.T) {
	t.Parallel()
	for name, input := range map[string][]byte{
		"garbage":           bytes.Repeat([]byte{0xFF}, 64),
		"frame above 8 KiB": encode(uint8(kindMethod), uint16(0), uint32(8193)),
		"open before login": methodFrame(0, connectionOpen, "/", "", noFlags),
		"tune before login": methodFrame(0, connectionTuneOK, uint16(1), uint32(8192), uint16(0)),
		"channel too early": methodFrame(1, channelOpen, ""),
		"truncated login":   methodFrame(0, connectionStartOK, emptyTable, "PLAIN"),
	} {
		runParallel(t, name, func(t *testing.T) {
			bystander, r := connect(t), dialRaw(t)
			r.greet()
			r.write(input)
			r.expectEnd()
			bystander.expectWorking()
		})
	}
}

func TestBadFramesAreRefused(t *testing.T) {
	t.Parallel()
	publish, header := publishFrame(1, "nowhere"), headerFrame(1, 2, noProperties)
	wantMethod := unexpectedFrame(noMethod, "expected method frame, got non method frame instead")
	wantHeader := unexpectedFrame(basicPublish, "expected content header for class 60, got non content header frame instead")
	wantBody := unexpectedFrame(basicPublish, "expected content body, got non content body frame instead")
	for name, test := range map[string]struct {
		input []byte
		want  refusal
	}{
		"garbage":         {bytes.Repeat([]byte{0xFF}, 64), frameError(noMethod, "type 255, "+anyEnding)},
		"oversized frame": {encode(uint8(kindBody), uint16(1), uint32(defaultFrameMax+1)), frameError(noMethod, "type 3, "+anyEnding)},
		"bad frame end":   {encode(uint8(kindHeartbeat), uint16(0), uint32(0), uint8(0)), frameError(noMethod, "type 8, "+anyEnding)},
		"unknown type":    {frameBytes(9, 1, []byte("x")), frameError(noMethod, "type 9, "+anyEnding)},

		"method without ids":       {frameBytes(kindMethod, 1, []byte{0, 60}), frameError(noMethod, "type 1, "+anyEnding)},
		"truncated method":         {methodFrame(1, basicQos, uint32(0)), frameError(basicQos, "cannot decode "+anyEnding)},
		"bytes after a method":     {methodFrame(1, channelFlow, true, true), frameError(channelFlow, "cannot decode "+anyEnding)},
		"string beyond its method": {methodFrame(1, basicGet, ticket, uint8(200)), frameError(basicGet, "cannot decode "+anyEnding)},
		"truncated header":         {encode(publish, frameBytes(kindHeader, 1, []byte{0, 60})), frameError(noMethod, "type 2, "+anyEnding)},
		"heartbeat with a payload": {frameBytes(kindHeartbeat, 0, []byte{0}), frameError(noMethod, "type 8, "+anyEnding)},

		"heartbeat on a channel": {frameBytes(kindHeartbeat, 1, nil), unexpectedFrame(noMethod, "type 8, "+anyEnding)},
		"body on channel 0":      {bodyFrame(0, "x"), unexpectedFrame(noMethod, "type 3, "+anyEnding)},
		"header without publish": {header, wantMethod},
		"body without publish":   {bodyFrame(1, "x"), wantMethod},
		"body after the body":    {encode(publish, header, bodyFrame(1, "xy"), bodyFrame(1, "z")), wantMethod},
		"body before the header": {encode(publish, bodyFrame(1, "x")), wantHeader},
		"publish after publish":  {encode(publish, publish), wantHeader},
		"header after header":    {encode(publish, header, header), wantBody},
		"method inside a body":   {encode(publish, header, bodyFrame(1, "x"), publish), wantBody},
		"header of another class": {
			encode(publish, frameBytes(kindHeader, 1, encode(uint16(50), uint16(0), uint64(0), noProperties))),
			unexpectedFrame(basicPublish, "expected content header for class 60, got one for class 50 instead"),
		},
	} {
		runParallel(t, name, func(t *testing.T) {
			bystander, r := connect(t), connectRaw(t)
			r.write(test.input)
			r.expectRefusal(test.want)
			bystander.expectWorking()
		})
	}
}

func TestUndecodableInputEndsTheConnection(t *testing.T) {
	t.Parallel()
	withProperties := func(properties []byte) []byte { return messageFrames(1, "nowhere", properties, "x") }
	inputs := map[string][]byte{
		"unknown class":            methodFrame(1, methodID{999, 10}),
		"unknown method":           methodFrame(1, methodID{60, 999}),
		"no property flags":        withProperties(nil),
		"flagged property missing": withProperties(encode(uint16(1 << 15))),
		"bytes after properties":   withProperties(encode(noProperties, "extra")),
		"table beyond its frame":   withProperties(encode(uint16(1<<13), uint32(1<<31))),
		// RabbitMQ takes the excess for the start of an endless body, and objects only to the next method.
		"body longer than declared": encode(publishFrame(1, "nowhere"), headerFrame(1, 1, noProperties),
			bodyFrame(1, "xy"), publishFrame(1, "nowhere")),
	}
	for fault, malformed := range map[string]longString{
		"unknown field type":      table(entry("a", '?')),
		"field type U":            table(entry("a", 'U', int16(1))),
		"name without a value":    table("a"),
		"truncated value":         table(entry("a", 'I', uint16(1))),
		"string beyond its table": table(entry("a", 'S', uint32(1<<32-1))),
		"malformed inner array":   table(entry("a", 'A', table(byte('l'), uint8(1)))),
	} {
		inputs[fault+" in headers"] = withProperties(headersProperty(malformed))
		inputs[fault+" in arguments"] = methodFrame(1, queueBind, ticket, "q", "amq.match", "", noFlags, malformed)
	}
	for name, input := range inputs {
		runParallel(t, name, func(t *testing.T) {
			bystander, r := connect(t), connectRaw(t)
			r.write(input)
			r.expectEnd()
			bystander.expectWorking()
		})
	}
}

func TestPublisherGoneMidBody(t *testing.T) {
	t.Parallel()
	c, r := connect(t), connectRaw(t)
	queue := c.declareQueue()
	// The end of this consumer shows when the broker has noticed.
	watched := c.declareQueue()
	r.consume(watched, "witness")
	r.write(messageFrames(1, queue, noProperties, "whole"))
	c.awaitReady(queue, 1)
	r.write(publishFrame(1, queue), headerFrame(1, 1<<20, noProperties), bodyFrame(1, "part"), bodyFrame(1, "cut")[:8])
	r.vanish()
	eventually(t, "consumers", func() int { return c.inspect(watched).Consumers }, 0)
	c.enqueue(queue, "next")
	c.expectDrained(queue, "whole", "next")
}
