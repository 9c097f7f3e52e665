package conformance

// A minimal codec of its own, so that a fault in the broker's codec cannot hide itself.

import (
	"encoding/binary"
	"fmt"
	"io"
)

const (
	protocolHeader = "AMQP\x00\x00\x09\x01"

	kindMethod    = 1
	kindHeader    = 2
	kindBody      = 3
	kindHeartbeat = 8
	frameEnd      = 0xCE
	frameOverhead = 8

	defaultFrameMax   = 131072
	defaultChannelMax = 2047
)

type methodID struct{ class, method uint16 }

func (id methodID) String() string { return fmt.Sprintf("%d/%d", id.class, id.method) }

var (
	noMethod = methodID{}

	connectionStart   = methodID{10, 10}
	connectionStartOK = methodID{10, 11}
	connectionTune    = methodID{10, 30}
	connectionTuneOK  = methodID{10, 31}
	connectionOpen    = methodID{10, 40}
	connectionOpenOK  = methodID{10, 41}
	connectionClose   = methodID{10, 50}
	connectionCloseOK = methodID{10, 51}

	channelOpen    = methodID{20, 10}
	channelOpenOK  = methodID{20, 11}
	channelFlow    = methodID{20, 20}
	channelFlowOK  = methodID{20, 21}
	channelClose   = methodID{20, 40}
	channelCloseOK = methodID{20, 41}

	exchangeDeclare = methodID{40, 10}
	exchangeDelete  = methodID{40, 20}
	exchangeBind    = methodID{40, 30}
	exchangeUnbind  = methodID{40, 40}

	queueDeclare   = methodID{50, 10}
	queueDeclareOK = methodID{50, 11}
	queueBind      = methodID{50, 20}
	queueBindOK    = methodID{50, 21}
	queuePurge     = methodID{50, 30}
	queueDelete    = methodID{50, 40}
	queueUnbind    = methodID{50, 50}
	queueUnbindOK  = methodID{50, 51}

	basicQos          = methodID{60, 10}
	basicQosOK        = methodID{60, 11}
	basicConsume      = methodID{60, 20}
	basicConsumeOK    = methodID{60, 21}
	basicCancel       = methodID{60, 30}
	basicCancelOK     = methodID{60, 31}
	basicPublish      = methodID{60, 40}
	basicReturn       = methodID{60, 50}
	basicDeliver      = methodID{60, 60}
	basicGet          = methodID{60, 70}
	basicGetOK        = methodID{60, 71}
	basicGetEmpty     = methodID{60, 72}
	basicAck          = methodID{60, 80}
	basicReject       = methodID{60, 90}
	basicRecoverAsync = methodID{60, 100}
	basicRecover      = methodID{60, 110}
	basicNack         = methodID{60, 120}

	confirmSelect   = methodID{85, 10}
	confirmSelectOK = methodID{85, 11}
)

// Fields that most methods leave empty.
const (
	ticket     = uint16(0)
	noFlags    = uint8(0)
	emptyTable = longString("")
)

// longString has a 32-bit length, as tables and arrays do.
type longString string

// encode writes strings as short strings, byte slices as they are and numbers by their width.
func encode(fields ...any) []byte {
	var out []byte
	for _, field := range fields {
		switch value := field.(type) {
		case string:
			out = append(append(out, byte(len(value))), value...)
		case longString:
			out = append(binary.BigEndian.AppendUint32(out, uint32(len(value))), value...)
		case []byte:
			out = append(out, value...)
		case methodID:
			out = append(out, encode(value.class, value.method)...)
		default:
			var err error
			if out, err = binary.Append(out, binary.BigEndian, value); err != nil {
				panic(err)
			}
		}
	}
	return out
}

func table(entries ...any) longString { return longString(encode(entries...)) }

func entry(name string, fieldType byte, value ...any) []byte {
	return encode(name, fieldType, encode(value...))
}

func frameBytes(kind uint8, channel uint16, payload []byte) []byte {
	return encode(kind, channel, longString(payload), uint8(frameEnd))
}

func methodFrame(channel uint16, id methodID, fields ...any) []byte {
	return frameBytes(kindMethod, channel, encode(id, encode(fields...)))
}

func headerFrame(channel uint16, bodySize int, properties []byte) []byte {
	return frameBytes(kindHeader, channel, encode(basicPublish.class, uint16(0), uint64(bodySize), properties))
}

func bodyFrame(channel uint16, body string) []byte {
	return frameBytes(kindBody, channel, []byte(body))
}

var noProperties = encode(uint16(0))

func headersProperty(headers longString) []byte { return encode(uint16(1<<13), headers) }

func publishFrame(channel uint16, queue string) []byte {
	return methodFrame(channel, basicPublish, ticket, "", queue, noFlags)
}

// messageFrames publishes a one-frame body through the default exchange.
func messageFrames(channel uint16, queue string, properties []byte, body string) []byte {
	return encode(publishFrame(channel, queue), headerFrame(channel, len(body), properties), bodyFrame(channel, body))
}

type wireFrame struct {
	kind    uint8
	channel uint16
	payload []byte
}

func readFrame(source io.Reader) (wireFrame, error) {
	var head [7]byte
	if _, err := io.ReadFull(source, head[:]); err != nil {
		return wireFrame{}, err
	}
	size := binary.BigEndian.Uint32(head[3:])
	if size > defaultFrameMax {
		return wireFrame{}, fmt.Errorf("frame header %q announces %d bytes", head, size)
	}
	rest := make([]byte, size+1)
	if _, err := io.ReadFull(source, rest); err != nil {
		return wireFrame{}, err
	}
	if rest[size] != frameEnd {
		return wireFrame{}, fmt.Errorf("frame ends with %#x", rest[size])
	}
	return wireFrame{head[0], binary.BigEndian.Uint16(head[1:]), rest[:size]}, nil
}

// method is noMethod for other kinds of frame.
func (f wireFrame) method() methodID {
	if f.kind != kindMethod {
		return noMethod
	}
	return (&decoder{f.payload}).methodID()
}

func (f wireFrame) fields() *decoder { return &decoder{f.payload[4:]} }

func (f wireFrame) String() string {
	return fmt.Sprintf("frame of type %d, method %v, on channel %d: %.300q", f.kind, f.method(), f.channel, f.payload)
}

type decoder struct{ rest []byte }

func (d *decoder) take(size int) []byte {
	taken := d.rest[:size]
	d.rest = d.rest[size:]
	return taken
}

func (d *decoder) octet() uint8        { return d.take(1)[0] }
func (d *decoder) short() uint16       { return binary.BigEndian.Uint16(d.take(2)) }
func (d *decoder) long() uint32        { return binary.BigEndian.Uint32(d.take(4)) }
func (d *decoder) longLong() uint64    { return binary.BigEndian.Uint64(d.take(8)) }
func (d *decoder) shortString() string { return string(d.take(int(d.octet()))) }
func (d *decoder) longString() string  { return string(d.take(int(d.long()))) }
func (d *decoder) methodID() methodID  { return methodID{d.short(), d.short()} }
