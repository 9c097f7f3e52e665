package relay

import (
	"bytes"
	"encoding/binary"
	"net"

	"leveret.example/leveret/frame"
)

// referenceSize is the content size from which another slice in a writev is cheaper than a copy.
const referenceSize = 8 << 10

// run is consecutive messages with one channel, exchange and key, as views on the input.
// It is routed once, and costs each consumer one write.
type run struct {
	channel  *channel
	args     []byte
	publish  frame.BasicPublish
	contents [][]byte
}

// output is the publisher's scratch space for building one write.
type output struct {
	deliver []byte
	copied  []byte
	slices  net.Buffers
}

func (c *connection) addToRun(number uint16, args, content []byte) error {
	r := &c.run
	if len(r.contents) == 0 || r.channel.number != number || !bytes.Equal(args, r.args) {
		c.forwardRun()
		r.channel, r.args = c.channels[number], args
		if r.channel == nil || r.publish.Decode(args) != nil {
			return frame.Errorf(frame.ChannelError, "bad publish on channel %d", number)
		}
	}
	r.contents = append(r.contents, content)
	return nil
}

func (c *connection) forwardRun() {
	r := &c.run
	if len(r.contents) == 0 {
		return
	}
	c.targets = c.routes.appendConsumers(c.targets[:0], r.publish)
	for _, target := range c.targets {
		c.output.send(r, target)
	}
	if r.channel.confirming {
		r.channel.published += uint64(len(r.contents))
		confirm := frame.BasicAck{DeliveryTag: r.channel.published, Multiple: true}
		c.output.copied = confirm.Append(c.output.copied[:0], r.channel.number)
		c.write(c.output.copied)
	}
	r.contents = r.contents[:0]
}

// send blocks while the consumer's socket is full, which is what holds the publisher back.
func (o *output) send(r *run, target consumer) {
	ch := target.channel
	o.deliver = frame.BasicDeliver{
		ConsumerTag: []byte(target.tag), Exchange: r.publish.Exchange, RoutingKey: r.publish.RoutingKey,
	}.Append(o.deliver[:0], ch.number)
	const methodIDSize, lengthSize = 4, 1
	tagOffset := frame.HeaderSize + methodIDSize + lengthSize + len(target.tag)

	ch.connection.writing.Lock()
	defer ch.connection.writing.Unlock()
	if ch.closed {
		return
	}
	copied, slices, unsliced := o.copied[:0], o.slices[:0], 0
	for _, content := range r.contents {
		ch.delivered++
		copied = append(copied, o.deliver...)
		binary.BigEndian.PutUint64(copied[len(copied)-len(o.deliver)+tagOffset:], ch.delivered)
		setChannel(content, ch.number)
		if len(content) < referenceSize {
			copied = append(copied, content...)
			continue
		}
		slices = append(slices, copied[unsliced:], content)
		unsliced = len(copied)
	}
	slices = append(slices, copied[unsliced:])
	o.copied, o.slices = copied, slices // saved first, because WriteTo consumes its receiver
	_, _ = slices.WriteTo(ch.connection.socket)
}

func setChannel(frames []byte, number uint16) {
	for len(frames) > 0 {
		_, current, size := frame.Peek(frames)
		if current == number {
			return
		}
		binary.BigEndian.PutUint16(frames[1:], number)
		frames = frames[size+frame.Overhead:]
	}
}
