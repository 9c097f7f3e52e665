package admin

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"unicode/utf8"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/internal/definitions"
)

var propertyNames = map[string]frame.Property{
	"content_type": frame.ContentType, "content_encoding": frame.ContentEncoding, "headers": frame.Headers,
	"delivery_mode": frame.DeliveryMode, "priority": frame.Priority, "correlation_id": frame.CorrelationID,
	"reply_to": frame.ReplyTo, "expiration": frame.Expiration, "message_id": frame.MessageID, "timestamp": frame.Timestamp,
	"type": frame.MessageType, "user_id": frame.UserID, "app_id": frame.AppID, "cluster_id": frame.ClusterID,
}

// propertiesOf encodes the properties that a publish names. Like RabbitMQ, it ignores unknown ones.
func propertiesOf(given frame.Table) (frame.Properties, error) {
	properties := frame.NoProperties
	for name, value := range given.All() {
		which, known := propertyNames[string(name)]
		if !known || value.Kind == frame.KindVoid {
			continue
		}
		field := value.Data
		n, isNumber := value.Int()
		fits := value.Kind == frame.KindString && len(field) <= frame.MaxShortString
		switch which {
		case frame.Headers:
			fits = value.Kind == frame.KindTable || value.Kind == frame.KindArray && len(field) == 0
		case frame.DeliveryMode, frame.Priority:
			field, fits = []byte{byte(n)}, isNumber && n == int64(byte(n))
		case frame.Timestamp:
			field, fits = binary.BigEndian.AppendUint64(nil, uint64(n)), isNumber && n >= 0
		}
		if !fits {
			return nil, badRequest("the property '%s' has the wrong type or size", name)
		}
		properties = properties.With(which, field)
	}
	return properties, nil
}

// propertiesObject keeps no view on the message.
func propertiesObject(properties frame.Properties) object {
	shown := object{}
	for name, which := range propertyNames {
		switch field := properties.Get(which); {
		case !properties.Has(which):
		case which == frame.Headers:
			text, _ := json.Marshal(definitions.Table(field)) // every table has a form in JSON
			shown[name] = json.RawMessage(text)
		case which == frame.DeliveryMode || which == frame.Priority:
			shown[name] = field[0]
		case which == frame.Timestamp:
			shown[name] = binary.BigEndian.Uint64(field)
		default:
			shown[name] = string(field)
		}
	}
	return shown
}

// shownMessage is what a get and a browse both tell of a message.
type shownMessage struct {
	Exchange    string `json:"exchange"`
	RoutingKey  string `json:"routing_key"`
	Redelivered bool   `json:"redelivered"`
	Properties  object `json:"properties"`
	Payload     string `json:"payload"`
	Size        int    `json:"payload_bytes"`
	Encoding    string `json:"payload_encoding"`
}

// maxShownBytes is where a get or a browse stops early, so that the answer fits in memory.
const maxShownBytes = 32 << 20

// display is how to show bodies, and how much has been shown.
type display struct {
	encoding string
	truncate int
	shown    int
}

func newDisplay(encoding string, truncate int) (*display, error) {
	if encoding != "auto" && encoding != "base64" {
		return nil, badRequest("encoding must be auto or base64")
	}
	return &display{encoding: encoding, truncate: max(0, truncate)}, nil
}

func (d *display) full() bool { return d.shown >= maxShownBytes }

func (d *display) fill(m *shownMessage, properties frame.Properties, body []byte) {
	m.Properties, m.Size = propertiesObject(properties), len(body)
	if size := min(len(body), d.truncate); d.encoding == "auto" && utf8.Valid(body) {
		for size < len(body) && !utf8.RuneStart(body[size]) {
			size--
		}
		m.Payload, m.Encoding = string(body[:size]), "string"
	} else {
		m.Payload, m.Encoding = base64.StdEncoding.EncodeToString(body[:size]), "base64"
	}
	d.shown += len(m.Payload) + len(properties)
}
