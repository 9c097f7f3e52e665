package frame

import (
	"bytes"
	"errors"
	"slices"
	"testing"
)

var everyProperty = []struct {
	which Property
	value string
}{
	{ContentType, "a"}, {ContentEncoding, "b"}, {Headers, "\x01hV"}, {DeliveryMode, "\x02"}, {Priority, "\x09"},
	{CorrelationID, "c"}, {ReplyTo, "d"}, {Expiration, "1"}, {MessageID, "e"},
	{Timestamp, "\x00\x00\x00\x00\x00\x00\x00\x07"}, {MessageType, "f"}, {UserID, "g"}, {AppID, "h"}, {ClusterID, ""},
}

const everyPropertyWire = "\xff\xfc\x01a\x01b\x00\x00\x00\x03\x01hV\x02\x09\x01c\x01d\x011\x01e" +
	"\x00\x00\x00\x00\x00\x00\x00\x07\x01f\x01g\x01h\x00"

func TestPropertiesWireBytes(t *testing.T) {
	p := NoProperties
	for _, field := range slices.Backward(everyProperty) {
		if p.Has(field.which) || p.Get(field.which) != nil {
			t.Errorf("%#x is there before it is set", field.which)
		}
		p = p.With(field.which, []byte(field.value))
	}
	if err := p.Check(); err != nil || string(p) != everyPropertyWire {
		t.Fatalf("got %q, %v", p, err)
	}
	for _, field := range everyProperty {
		if got := p.Get(field.which); got == nil || string(got) != field.value {
			t.Errorf("%#x: got %q, want %q", field.which, got, field.value)
		}
	}
	if string(p.Headers()) != "\x01hV" || !p.IsPersistent() || p.With(DeliveryMode, []byte{1}).IsPersistent() || NoProperties.IsPersistent() {
		t.Error("Headers or IsPersistent disagrees with the fields")
	}
}

func TestPropertiesCheckRefusesBadFields(t *testing.T) {
	padded := Properties(everyPropertyWire + "\x00")
	for length := len(NoProperties); length <= len(padded); length++ {
		if err := padded[:length].Check(); length != len(everyPropertyWire) && !errors.Is(err, ErrMalformed) {
			t.Errorf("%d bytes: %v", length, err)
		}
	}
	if err := NoProperties.With(Headers, []byte("\x01a?")).Check(); !errors.Is(err, ErrFieldType) {
		t.Errorf("bad headers gave %v", err)
	}
}

func FuzzProperties(f *testing.F) {
	f.Add([]byte(everyPropertyWire), uint8(2))
	f.Add([]byte(NoProperties), uint8(9))
	f.Fuzz(func(t *testing.T, wire []byte, index uint8) {
		// ContentHeader.Decode never yields properties without their flags.
		before := Properties(wire)
		if len(before) < len(NoProperties) || before.Check() != nil {
			return
		}
		changed := everyProperty[int(index)%len(everyProperty)]
		after := before.With(changed.which, []byte(changed.value))
		if err := after.Check(); err != nil {
			t.Fatal(err)
		}
		for _, field := range everyProperty {
			want := before.Get(field.which)
			if field == changed {
				want = []byte(changed.value)
			}
			if got := after.Get(field.which); !bytes.Equal(got, want) || after.Has(field.which) != (want != nil) {
				t.Errorf("%#x: got %q, want %q", field.which, got, want)
			}
		}
	})
}
