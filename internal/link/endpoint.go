package link

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/internal/amqpclient"
	"leveret.example/leveret/internal/catalog"
)

const (
	maxURIs          = 32
	defaultHeartbeat = 10 * time.Second
)

var loopback = netip.AddrFrom4([4]byte{127, 0, 0, 1})

// endpoint is one end of a link: URIs to try in order. One without a host is this broker.
type endpoint struct {
	uris    []amqpclient.URI
	creator string
}

// oneOrMany is a string or a list of them.
type oneOrMany []string

func (list *oneOrMany) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	return json.Unmarshal(data, (*[]string)(list))
}

// endpoint reads a field of URIs. With a catalog, it also checks that the creator may use them.
func (f *fields) endpoint(name, defaultVHost, creator string, c *catalog.Catalog) endpoint {
	var texts oneOrMany
	bounded := func(list oneOrMany) bool { return len(list) > 0 && len(list) <= maxURIs }
	if !take(f, &texts, fmt.Sprintf("a URI or a list of at most %d", maxURIs), bounded, name) {
		f.refuse(name, "is missing")
	}
	e := endpoint{creator: creator}
	for _, text := range texts {
		uri, err := amqpclient.ParseURI(text)
		if !uri.HasVirtualHost {
			uri.VirtualHost = defaultVHost
		}
		if err == nil {
			_, err = uri.Options()
		}
		if err == nil && c != nil {
			err = e.permit(c, uri)
		}
		if err != nil {
			f.refuse(name, "is refused: %v", err)
		}
		e.uris = append(e.uris, uri)
	}
	return e
}

func localEndpoint(vhost, creator string) endpoint {
	uri, _ := amqpclient.ParseURI("amqp://")
	uri.VirtualHost = vhost
	return endpoint{[]amqpclient.URI{uri}, creator}
}

// permit keeps a creator from other people's vhosts, and from the server's files, whose presence
// an error would reveal and whose keys would be borrowed.
func (e endpoint) permit(c *catalog.Catalog, uri amqpclient.URI) error {
	switch user := c.User(e.creator); {
	case e.creator == "":
	case !uri.HasHost:
		return c.CheckVHost(e.creator, uri.VirtualHost)
	case uri.NamesFiles() && (user == nil || !user.HasTag(catalog.TagAdministrator)):
		return errors.New("only an administrator may name files of the server's")
	}
	return nil
}

// localUser returns whom a local end acts as.
func (e endpoint) localUser(c *catalog.Catalog, uri amqpclient.URI) (string, error) {
	switch {
	case uri.HasUser && e.creator != "" && uri.User != e.creator:
		_, err := c.Authenticate(uri.User, uri.Password(), loopback)
		return uri.User, err
	case uri.HasUser:
		return uri.User, nil
	case e.creator != "":
		return e.creator, nil
	}
	// The operator's definitions file has no creator, so someone with every permission stands in.
	var users []string
	if v := c.VHost(uri.VirtualHost); v != nil {
		for grant := range v.Grants() {
			if grant.Configure == ".*" && grant.Write == ".*" && grant.Read == ".*" {
				users = append(users, grant.User)
			}
		}
	}
	if len(users) == 0 {
		return "", fmt.Errorf("no user has all permissions in vhost '%s'", uri.VirtualHost)
	}
	return slices.Min(users), nil
}

// dial returns a connection to the first URI that answers, with its channel open.
func (e endpoint) dial(ctx context.Context, broker *Broker, s *state) (p *peer, failures error) {
	for _, uri := range e.uris {
		p, err := e.dialOne(ctx, broker, uri, s)
		if err == nil {
			return p, nil
		}
		if failures != nil {
			err = fmt.Errorf("%w; %w", failures, err)
		}
		failures = err
	}
	return nil, failures
}

func (e endpoint) dialOne(ctx context.Context, broker *Broker, uri amqpclient.URI, s *state) (p *peer, err error) {
	if err := e.permit(broker.Catalog, uri); err != nil {
		return nil, err
	}
	options, _ := uri.Options() // the definition was checked
	options.Name, options.Heartbeat = s.title(), cmp.Or(options.Heartbeat, defaultHeartbeat)
	options.Blocked = func(string) { s.blocked.Store(true) }
	options.Unblocked = func() { s.blocked.Store(false) }
	p = &peer{uri: uri}
	if uri.HasHost {
		if options.TLS, err = uri.TLSConfig(); err == nil {
			p.Conn, err = amqpclient.Dial(ctx, uri, options)
		}
	} else {
		err = e.connectLocally(ctx, broker, p, options)
	}
	if err == nil {
		if err = p.setUp(ctx, func() error { return p.OpenChannel(channel) }); err != nil {
			p.Abort()
		}
	}
	return p, err
}

func (e endpoint) connectLocally(ctx context.Context, broker *Broker, p *peer, options amqpclient.Options) error {
	name, err := e.localUser(broker.Catalog, p.uri)
	if err != nil {
		return fmt.Errorf("cannot log in locally: %w", err)
	}
	if user := broker.Catalog.User(name); user != nil && !user.HasTag("impersonator") {
		p.onlyUserID = name
	}
	socket, err := broker.Connect(name)
	if err != nil {
		return err
	}
	p.uri.User, p.uri.TLS, options.External = name, false, true
	p.Conn, err = amqpclient.Open(ctx, socket, p.uri, options)
	return err
}

// isCode reports whether a broker refused with this code.
func isCode(err error, code frame.ReplyCode) bool {
	refusal, ok := errors.AsType[*frame.Exception](err)
	return ok && refusal.Code == code
}
