package frame

import (
	"strings"
	"testing"
)

func TestErrorf(t *testing.T) {
	if got := Errorf(NotFound, "no queue '%s'", "q").Error(); got != "404 NOT_FOUND - no queue 'q'" {
		t.Errorf("got %q", got)
	}
	if got := Errorf(NotFound, "%300s", "q").Text; len(got) != MaxShortString || !strings.HasSuffix(got, "...") {
		t.Errorf("a long text became %q", got)
	}
}

func TestClosesConnection(t *testing.T) {
	for code, want := range map[ReplyCode]bool{ConnectionForced: true, AccessRefused: false, PreconditionFailed: false, FrameError: true} {
		if code.ClosesConnection() != want {
			t.Errorf("%v: want %v", code, want)
		}
	}
}
