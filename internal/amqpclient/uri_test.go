package amqpclient

import (
	"fmt"
	"strings"
	"testing"
)

func TestParseURI(t *testing.T) {
	for text, want := range map[string]string{
		"amqp://":                          "false localhost:5672 guest guest /",
		"amqps://host/":                    "true host:5671 guest guest /",
		"amqp://u:p@host:1/%2F":            "false host:1 u p /",
		"amqp://u%40x:p%2F%40@[::1]/a%2Fb": "false [::1]:5672 u@x p/@ a/b",
		"amqp://u:@host/v?heartbeat=5":     "false host:5672 u  v",
	} {
		uri, err := ParseURI(text)
		if got := fmt.Sprint(uri.TLS, " ", uri.Address(), " ", uri.User, " ", uri.password, " ", uri.VirtualHost); err != nil || got != want {
			t.Errorf("%s: got %q and %v, want %q", text, got, err, want)
		}
	}
}

func TestPasswordIsNeverPrinted(t *testing.T) {
	uri, _ := ParseURI("amqps://u:4711@host/v?key=4711")
	if got := fmt.Sprintf("%+v", uri); got != "amqps://u@host:5671/v" {
		t.Errorf("printed as %s", got)
	}
	for _, text := range []string{
		"u:4711@host", "http://u:4711@host", "amqp:u:4711@host", "amqp://u:4711/x@host", "amqp://u:4711?x@host",
		"amqp://u:4711#x@host", "amqp://u:4711%@host", "amqp://u:4711@host:port",
	} {
		if _, err := ParseURI(text); err == nil || strings.Contains(err.Error(), "4711") {
			t.Errorf("%s: got %v", text, err)
		}
	}
}
