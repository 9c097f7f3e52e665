package amqpclient

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"strings"

	"leveret.example/leveret/frame"
)

// URI says where a broker is and how to log in. It prints without its password.
type URI struct {
	TLS         bool
	Host, Port  string
	User        string
	VirtualHost string
	// Query holds the URI's parameters, for the caller to interpret.
	Query url.Values
	// These tell a part that was written from its default.
	HasHost, HasUser, HasVirtualHost bool

	password  string
	anonymous string
}

// ParseURI reads amqp[s]://user:password@host:port/vhost, in which every part is optional.
// Its errors never quote the text, since a malformed URI may have its password anywhere.
func ParseURI(text string) (URI, error) {
	parsed, err := url.Parse(text)
	if err != nil || parsed.Fragment != "" || strings.Contains(parsed.EscapedPath()+parsed.RawQuery, "@") {
		return URI{}, errors.New("malformed URI: the form is amqp://user:password@host:port/vhost, with special characters percent-encoded")
	}
	defaultPort := map[string]string{"amqp": "5672", "amqps": "5671"}[parsed.Scheme]
	if defaultPort == "" || parsed.Opaque != "" {
		return URI{}, errors.New("a URI starts with amqp:// or amqps://")
	}
	uri := URI{
		TLS:         parsed.Scheme == "amqps",
		Host:        cmp.Or(parsed.Hostname(), "localhost"),
		Port:        cmp.Or(parsed.Port(), defaultPort),
		User:        "guest",
		VirtualHost: cmp.Or(strings.TrimPrefix(parsed.Path, "/"), "/"),
		Query:       parsed.Query(),
		password:    "guest",
		anonymous:   parsed.Scheme + "://" + parsed.Host + parsed.EscapedPath(),

		HasHost: parsed.Host != "", HasUser: parsed.User != nil, HasVirtualHost: parsed.Path != "",
	}
	if len(uri.VirtualHost) > frame.MaxShortString {
		return URI{}, errors.New("a URI's vhost is at most 255 bytes long")
	}
	if parsed.User != nil {
		uri.User = parsed.User.Username()
		if password, given := parsed.User.Password(); given {
			uri.password = password
		}
	}
	return uri, nil
}

// Password returns the password, for a caller that checks it itself.
func (u URI) Password() string { return u.password }

// Anonymous returns the URI as it was written, without its user, password and parameters.
func (u URI) Anonymous() string { return u.anonymous }

// Address returns the host and port.
func (u URI) Address() string { return net.JoinHostPort(u.Host, u.Port) }

// String returns the URI without its password and parameters.
func (u URI) String() string {
	scheme := "amqp"
	if u.TLS {
		scheme = "amqps"
	}
	path := ""
	if u.VirtualHost != "/" {
		path = "/" + url.PathEscape(u.VirtualHost)
	}
	return scheme + "://" + url.User(u.User).String() + "@" + u.Address() + path
}
