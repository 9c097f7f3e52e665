package admin

import (
	"crypto/tls"
	"crypto/x509"
	"net/netip"
	"time"
)

// Listener is an address that the broker serves.
type Listener struct {
	Scheme  string // amqp, amqps, http or https
	Address netip.AddrPort
	TLS     *tls.Config
}

// protocol returns RabbitMQ's name for the scheme.
func (l *Listener) protocol() string {
	if l.Scheme == "amqps" {
		return "amqp/ssl"
	}
	return l.Scheme
}

// expiry returns when its certificate runs out. It is zero without TLS.
func (l *Listener) expiry() (time.Time, error) {
	if l.TLS == nil {
		return time.Time{}, nil
	}
	certificate, err := x509.ParseCertificate(l.TLS.Certificates[0].Certificate[0])
	if err != nil {
		return time.Time{}, err
	}
	return certificate.NotAfter, nil
}
