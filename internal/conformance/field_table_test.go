package conformance

import (
	"math"
	"strings"
	"testing"
)

func TestEveryFieldTypeRoundTrips(t *testing.T) {
	t.Parallel()
	queue := connect(t).declareQueue()
	for name, value := range map[string][]byte{
		"boolean":         encode(byte('t'), true),
		"int8":            encode(byte('b'), int8(math.MinInt8)),
		"uint8":           encode(byte('B'), uint8(math.MaxUint8)),
		"int16":           encode(byte('s'), int16(math.MinInt16)),
		"uint16":          encode(byte('u'), uint16(math.MaxUint16)),
		"int32":           encode(byte('I'), int32(math.MinInt32)),
		"uint32":          encode(byte('i'), uint32(math.MaxUint32)),
		"int64":           encode(byte('l'), int64(math.MinInt64)),
		"float32":         encode(byte('f'), float32(-1.5)),
		"float64":         encode(byte('d'), math.Pi),
		"decimal":         encode(byte('D'), uint8(2), uint32(31415)),
		"string":          encode(byte('S'), longString("not UTF-8: \xff\x00")),
		"empty string":    encode(byte('S'), longString("")),
		"bytes":           encode(byte('x'), longString("\x00\x01")),
		"timestamp":       encode(byte('T'), uint64(1700000000)),
		"void":            encode(byte('V')),
		"empty table":     encode(byte('F'), emptyTable),
		"empty array":     encode(byte('A'), emptyTable),
		"unsorted table":  encode(byte('F'), table(entry("b", 'V'), entry("a", 't', false))),
		"array of tables": encode(byte('A'), table(byte('F'), table(entry("a", 'V')), byte('b'), int8(1))),
	} {
		t.Run(name, func(t *testing.T) {
			r := connectRaw(t)
			properties := headersProperty(table(entry("in array", 'A', table(value)), encode("plain", value)))
			r.write(messageFrames(1, queue, properties, "x"))
			assertEqual(t, "properties", r.get(queue).properties, properties)
		})
	}
}

func TestCapitalLIsASigned64BitInteger(t *testing.T) {
	t.Parallel()
	c, r := connect(t), connectRaw(t)
	exchange, queue := c.declareExchange("headers"), c.declareQueue()
	c.bind(queue, exchange, "", map[string]any{"n": int8(-1)})
	r.write(methodFrame(1, basicPublish, ticket, exchange, "", noFlags),
		headerFrame(1, 1, headersProperty(table(entry("n", 'L', int64(-1))))), bodyFrame(1, "x"))
	assertEqual(t, "body", string(r.get(queue).body), "x")
}

func TestHeaderNamesOfAnyLength(t *testing.T) {
	t.Parallel()
	queue, r := connect(t).declareQueue(), connectRaw(t)
	properties := headersProperty(table(entry("", 'V'), entry(strings.Repeat("n", 255), 'V')))
	r.write(messageFrames(1, queue, properties, "x"))
	assertEqual(t, "properties", r.get(queue).properties, properties)
}

// nested returns a table that is depth containers deep, counting itself.
func nested(container byte, depth int) longString {
	inner := emptyTable
	for range depth - 2 {
		if container == 'F' {
			inner = table(entry("n", 'F', inner))
		} else {
			inner = table(container, inner)
		}
	}
	return table(entry("n", container, inner))
}

var containerTypes = map[string]byte{"tables": 'F', "arrays": 'A'}

func TestNestingOf64RoundTrips(t *testing.T) {
	t.Parallel()
	for name, container := range containerTypes {
		runParallel(t, name, func(t *testing.T) {
			queue, r := connect(t).declareQueue(), connectRaw(t)
			properties := headersProperty(nested(container, 64))
			r.write(messageFrames(1, queue, properties, "x"))
			assertEqual(t, "properties", r.get(queue).properties, properties)
		})
	}
}

func TestDeeperNestingIsRefused(t *testing.T) {
	t.Parallel()
	skipUnlessLeveret(t, "RabbitMQ does not limit nesting")
	for name, container := range containerTypes {
		for place, test := range map[string]struct {
			input []byte
			cause methodID
		}{
			"65 in headers":   {messageFrames(1, "nowhere", headersProperty(nested(container, 65)), "x"), basicPublish},
			"2000 in headers": {messageFrames(1, "nowhere", headersProperty(nested(container, 2000)), "x"), basicPublish},
			"65 in arguments": {methodFrame(1, queueBind, ticket, "q", "amq.match", "", noFlags, nested(container, 65)), queueBind},
		} {
			runParallel(t, name+" "+place, func(t *testing.T) {
				bystander, r := connect(t), connectRaw(t)
				r.write(test.input)
				r.expectRefusal(syntaxError(test.cause, anyEnding))
				bystander.expectWorking()
			})
		}
	}
}
