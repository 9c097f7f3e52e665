// Package testcert makes certificates for tests.
package testcert

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// Cert is a certificate with its key, and the chain below its root.
type Cert struct {
	TLS tls.Certificate
	t   testing.TB
}

// Root returns a new authority.
func Root(t testing.TB) Cert { return Cert{t: t}.Intermediate("root") }

// Intermediate returns an authority below this one.
func (c Cert) Intermediate(name string) Cert {
	return c.Issue(x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	})
}

// Leaf returns a certificate for a client of this name, or for a server on loopback.
func (c Cert) Leaf(name string) Cert {
	return c.Issue(x509.Certificate{Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}})
}

// Issue signs a template.
func (c Cert) Issue(template x509.Certificate) Cert {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	c.check(err)
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
	parent, signer := c.TLS.Leaf, c.TLS.PrivateKey
	if parent == nil {
		parent, signer = &template, key
	}
	der, err := x509.CreateCertificate(rand.Reader, &template, parent, key.Public(), signer)
	c.check(err)
	issued := Cert{tls.Certificate{PrivateKey: key}, c.t}
	issued.TLS.Leaf, err = x509.ParseCertificate(der)
	c.check(err)
	if parent != &template {
		issued.TLS.Certificate = append([][]byte{der}, c.TLS.Certificate...)
	}
	return issued
}

// Pool returns a pool that trusts this certificate alone.
func (c Cert) Pool() *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AddCert(c.TLS.Leaf)
	return pool
}

// CertFile writes this certificate and any others, without their chains, to a PEM file.
func (c Cert) CertFile(others ...Cert) string {
	var text []byte
	for _, each := range append([]Cert{c}, others...) {
		text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: each.TLS.Leaf.Raw})...)
	}
	return c.write(text)
}

// KeyFile writes the key to a PEM file.
func (c Cert) KeyFile() string {
	der, err := x509.MarshalPKCS8PrivateKey(c.TLS.PrivateKey)
	c.check(err)
	return c.write(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
}

func (c Cert) write(text []byte) string {
	path := filepath.Join(c.t.TempDir(), "file.pem")
	c.check(os.WriteFile(path, text, 0o600))
	return path
}

func (c Cert) check(err error) {
	if err != nil {
		c.t.Fatal(err)
	}
}
