package conformance

import (
	"fmt"
	"strings"
	"testing"
)

// refusal is the content of a channel.close or connection.close from the broker.
type refusal struct {
	closesConnection bool
	code             uint16
	text             string
	cause            methodID
}

// anyEnding ends an expected text whose remainder in RabbitMQ is a dump of Erlang terms.
const anyEnding = "…"

func refusalOf(code uint16, name string, closesConnection bool) func(methodID, string) refusal {
	return func(cause methodID, explanation string) refusal {
		return refusal{closesConnection, code, name + " - " + explanation, cause}
	}
}

// These close the channel.
var (
	accessRefused      = refusalOf(403, "ACCESS_REFUSED", false)
	notFound           = refusalOf(404, "NOT_FOUND", false)
	resourceLocked     = refusalOf(405, "RESOURCE_LOCKED", false)
	preconditionFailed = refusalOf(406, "PRECONDITION_FAILED", false)
)

// These close the connection.
var (
	loginRefused    = refusalOf(403, "ACCESS_REFUSED", true)
	frameError      = refusalOf(501, "FRAME_ERROR", true)
	syntaxError     = refusalOf(502, "SYNTAX_ERROR", true)
	commandInvalid  = refusalOf(503, "COMMAND_INVALID", true)
	channelError    = refusalOf(504, "CHANNEL_ERROR", true)
	unexpectedFrame = refusalOf(505, "UNEXPECTED_FRAME", true)
	notAllowed      = refusalOf(530, "NOT_ALLOWED", true)
	notImplemented  = refusalOf(540, "NOT_IMPLEMENTED", true)
)

func theQueue(name string) string    { return "queue '" + name + "' in vhost '/'" }
func theExchange(name string) string { return "exchange '" + name + "' in vhost '/'" }

// shortened fits the text into a short string.
func (r refusal) shortened() refusal {
	if len(r.text) > 255 {
		r.text = r.text[:252] + "..."
	}
	return r
}

func (r refusal) String() string {
	scope := "channel"
	if r.closesConnection {
		scope = "connection"
	}
	return fmt.Sprintf("%s closed with %d on %v: %q", scope, r.code, r.cause, r.text)
}

func (f wireFrame) refusal() (refusal, bool) {
	if f.method() != channelClose && f.method() != connectionClose {
		return refusal{}, false
	}
	fields := f.fields()
	return refusal{f.method() == connectionClose, fields.short(), fields.shortString(), fields.methodID()}, true
}

func assertRefusal(t *testing.T, got, want refusal) {
	t.Helper()
	if prefix, isPrefix := strings.CutSuffix(want.text, anyEnding); isPrefix && strings.HasPrefix(got.text, prefix) {
		got.text = want.text
	}
	if got != want {
		t.Fatalf("\n got %v\nwant %v", got, want)
	}
}
