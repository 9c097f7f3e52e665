package bench

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
)

// Trusting returns a [Config.TLS] that trusts the certificates in a PEM file, or with no path the
// system's roots.
func Trusting(path string) (*tls.Config, error) {
	if path == "" {
		return &tls.Config{}, nil
	}
	certificates, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(certificates) {
		return nil, fmt.Errorf("%s holds no PEM certificate", path)
	}
	return &tls.Config{RootCAs: roots}, nil
}
