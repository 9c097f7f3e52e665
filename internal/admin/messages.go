package admin

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"math"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/internal/amqpclient"
	"leveret.example/leveret/internal/definitions"
)

func init() {
	register("POST /api/exchanges/{vhost}/{exchange}/publish", member, (*server).publish)
	register("POST /api/queues/{vhost}/{queue}/get", member, (*server).getMessages)
}

// maxGetCount is the most messages that one get takes.
const maxGetCount = 10_000

type publishBody struct {
	RoutingKey *string            `json:"routing_key"`
	Properties *definitions.Table `json:"properties"`
	Payload    *string            `json:"payload"`
	Encoding   *string            `json:"payload_encoding"`
}

func (b *publishBody) content() (properties frame.Properties, body []byte, err error) {
	err = cmp.Or(required("routing_key", b.RoutingKey), required("properties", b.Properties),
		required("payload", b.Payload), required("payload_encoding", b.Encoding))
	switch {
	case err != nil:
		return nil, nil, err
	case *b.Encoding == "string":
		body = []byte(*b.Payload)
	case *b.Encoding != "base64":
		return nil, nil, badRequest("payload_encoding must be string or base64")
	default:
		if body, err = base64.StdEncoding.DecodeString(*b.Payload); err != nil {
			return nil, nil, badRequest("the payload is not base64")
		}
	}
	properties, err = propertiesOf(frame.Table(*b.Properties))
	return properties, body, cmp.Or(err, checkShort("routing_key", *b.RoutingKey))
}

func (s *server) publish(r *request) (any, error) {
	var given publishBody
	_, err := r.exchange()
	if err = cmp.Or(err, r.decodeWithin(2*int64(s.MaxMessageSize)+maxBodySize, &given)); err != nil {
		return nil, err
	}
	properties, body, err := given.content()
	if err != nil {
		return nil, err
	}
	if status := s.Alarms.Status(); status.MemoryAlarm || status.DiskAlarm {
		return nil, unavailable("publishers are blocked by an alarm")
	}
	if s.Cluster != nil {
		if reason := s.Cluster.Blocking(); reason != "" {
			return nil, unavailable("publishers are blocked: " + reason)
		}
	}
	var routed bool
	err = s.overAMQP(r, func(c *amqpclient.Conn) error {
		frames := frame.ConfirmSelect{NoWait: true}.Append(nil, channel)
		frames = frame.BasicPublish{Exchange: []byte(r.exchangeName("exchange")), RoutingKey: []byte(*given.RoutingKey), Mandatory: true}.Append(frames, channel)
		frames = frame.AppendBody(frame.AppendContentHeader(frames, channel, properties, len(body)), channel, body, c.FrameMax())
		return c.Within(func() (err error) {
			_ = c.Write(frames) // if the broker hung up, reading finds why
			routed, err = awaitConfirm(c)
			return err
		})
	})
	return object{"routed": routed}, err
}

func awaitConfirm(c *amqpclient.Conn) (routed bool, err error) {
	for routed = true; ; {
		switch id, _, err := nextMethod(c); {
		case err != nil || id == frame.IDBasicAck:
			return routed, err
		case id == frame.IDBasicNack:
			return false, badRequest("Unable to publish message. Check queue limits.")
		case id == frame.IDBasicReturn:
			routed = false
		}
	}
}

type gotMessage struct {
	shownMessage
	Remaining uint32 `json:"message_count"`
}

// settlements end all that a get has taken.
var settlements = map[string]frame.Method{
	"ack_requeue_false":    frame.BasicAck{Multiple: true},
	"ack_requeue_true":     frame.BasicNack{Multiple: true, Requeue: true},
	"reject_requeue_false": frame.BasicNack{Multiple: true},
	"reject_requeue_true":  frame.BasicNack{Multiple: true, Requeue: true},
}

func (s *server) getMessages(r *request) (any, error) {
	body := struct {
		Count    json.Number `json:"count"` // RabbitMQ's own page sends numbers as strings
		Truncate json.Number `json:"truncate"`
		AckMode  string      `json:"ackmode"`
		Encoding string      `json:"encoding"`
	}{}
	q, err := r.queue()
	if err = cmp.Or(err, r.decode(&body)); err != nil {
		return nil, err
	}
	count, badCount := body.Count.Int64()
	truncate, badSize := body.Truncate.Int64()
	if body.Truncate == "" {
		truncate, badSize = math.MaxInt32, nil
	}
	if badCount != nil || badSize != nil || settlements[body.AckMode] == nil {
		return nil, badRequest("a get needs a count, an encoding, and an ackmode such as ack_requeue_true")
	}
	view, err := newDisplay(body.Encoding, int(truncate))
	if err != nil {
		return nil, err
	}
	messages := []gotMessage{}
	err = s.overAMQP(r, func(c *amqpclient.Conn) error {
		for more := true; more && int64(len(messages)) < min(count, maxGetCount) && !view.full(); {
			var m gotMessage
			if err := c.Within(func() (err error) { more, err = getOne(c, q.Name, view, &m); return err }); err != nil {
				return err
			} else if more {
				messages = append(messages, m)
			}
		}
		return c.Send(channel, settlements[body.AckMode])
	})
	return messages, err
}

func getOne(c *amqpclient.Conn, queue string, view *display, m *gotMessage) (found bool, err error) {
	if err := c.Send(channel, frame.BasicGet{Queue: queue}); err != nil {
		return false, err
	}
	var got frame.BasicGetOK
	id, args, err := nextMethod(c)
	if err != nil || id != frame.IDBasicGetOK {
		return false, err
	} else if err := got.Decode(args); err != nil {
		return false, err
	}
	m.Exchange, m.RoutingKey, m.Redelivered, m.Remaining = string(got.Exchange), string(got.RoutingKey), got.Redelivered, got.MessageCount

	var header frame.ContentHeader
	f, err := nextFrame(c)
	if err == nil {
		err = header.Decode(append([]byte{}, f.Payload...))
	}
	var body []byte
	for err == nil && uint64(len(body)) < header.BodySize {
		f, err = nextFrame(c)
		body = append(body, f.Payload...)
	}
	if err == nil {
		view.fill(&m.shownMessage, header.Properties, body)
	}
	return err == nil, err
}
