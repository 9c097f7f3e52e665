package bench

import (
	"encoding/binary"
	"fmt"
	"strconv"
	"time"

	"leveret.example/leveret/frame"
)

// propertyNames are PerfTest's, which are the Java client's.
var propertyNames = map[string]frame.Property{
	"contentType": frame.ContentType, "contentEncoding": frame.ContentEncoding,
	"deliveryMode": frame.DeliveryMode, "priority": frame.Priority,
	"correlationId": frame.CorrelationID, "replyTo": frame.ReplyTo, "expiration": frame.Expiration,
	"messageId": frame.MessageID, "timestamp": frame.Timestamp, "type": frame.MessageType,
	"userId": frame.UserID, "appId": frame.AppID, "clusterId": frame.ClusterID,
}

// encodeProperties turns every name that is not a property's into a header.
func encodeProperties(named map[string]any) (frame.Properties, error) {
	properties, headers := frame.NoProperties, map[string]any{}
	for name, value := range named {
		which, standard := propertyNames[name]
		if !standard {
			headers[name] = value
			continue
		}
		field, err := encodeProperty(which, fmt.Sprint(value))
		if err != nil {
			return nil, inField(name, err)
		}
		properties = properties.With(which, field)
	}
	if len(headers) == 0 {
		return properties, nil
	}
	table, err := frame.TableOf(headers)
	return properties.With(frame.Headers, table), err
}

func encodeProperty(which frame.Property, text string) ([]byte, error) {
	switch which {
	case frame.DeliveryMode, frame.Priority:
		octet, err := strconv.ParseUint(text, 10, 8)
		if err != nil {
			return nil, fmt.Errorf("%q is not a number from 0 to 255", text)
		}
		return []byte{byte(octet)}, nil
	case frame.Timestamp:
		at, err := time.Parse(time.RFC3339, text)
		if err != nil {
			return nil, fmt.Errorf("%q is not a time such as 2026-01-31T12:00:00Z", text)
		}
		return binary.BigEndian.AppendUint64(nil, uint64(at.Unix())), nil
	}
	return []byte(text), within("length", len(text), 0, frame.MaxShortString)
}
