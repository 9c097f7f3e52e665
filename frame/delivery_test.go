package frame

import (
	"bytes"
	"testing"

	"pgregory.net/rapid"
)

func TestDeliveriesEncodeAsBasicDeliverDoes(t *testing.T) {
	name := rapid.OneOf(rapid.SliceOfN(rapid.Byte(), 0, 20), rapid.Just(bytes.Repeat([]byte{'x'}, MaxShortString)))
	rapid.Check(t, func(t *rapid.T) {
		channel := rapid.Uint16().Draw(t, "channel")
		m := BasicDeliver{ConsumerTag: name.Draw(t, "consumer"), Redelivered: rapid.Bool().Draw(t, "redelivered")}
		var series Deliveries
		series.Begin(channel, m.ConsumerTag, m.Redelivered)
		var got, want []byte
		for range 3 {
			m.DeliveryTag, m.Exchange, m.RoutingKey = rapid.Uint64().Draw(t, "tag"), name.Draw(t, "exchange"), name.Draw(t, "key")
			got, want = series.Append(got, m.DeliveryTag, m.Exchange, m.RoutingKey), m.Append(want, channel)
		}
		if !bytes.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}
