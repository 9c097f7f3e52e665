package perf

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	"leveret.example/leveret/internal/amqpclient"
)

// overTLS returns the peer as it is reached by amqps.
func (p Peer) overTLS() (Peer, error) {
	uri, err := amqpclient.ParseURI(p.TLSURI)
	if err == nil && !uri.TLS {
		err = errors.New("a URI for TLS starts with amqps://")
	}
	p.URI = p.TLSURI
	return p, err
}

func (p Peer) tryTLS(ctx context.Context) error {
	secured, err := p.overTLS()
	if err != nil {
		return err
	}
	connection, err := secured.dial(ctx)
	if err != nil {
		return err
	}
	return connection.Close()
}

// certify gives a fresh broker an amqps listener, with a certificate that goes with its data folder.
func (b *broker) certify() error {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return err
	}
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().AddDate(1, 0, 0)}
	certificate, certificateErr := x509.CreateCertificate(rand.Reader, template, template, public, private)
	key, keyErr := x509.MarshalPKCS8PrivateKey(private)
	b.CAFile, b.configFile = filepath.Join(b.DataDir, "tls.pem"), filepath.Join(b.DataDir, "tls.conf")
	identity := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	settings := fmt.Appendf(nil, "listeners.ssl.default = %s\nssl_options.certfile = '%[2]s'\nssl_options.keyfile = '%[2]s'\n",
		anyLoopbackPort, b.CAFile)
	return cmp.Or(certificateErr, keyErr, os.WriteFile(b.CAFile, identity, 0o600), os.WriteFile(b.configFile, settings, 0o600))
}
