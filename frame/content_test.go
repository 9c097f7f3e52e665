package frame

import (
	"errors"
	"testing"
)

func TestContentHeaderWireBytes(t *testing.T) {
	const payload = "\x00\x3c\x00\x00\x00\x00\x00\x00\x00\x01\x00\x02\x10\x00\x02"
	if got := AppendContentHeader(nil, 1, Properties("\x10\x00\x02"), 0x10002); string(got) != "\x02\x00\x01\x00\x00\x00\x0f"+payload+"\xce" {
		t.Errorf("got %q", got)
	}
	var h ContentHeader
	if err := h.Decode([]byte(payload)); err != nil || h.Class != ClassBasic || h.BodySize != 0x10002 || !h.Properties.IsPersistent() {
		t.Errorf("got %+v, %v", h, err)
	}
	if err := h.Decode([]byte(payload[:13])); !errors.Is(err, ErrMalformed) {
		t.Errorf("half of the flags gave %v", err)
	}
}

func TestAppendBodySplitsAtFrameMax(t *testing.T) {
	for body, want := range map[string]string{
		"":    "",
		"hi":  bodyFrame,
		"hi!": bodyFrame + "\x03\x01\x02\x00\x00\x00\x01!\xce",
	} {
		if got := AppendBody(nil, 0x0102, []byte(body), Overhead+2); string(got) != want {
			t.Errorf("%q: got %q, want %q", body, got, want)
		}
	}
}
