package config

import (
	"cmp"
	"crypto/tls"
	"errors"
	"math"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"leveret.example/leveret/internal/node"
)

// The listeners of a configuration that names none.
const (
	defaultAMQP = "127.0.0.1:5672"
	defaultHTTP = "127.0.0.1:15672"
)

// listenerGroup is listeners.tcp or listeners.ssl.
type listenerGroup struct {
	first     *entry
	addresses []string
	none      bool
}

// webListener is management.tcp, management.ssl or the older management.listener.
type webListener struct {
	first    *entry
	ip, port string
}

var listenerRules = []rule{
	{"listeners.tcp", with(word("none"), func(b *builder, _ entry, _ string) { b.amqp.none = true })},
	{"listeners.ssl", with(word("none"), func(b *builder, _ entry, _ string) { b.amqps.none = true })},
	{"listeners.tcp.*", with(address, func(b *builder, e entry, a string) { b.amqp.add(e, a) })},
	{"listeners.ssl.*", with(address, func(b *builder, e entry, a string) { b.amqps.add(e, a) })},
	{"proxy_protocol", set(boolean, func(b *builder) *bool { return &b.Node.ProxyProtocol })},
	{"management.tcp.ip management.ssl.ip management.listener.ip",
		with(host, func(b *builder, e entry, ip string) { b.web(e).ip = ip })},
	{"management.tcp.port management.ssl.port management.listener.port",
		with(port, func(b *builder, e entry, port string) { b.web(e).port = port })},
	{"management.listener.ssl", with(boolean, func(b *builder, e entry, on bool) {
		b.web(e)
		b.legacyIsTLS = on
	})},
}

func (g *listenerGroup) add(e entry, address string) {
	g.first, g.addresses = cmp.Or(g.first, &e), append(g.addresses, address)
}

// web switches on the listener that a key belongs to.
func (b *builder) web(e entry) *webListener {
	w := map[string]*webListener{"tcp": &b.http, "ssl": &b.https, "listener": &b.legacy}[strings.ToLower(e.path[1])]
	w.first = cmp.Or(w.first, &e)
	return w
}

func port(value string) (string, error) {
	n, err := integer(0, math.MaxUint16)(value)
	return strconv.Itoa(n), err
}

func host(value string) (string, error) {
	if strings.EqualFold(value, "localhost") {
		return "127.0.0.1", nil
	}
	ip, err := netip.ParseAddr(strings.TrimSuffix(strings.TrimPrefix(value, "["), "]"))
	if err != nil {
		return "", errors.New("must be an IP address")
	}
	return ip.String(), nil
}

// address takes PORT, for all interfaces, or IP:PORT, where IPv6 needs no brackets.
func address(value string) (string, error) {
	var ip string
	var err error
	colon := strings.LastIndexByte(value, ':')
	if colon >= 0 {
		ip, err = host(value[:colon])
	}
	number, portErr := port(value[colon+1:])
	if err != nil || portErr != nil {
		return "", errors.New("must be a port, or an IP address and a port such as 127.0.0.1:5672")
	}
	return net.JoinHostPort(ip, number), nil
}

func (b *builder) buildListeners() error {
	if b.amqp.first == nil {
		b.amqp.addresses = []string{defaultAMQP}
	}
	if b.legacy.first != nil && b.legacyIsTLS {
		b.https = cmp.Or(b.https, b.legacy)
	} else {
		b.http = cmp.Or(b.http, b.legacy)
	}
	http, https := b.http.group("15672"), b.https.group("15671")
	if http.first == nil && https.first == nil {
		http.addresses = []string{defaultHTTP}
	}
	return errors.Join(
		b.addListeners(node.AMQP, b.amqp, nil), b.addListeners(node.AMQPS, b.amqps, &b.amqpTLS),
		b.addListeners(node.HTTP, http, nil), b.addListeners(node.HTTPS, https, &b.webTLS),
	)
}

func (w webListener) group(defaultPort string) (g listenerGroup) {
	if w.first != nil {
		g.add(*w.first, net.JoinHostPort(w.ip, cmp.Or(w.port, defaultPort)))
	}
	return g
}

func (b *builder) addListeners(protocol node.Protocol, g listenerGroup, options *tlsOptions) (err error) {
	if g.none || len(g.addresses) == 0 {
		if options != nil && options.certFile != nil {
			b.notice(*options.certFile, "not used, since no listener is set for "+string(protocol))
		}
		return nil
	}
	var secure *tls.Config
	if options != nil {
		if secure, err = options.build(*g.first); err != nil {
			return err
		}
	}
	for _, address := range g.addresses {
		b.Node.Listeners = append(b.Node.Listeners, node.Listener{Protocol: protocol, Address: address, TLS: secure})
	}
	return nil
}
