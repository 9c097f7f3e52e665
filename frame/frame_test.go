package frame

import (
	"bytes"
	"errors"
	"testing"
)

const bodyFrame = "\x03\x01\x02\x00\x00\x00\x02hi\xce"

func TestNextWaitsForTheWholeFrame(t *testing.T) {
	for length := range len(bodyFrame) {
		if _, size, err := Next([]byte(bodyFrame[:length]), 2); size != 0 || err != nil {
			t.Errorf("%d bytes gave size %d, %v", length, size, err)
		}
	}
	f, size, err := Next([]byte(bodyFrame+"more"), 2)
	if err != nil || size != len(bodyFrame) || f.Type != TypeBody || f.Channel != 0x0102 || string(f.Payload) != "hi" {
		t.Errorf("got %v of size %d, %v", f, size, err)
	}
}

func TestNextRefusesBadFrames(t *testing.T) {
	for wire, want := range map[string]error{
		"\x03\x00\x01\x00\x00\x00\x03":       ErrTooLarge,
		"\x03\x00\x01\xff\xff\xff\xff":       ErrTooLarge,
		"\x03\x00\x01\x00\x00\x00\x02hi\xcd": ErrEndMarker,
	} {
		if _, _, err := Next([]byte(wire), 2); !errors.Is(err, want) {
			t.Errorf("%q: got %v, want %v", wire, err, want)
		}
	}
}

func TestHeartbeatWireBytes(t *testing.T) {
	if got := AppendHeartbeat(nil); string(got) != "\x08\x00\x00\x00\x00\x00\x00\xce" {
		t.Errorf("got %q", got)
	}
}

func FuzzNext(f *testing.F) {
	f.Add([]byte(bodyFrame), uint16(2))
	f.Add([]byte(ProtocolHeader), uint16(4096))
	f.Fuzz(func(t *testing.T, wire []byte, maxPayload uint16) {
		got, size, err := Next(wire, int(maxPayload))
		if size == 0 {
			if err == nil && len(wire) >= int(maxPayload)+Overhead {
				t.Error("still waiting with more than a frame's worth of bytes")
			}
			return
		}
		again := append(append(AppendHeader(nil, got.Type, got.Channel, len(got.Payload)), got.Payload...), End)
		if err != nil || len(got.Payload) > int(maxPayload) || !bytes.Equal(again, wire[:size]) {
			t.Errorf("got %v of size %d, %v", got, size, err)
		}
	})
}
