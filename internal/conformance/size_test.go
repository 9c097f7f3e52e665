package conformance

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

const largestBody = 16 << 20

func randomBody(size int) []byte {
	body := make([]byte, size)
	_, _ = rand.Read(body)
	return body
}

func assertSameBody(t *testing.T, got, want []byte) {
	t.Helper()
	if !bytes.Equal(got, want) {
		t.Fatalf("the body of %d bytes differs from the %d sent", len(got), len(want))
	}
}

func TestBodiesOfEverySize(t *testing.T) {
	t.Parallel()
	const fullFrame = defaultFrameMax - frameOverhead
	for _, size := range []int{0, 1, 4096, fullFrame - 1, fullFrame, fullFrame + 1, 2 * fullFrame, 1 << 20, largestBody} {
		runParallel(t, fmt.Sprint(size), func(t *testing.T) {
			c, body := connect(t), randomBody(size)
			queue := c.declareQueue()
			c.publishMessage("", queue, amqp.Publishing{Body: body})
			assertSameBody(t, c.get(queue).Body, body)
			must(t, c.Reject(1, true))
			assertSameBody(t, receive(t, connect(t).consume(queue, "")).Body, body)
		})
	}
}

func TestBodyAboveTheLimit(t *testing.T) {
	t.Parallel()
	c := connect(t)
	// The close may arrive, and fail this call, while the body is still being written.
	_ = c.Publish("", "nowhere", false, false, amqp.Publishing{Body: make([]byte, largestBody+1)})
	c.expectRefusal(preconditionFailed(basicPublish, "message size 16777217 is larger than configured max size 16777216"))
	c.newChannel().expectWorking()
}

func TestEmptyBodyHasNoBodyFrame(t *testing.T) {
	t.Parallel()
	queue, r := connect(t).declareQueue(), connectRaw(t)
	r.write(publishFrame(1, queue), headerFrame(1, 0, noProperties))
	assertEqual(t, "body length", len(r.get(queue).body), 0)
	r.roundTrip(1)
}

func TestBodySentInTinyAndEmptyFrames(t *testing.T) {
	t.Parallel()
	queue, r, body := connect(t).declareQueue(), connectRaw(t), randomBody(2000)
	frames := [][]byte{publishFrame(1, queue), headerFrame(1, len(body), noProperties)}
	for i := range body {
		frames = append(frames, bodyFrame(1, ""), bodyFrame(1, string(body[i:i+1])))
	}
	r.write(frames...)
	assertSameBody(t, r.get(queue).body, body)
}

func TestBodyIsReframedForEachConsumer(t *testing.T) {
	t.Parallel()
	for _, frameMax := range []int{8192, 10001, defaultFrameMax} {
		runParallel(t, fmt.Sprint(frameMax), func(t *testing.T) {
			c, body := connect(t), randomBody(300000)
			queue := c.declareQueue()
			r := connectRawTuned(t, tuning{channelMax: 1, frameMax: uint32(frameMax)})
			r.consume(queue, "small")
			c.publishMessage("", queue, amqp.Publishing{Body: body})
			r.expect(1, basicDeliver)
			received := r.expectContent()
			assertSameBody(t, received.body, body)
			if largest := slices.Max(received.bodyFrameSizes); largest > frameMax {
				t.Errorf("got a frame of %d bytes", largest)
			}
		})
	}
}

// Some clients forget that frame_max counts the frame's own eight bytes.
func TestPayloadOfExactlyFrameMaxIsTolerated(t *testing.T) {
	t.Parallel()
	queue, r, body := connect(t).declareQueue(), connectRaw(t), randomBody(defaultFrameMax)
	r.write(messageFrames(1, queue, noProperties, string(body)))
	assertSameBody(t, r.get(queue).body, body)
}

func longestName() string { return (uniqueName() + strings.Repeat("x", 255))[:255] }

func TestNamesOf255Bytes(t *testing.T) {
	t.Parallel()
	c := connect(t)
	exchange, queue, key, tag := longestName(), longestName(), longestName(), longestName()
	deleteExchangeLater(t, exchange)
	must(t, c.ExchangeDeclare(exchange, "topic", false, false, false, false, nil))
	must(t, errorOf(c.QueueDeclare(queue, false, false, true, false, nil)))
	c.bind(queue, exchange, key, nil)
	c.publish(exchange, key, "x")
	got := receive(t, c.consume(queue, tag))
	assertEqual(t, "names", []string{got.Exchange, got.RoutingKey, got.ConsumerTag}, []string{exchange, key, tag})
}

func TestLongReplyTextIsShortened(t *testing.T) {
	t.Parallel()
	c, queue := connect(t), longestName()
	_, _, _ = c.Get(queue, true)
	c.expectRefusal(notFound(basicGet, "no "+theQueue(queue)).shortened())
}
